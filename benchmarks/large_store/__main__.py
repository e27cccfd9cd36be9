"""Times the commands on a store of 100,000 calls against one of 100, as a user runs them."""

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.large_store.generate import LONG_SESSION, OLDEST_WORD, RECENT_WORD, fill
from benchmarks.result import Result

_TARGET, _PROMPT, _ROUNDS = 3, 20, 7
_ON_ANY_STORE = ("--help", "log", "sniff summary", "check", "cloak status")
_TIMED = (
    "log",
    "show",
    "summary",
    f"summary --session {LONG_SESSION}",
    *(f"summary --by {key}" for key in ("model", "day", "project", "session", "agent", "tool")),
    "context",
    "diff",
    f"log --grep {RECENT_WORD} --limit 1",
)
# A child's peak memory starts at that of the process that forked it, so a small one stands between.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_store", description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="make the stores here, or use those that are")
    parser.add_argument("--no-exports", action="store_true", help="leave out the exports, which take minutes")
    args = parser.parse_args()
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}", flush=True)
    with TemporaryDirectory() as scratch:
        small, large = ((args.keep or Path(scratch)).absolute() / name for name in ("small", "large"))
        for home, calls, longest in ((small, 100, 50), (large, 100_000, 1000)):
            if not home.exists():
                fill(home, calls, longest)
        missed = 0
        for result in chain(_starts(Path(scratch), large), _results(small, large, not args.no_exports)):
            print(f"\n{result}", flush=True)
            missed += not result.met
        seconds = _seconds(large, f"log --grep {OLDEST_WORD}")
        print(f"\nA search of all 100,000 calls took {seconds:.1f} s.")
    return 1 if missed else 0


def _starts(empty: Path, large: Path) -> Iterator[Result]:
    """Beside the start of a Python that does nothing."""
    for line in _ON_ANY_STORE:
        rounds = [(_seconds(empty, None), _seconds(empty, line), _seconds(large, line)) for _ in range(_ROUNDS)]
        bare, *ours = (1000 * median(times) for times in zip(*rounds, strict=True))
        figures = dict(zip(("bare Python", "no calls", "100,000"), (bare, *ours), strict=True))
        verdict = f"{ours[0] / bare:.1f} and {ours[1] / bare:.1f} times a bare Python; target {_PROMPT}"
        yield Result(f"seamtap {line}", "ms", figures, verdict, max(ours) <= _PROMPT * bare)


def _results(small: Path, large: Path, exports: bool) -> Iterator[Result]:
    for line in _TIMED:
        rounds = [(_seconds(small, line), _seconds(large, line)) for _ in range(_ROUNDS)]
        few, many = (1000 * median(times) for times in zip(*rounds, strict=True))
        yield _compared(line, "ms", few, many, _TARGET)
    for format in ("csv", "markdown", "events", "har", "html") if exports else ():
        line = f"export --format {format}"
        yield _compared(line, "MB at the peak", _megabytes(small, line), _megabytes(large, line), 2)


def _compared(line: str, unit: str, small: float, large: float, target: float) -> Result:
    verdict = f"{large / small:.2f} times; target {target}"
    return Result(f"seamtap {line}", unit, {"100 calls": small, "100,000": large}, verdict, large <= target * small)


def _seconds(home: Path, line: str | None) -> float:
    started = time.perf_counter()
    _run(home, [], line, subprocess.DEVNULL)
    return time.perf_counter() - started


def _megabytes(home: Path, line: str) -> float:
    return float(_run(home, [sys.executable, "-c", _PEAK], line, subprocess.PIPE))


def _run(home: Path, prefix: list[str], line: str | None, stdout: int) -> bytes:
    words = ["-m", "seamtap", *line.split()] if line else ["-c", "pass"]
    command, env = [*prefix, sys.executable, *words], {"HOME": home, "SEAMTAP_HOME": home}
    return subprocess.run(command, env=env, cwd=home, stdout=stdout, stderr=subprocess.DEVNULL, check=True).stdout


if __name__ == "__main__":
    sys.exit(main())
