"""What is measured. To add a row, add a module whose `measure(arena)` yields `Result`s.

It may set JOB (what the contestants do; "record" by default), FORMATS (all by default) and ALONE (no peers).
"""

import pkgutil
from importlib import import_module
from types import ModuleType


def discover() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name.replace("_", "-"): import_module(f"{__name__}.{name}") for name in names}
