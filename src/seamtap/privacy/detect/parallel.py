"""Sharing a large search between two cores. RE2, Kingfisher and Aho-Corasick, which take most of it, free the GIL."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_RUN, _WORTH_THREADS = 128 * 1024, 256 * 1024
_threads = ThreadPoolExecutor(2, "detectors")


def in_runs(search: Callable[[Sequence[str]], Iterable[T]], texts: Sequence[str]) -> list[T]:
    """A result for each text, from a search that takes a run of them at a time."""
    return in_slices(lambda run: search(texts[run]), texts)


def in_slices(search: Callable[[slice], Iterable[T]], texts: Sequence[str]) -> list[T]:
    each_of = _threads.map if sum(map(len, texts)) > _WORTH_THREADS else map
    return [result for results in each_of(search, _runs(texts)) for result in results]


def _runs(texts: Sequence[str]) -> Iterator[slice]:
    first = size = 0
    for index, text in enumerate(texts, 1):
        size += len(text) + 16
        if size >= _RUN or index == len(texts):
            yield slice(first, index)
            first, size = index, 0
