"""The settings of the event log, and the words of `seamtap sniff` and of pi's /httpsniff."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

import msgspec

from seamtap.config.schema import Config
from seamtap.config.source import Source
from seamtap.errors import UserError
from seamtap.home import home_folder, state_dir, write_private
from seamtap.report.summary import summarize
from seamtap.report.units import COST_MARKS, UNKNOWN, count
from seamtap.scope import Scope
from seamtap.store.reader import Filter, read_calls
from seamtap.store.records import CallRow
from seamtap.wire.model import undated

USAGE = """\
Usage: {command} [MODEL|all] [pretty] | pretty | summary | stats | help
  all              log every model, one event per line
  MODEL            log only this model; a glob such as 'claude-*' works too
  MODEL pretty     the same, indented
  pretty           turn indenting on or off
  summary, stats   the tokens and cost of the latest session"""
_WORDS = ("pretty", "summary", "stats", "help")


class Sniffing(msgspec.Struct, frozen=True, rename="camel"):
    model_filter: str = "all"
    pretty_print: bool = False

    def keeps(self, call: CallRow) -> bool:
        wanted = self.model_filter.lower()
        names = [name.lower() for name in (call.model, call.asked_model) if name]
        names += [undated(name) for name in names]
        return wanted == "all" or any(name == wanted or fnmatchcase(name, wanted) for name in names)

    def under(self, config: Config) -> "Sniffing":
        pretty = self.pretty_print if config.pretty_print is None else config.pretty_print
        return Sniffing(config.model_filter or self.model_filter, pretty)


def sniff_settings(scope: Scope) -> Sniffing:
    return _saved(scope).under(scope.config)


def _saved(scope: Scope) -> Sniffing:
    """Reads what `sniff` saved, or else what pi-http-sniff did."""
    for path in (_own_file(), home_folder(scope.environ) / ".pi/pi-http-sniff.json"):
        if os.path.isfile(path):
            status = path.stat()
            return _read(path, (status.st_mtime_ns, status.st_size, status.st_ino))
    return Sniffing()


@lru_cache(maxsize=16)  # the recorder asks before each write
def _read(path: Path, version: object) -> Sniffing:
    try:
        saved = msgspec.convert(Source(path).parse(), Sniffing)
    except (msgspec.ValidationError, UserError) as error:
        raise UserError(f"cannot use {path}: {error}\n`seamtap sniff all` resets the settings.") from None
    return Sniffing(saved.model_filter or "all", saved.pretty_print)


def sniff(words: Sequence[str], session: str | None, scope: Scope, command: str = "seamtap sniff") -> str:
    """Runs a `sniff` command and returns its output. `summary` defaults to the latest session. Raises UserError."""
    match list(words):
        case [] | ["help"]:
            return f"{USAGE.format(command=command)}\n{_describe(sniff_settings(scope))}"
        case ["summary" | "stats"]:
            return _summary(session, sniff_settings(scope))
        case ["pretty"]:
            old = _saved(scope)
            new = Sniffing(old.model_filter, not old.pretty_print)
        case [model] | [model, "pretty"] if model not in _WORDS and model.isprintable() and model.strip():
            new = Sniffing(model, len(words) == 2)
        case _:
            raise UserError(f"expected a model or `all`, then at most `pretty`.\n{USAGE.format(command=command)}")
    try:
        write_private(_own_file(), msgspec.json.format(msgspec.json.encode(new)) + b"\n")
    except OSError as error:
        raise UserError(f"cannot save {_own_file()}: {error.strerror}. Check that its folder is writable.") from None
    lines = [_describe(new)]
    if new.model_filter.lower() != "all":
        lines.append("Calls to other models keep their tokens and cost, but no bodies.")
    if new.pretty_print:
        lines.append("Pretty logs are larger, and no longer one event per line.")
    if new.under(scope.config) != new:
        lines.append(
            f"But modelFilter and prettyPrint in the config override this. {_describe(new.under(scope.config))}"
        )
    return "\n".join(lines)


def _own_file() -> Path:
    return state_dir() / "sniff.json"


def _describe(settings: Sniffing) -> str:
    models = "all models" if settings.model_filter.lower() == "all" else f"only {settings.model_filter}"
    return f"Logging {models}, as {'pretty' if settings.pretty_print else 'compact'} JSON."


def _summary(session: str | None, settings: Sniffing) -> str:
    with read_calls() as reader:
        session = session or (reader.find_session("last") if reader.last_seq() else None)
        summary = summarize(reader, Filter(session=session))
    cost = summary.cost_usd if summary.calls else 0
    counts = {
        "Requests": summary.calls,
        "Input tokens": summary.input_tokens,
        "Output tokens": summary.output_tokens,
        "Cache read": summary.cache_read_tokens,
        "Cache write": summary.cache_write_tokens,
        "Total tokens": summary.all_tokens,
    }
    rows = {label: count(number if summary.calls else 0) for label, number in counts.items()} | {
        "Estimated cost": UNKNOWN if cost is None else f"{COST_MARKS.get(summary.cost_basis, '')}${cost:,.6f}",
        "Pretty mode": "on" if settings.pretty_print else "off",
        "Model filter": settings.model_filter,
    }
    lines = [*(f"{label + ':':18} {figure}" for label, figure in rows.items()), *summary.caveats()]
    return "\n  ".join([f"Session {session}" if session else "No session yet", *lines])
