"""Lists the config files in force and what each brings, for `check` and `cloak status`."""

from collections.abc import Iterator, Mapping

import msgspec

from seamtap.cli.output.terminal import one_line, paint, plain
from seamtap.config.loaded import ConfigFile, LoadedConfig, LoadedRule

_WHOSE = {"user": "your own file", "project": "the project's file", "named": "named on the command line"}
_TRANSPORTS = ("exec", "http", "python")


def print_files(loaded: LoadedConfig, below_rule: Mapping[int, list[str]] = {}) -> None:
    """Prints each file and its rules. `below_rule` has more lines for a rule, by its index in `loaded.rules`."""
    if not loaded.files:
        print("No config file, so the defaults apply.")
    for file in loaded.files:
        print(paint(plain(str(file.path)), "bold"), f"({_WHOSE[file.kind]})")
        if settings := ", ".join(_settings_of(file)):
            print(f"  sets {settings}")
        rules = {index: each for index, each in enumerate(loaded.rules) if each.file is file}
        for index, each in rules.items():
            print(f"  {one_line(_described(each))}")
            for line in below_rule.get(index, []):
                print(f"    {line}")
        if unused := len(file.config.rules) - len(rules):
            print(plain(f"  {unused} of its rules {'is' if unused == 1 else 'are'} left out: {_why(file, loaded)}"))
        elif not rules:
            print("  no rules")
    for notice in loaded.notices:
        print(plain(notice))


def _settings_of(file: ConfigFile) -> Iterator[str]:
    """Yields only the keys, since a value can be a private term."""
    for key, value in file.written.items():
        if key == "privacy":
            yield from (f"privacy.{name}" + " to false" * (each is False) for name, each in value.items())
        elif key not in ("rules", "$schema"):
            yield key


def _described(loaded: LoadedRule) -> str:
    rule = loaded.rule
    tests = [f"{name} {value}" for name, value in msgspec.structs.asdict(rule.match).items() if value]
    effects = [
        f"{field.encode_name} hook" if field.name in _TRANSPORTS else field.encode_name
        for operation in rule.operations
        for field in msgspec.structs.fields(operation)
        if getattr(operation, field.name) != field.default
    ]
    name = loaded.name.removesuffix(f" of {loaded.file.path}")
    calls = f"calls with {' and '.join(tests)}" if tests else "every call"
    unrouted = "; its routing and fallback are off, since the project routes calls" * (
        rule.routes and not loaded.may_route
    )
    return f"{name}: {', '.join(dict.fromkeys(effects)) or 'nothing'}; for {calls}{unrouted}"


def _why(file: ConfigFile, loaded: LoadedConfig) -> str:
    for later in loaded.files[file.depth + 1 :]:
        if later.kind == "named":
            return "a file named on the command line inherits no rules"
        if not later.config.inherit_rules:
            return f'{later.path} has "inheritRules": false'
    return "identical rules run once"
