"""How fast the detectors read, on source and on text made to slow them."""

import base64
import random
import statistics
import threading
import time
from collections.abc import Callable, Iterator

from benchmarks.detection.corpus import STANDARD_LIBRARY, texts_under
from seamtap.privacy.detect import Detector

MEGABYTE = 1_000_000


def _source(size: int) -> str:
    texts = [text for path, text in texts_under(STANDARD_LIBRARY) if path.suffix == ".py"]
    random.Random(size).shuffle(texts)
    return "".join(texts)[:size]


def _repeated(text: str) -> Callable[[int], list[str]]:
    return lambda size: [text * (size // len(text))]


SHAPES: dict[str, Callable[[int], list[str]]] = {
    "source, one text": lambda size: [_source(size)],
    "source, a text a line": lambda size: _source(size).splitlines(),
    "source, on one line": lambda size: [_source(size).replace("\n", " ")],
    "base64": lambda size: [base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode()],
    "one letter": _repeated("a"),
    "digits and spaces": _repeated("1234 "),
    "`password=` over and over": _repeated("password="),
    "a secret on every line": _repeated("DB_PASSWORD=walrus4711\n"),
}


def timings(detector: Detector) -> Iterator[tuple[str, float, float, float]]:
    """Each shape's milliseconds at 1 MB and at 10 MB, and the longest that another thread waited meanwhile."""
    for name, make in SHAPES.items():
        large = make(10 * MEGABYTE)
        at_one = statistics.mean(_milliseconds(detector, _tenth(large, index)) for index in range(10))
        worker = threading.Thread(target=detector.find, args=[large])
        yield name, at_one, _milliseconds(detector, large), _longest_wait(worker)


def _tenth(texts: list[str], index: int) -> list[str]:
    whole = texts if len(texts) > 1 else texts[0]
    part = whole[len(whole) * index // 10 : len(whole) * (index + 1) // 10]
    return [part] if isinstance(part, str) else part


def _milliseconds(detector: Detector, texts: list[str]) -> float:
    start = time.process_time()
    detector.find(texts)
    return (time.process_time() - start) * 1000


def _longest_wait(worker: threading.Thread) -> float:
    longest = 0.0
    worker.start()
    while worker.is_alive():
        start = time.perf_counter()
        time.sleep(0.001)
        longest = max(longest, time.perf_counter() - start - 0.001)
    return longest * 1000
