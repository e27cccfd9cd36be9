"""Times the viewer's pages in Chromium, on a store of 100,000 calls against one of 100."""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from benchmarks.large_store.generate import LONG_SESSION, RECENT_WORD, fill
from benchmarks.result import Result

_TARGET, _ROUNDS = 3, 7
_PAGES = (
    "./",
    f"session?id={LONG_SESSION}",
    f"session?id={LONG_SESSION}&tab=calls",
    *(f"call?id=last&tab={tab}" for tab in ("messages", "context", "diff", "changes", "json", "http")),
    f"search?q={RECENT_WORD}",
    "usage",
    "usage?by=tool",
    "usage?days=all&by=day",
    f"usage?session={LONG_SESSION}&by=tool",
)
_SERVER_TIME = "(([page]) => page.responseEnd - page.requestStart)(performance.getEntriesByType('navigation'))"
_DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_store.pages", description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="make the stores here, or use those that are")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        small, large = ((args.keep or Path(scratch)).absolute() / name for name in ("small", "large"))
        for home, calls, longest in ((small, 100, 50), (large, 100_000, 1000)):
            if not home.exists():
                fill(home, calls, longest)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        missed = 0
        with _viewer(small) as few, _viewer(large) as many:
            for path in _PAGES:
                result = _compared(page, path, few, many)
                print(f"\n{result}", flush=True)
                missed += not result.met
    return 1 if missed else 0


@contextmanager
def _viewer(home: Path) -> Iterator[str]:
    command, env = [sys.executable, "-m", "seamtap", "view", "--no-open"], {"HOME": home, "SEAMTAP_HOME": home}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as viewer:
        try:
            assert viewer.stdout
            yield viewer.stdout.readline().strip()
        finally:
            viewer.terminate()


def _compared(page: Page, path: str, few: str, many: str) -> Result:
    rounds = [(*_load(page, few + path), *_load(page, many + path)) for _ in range(_ROUNDS)]
    small, small_server, large, large_server = map(median, zip(*rounds, strict=True))
    verdict = (
        f"{large / small:.2f} times; target {_TARGET}. In the server: {small_server:.0f} and {large_server:.0f} ms"
    )
    return Result(path, "ms until drawn", {"100 calls": small, "100,000": large}, verdict, large <= _TARGET * small)


def _load(page: Page, url: str) -> tuple[float, float]:
    page.goto("about:blank")
    started = time.perf_counter()
    answer = page.goto(url)
    assert answer and answer.ok, url
    page.wait_for_function("() => !document.querySelector('[data-json]:empty')")
    page.evaluate(_DRAWN)
    return 1000 * (time.perf_counter() - started), page.evaluate(_SERVER_TIME)


if __name__ == "__main__":
    sys.exit(main())
