"""What is measured. To add a row, add a module whose `measure(arena)` yields `Result`s."""

import pkgutil
from collections.abc import Callable, Iterator
from importlib import import_module

from benchmarks.arena import Arena
from benchmarks.result import Result


def discover() -> dict[str, Callable[[Arena], Iterator[Result]]]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name.replace("_", "-"): import_module(f"{__name__}.{name}").measure for name in names}
