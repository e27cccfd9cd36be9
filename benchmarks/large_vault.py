"""What a large vault costs: `python -m benchmarks.large_vault [COUNT]`. Times are CPU time."""

import os
import random
import string
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil

from seamtap.config.privacy import Privacy
from seamtap.privacy.cloaker import Cloaker
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.text import Text

_RANDOM = random.Random(0)
_LINES: dict[str, Callable[[int], str]] = {
    "email addresses": lambda number: f"customer{number}@shop{number % 7}.io",
    "random secrets": lambda _: "API_TOKEN=" + "".join(_RANDOM.choices(string.ascii_letters + string.digits, k=32)),
}


def _milliseconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return 1000 * (time.process_time() - started)


def _fill(kind: str, count: int) -> float:
    cloaker, lines = Cloaker(Privacy()), [_LINES[kind](number) for number in range(count)]
    texts = [Text("\n".join(lines[at : at + 5000]), "tool_result") for at in range(0, count, 5000)]
    return _milliseconds(lambda: [cloaker.cloak([text]) for text in texts]) / 1000


def _use() -> tuple[float, float, float, float]:
    source = "".join(path.read_text("utf-8") for path in sorted(Path(os.__file__).parent.glob("*.py"))[:90])
    texts = [Text(source[at : at + 2000], "tool_result") for at in range(0, 1_400_000, 2000)]
    Detectors(Privacy()).warm()
    cloaker = Cloaker(Privacy())
    start = _milliseconds(cloaker.warm)
    large = _milliseconds(lambda: cloaker.cloak(texts[:500]))
    small = _milliseconds(lambda: [cloaker.cloak([text]) for text in texts[500:]]) / 200
    return start, small, large, psutil.Process().memory_info().rss / 1e6


def main(count: int) -> None:
    print("| The vault holds | Learning them | Start | 2 KB of new text | 1 MB of new text | Memory of cloaking |")
    print("|---|---|---|---|---|---|")
    for kind, size in (("random secrets", 20), *((kind, count) for kind in _LINES)):
        with tempfile.TemporaryDirectory() as home:
            os.environ["SEAMTAP_HOME"] = home
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
                seconds = fresh.submit(_fill, kind, size).result()
                start, small, large, memory = fresh.submit(_use).result()
        times = f"{seconds:.1f} s | {start:.0f} ms | {small:.1f} ms | {large:.0f} ms"
        print(f"| {size:,} {kind} | {times} | {memory:.0f} MB |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
