"""`seamtap summary`, and the same figures at the end of a run."""

import argparse
import json
import sys
import time
from dataclasses import asdict
from typing import TextIO

from seamtap.cli.output.columns import columns, paragraph
from seamtap.cli.output.record import NOTHING_RECORDED, chosen_session
from seamtap.cli.output.terminal import notice, one_line, paint
from seamtap.errors import UserError
from seamtap.report.limits import Limit, limits
from seamtap.report.since import parse_since
from seamtap.report.summary import Key, Summary, caveats_of, restored_in, summarize, summarize_by
from seamtap.report.tools import tool_costs
from seamtap.report.units import count, dollars, duration, percent, plural, short_count
from seamtap.store.reader import CallReader, Filter, read_calls

_NAMELESS = {"agent": "(main)", "project": "(none)"}
_ONLY_OF_THE_WHOLE = ("sessions", "other_calls")
_MOST_PLACES = 50
_NO_MATCH = "no call was made in that time. `seamtap log` lists them all."


def run(args: argparse.Namespace) -> int:
    since = None if args.since is None else parse_since(args.since)
    with read_calls() as reader:
        reader.expect_sums()
        only = Filter(session=chosen_session(reader, args.session), since=since)
        if not (matches := any(reader.calls(only, 1))):
            notice(_NO_MATCH if reader.last_seq() else NOTHING_RECORDED)
        if args.by == "tool" and matches:
            _print_tools(reader, only, args.json)
        elif args.by and matches:
            _print_groups(summarize_by(reader, only, args.by), args.by, args.json)
        elif args.json and not args.by:
            print(json.dumps(asdict(summarize(reader, only)) | {"limits": list(map(asdict, limits(reader, only)))}))
        elif matches:
            summary = summarize(reader, only)
            print_summary(_title(only, summary), summary, limits(reader, only), sys.stdout)
    return 0


def print_run_summary(run_id: str) -> bool:
    """Prints a run's summary to stderr. False, and nothing printed, if it recorded no call."""
    try:
        with read_calls() as reader:
            summary, left = summarize(reader, Filter(run=run_id)), limits(reader, Filter(run=run_id))
            places = restored_in(reader, Filter(run=run_id))
    except UserError as error:  # a broken store must not cost the harness its exit status
        notice(f"no summary: {error}")
        return True
    if not summary.calls and not summary.other_calls:
        return False
    print(file=sys.stderr)
    print_summary("seamtap: this run (`seamtap log` lists its calls)", summary, left, sys.stderr)
    if places:
        more = f", and {len(places) - _MOST_PLACES:,} more (see `seamtap show`)" if places[_MOST_PLACES:] else ""
        print(paragraph(f"Secrets were restored into: {', '.join(places[:_MOST_PLACES])}{more}", "  "), file=sys.stderr)
    return True


def print_summary(title: str, summary: Summary, left: list[Limit], stream: TextIO) -> None:
    failed = summary.failed_calls - summary.blocked_calls
    asides = [
        f"{failed:,} failed or cut short" if failed else "",
        f"plus {plural(summary.other_calls, 'call')} to other paths" if summary.other_calls else "",
    ]
    hit_rate = "" if summary.cache_hit_rate is None else f"a hit rate of {percent(summary.cache_hit_rate)}"
    uncached = "" if summary.all_tokens == summary.total_tokens else "without the cache"
    rows = [("Calls", count(summary.calls), "; ".join(filter(None, asides)))]
    if summary.calls:
        rows += [
            ("Input tokens", count(summary.input_tokens), uncached),
            ("Output tokens", count(summary.output_tokens), ""),
            ("Cache read", count(summary.cache_read_tokens), hit_rate),
            ("Cache write", count(summary.cache_write_tokens), ""),
            ("Total tokens", count(summary.all_tokens), ""),
            ("Estimated cost", summary.cost_text, ""),
        ]
    if summary.response_time_median_ms is not None:
        slowest = f"median; 95% within {duration(summary.response_time_p95_ms)}"
        rows.append(("First token", duration(summary.response_time_median_ms), slowest))
    if summary.hidden:
        kinds = ", ".join(f"{number:,} {kind}" for kind, number in summary.hidden.items())
        rows.append(("Values hidden", count(sum(summary.hidden.values())), one_line(kinds)))
    if summary.blocked_calls:
        rows.append(("Blocked", count(summary.blocked_calls), "marked `blocked` in `seamtap log`"))
    if summary.dropped_calls:
        rows.append(("Dropped", count(summary.dropped_calls), "lost a tool call or a result; marked in `seamtap log`"))
    if summary.hook_failures:
        rows.append(("Hook failures", count(summary.hook_failures), "marked ! in `seamtap log`"))
    width = max(len(figure) for _, figure, _ in rows)
    print(paint(one_line(title), "bold", stream), file=stream)
    for label, figure, aside in rows:
        print(f"  {label + ':':16} {figure:>{width}}" + (f"  ({aside})" if aside else ""), file=stream)
    for note in [*map(_limit, left), *summary.caveats()]:
        print(paragraph(note, "  "), file=stream)


def _title(only: Filter, summary: Summary) -> str:
    since = "" if only.since is None else f" since {_clock(max(only.since, 0))}"
    if only.session:
        return f"Session {only.session}{since}"
    return f"The {'record' if since else 'whole record'}{since}: {plural(summary.sessions or 0, 'session')}"


def _limit(limit: Limit) -> str:
    name = f"{limit.vendor} limit ({limit.window})"
    if limit.resets is not None and limit.resets < time.time():
        return f"{name}: {percent(limit.left)} was left at {_clock(limit.as_of)}; it has reset since."
    resets = "" if limit.resets is None else f"; resets {_clock(limit.resets)}"
    return f"{name}: {percent(limit.left)} left at {_clock(limit.as_of)}{resets}."


def _clock(seconds: float) -> str:
    when = time.localtime(seconds)
    return time.strftime("%H:%M" if when[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M", when)


def _print_groups(groups: dict[str | None, Summary], key: Key, as_json: bool) -> None:
    if as_json:
        for name, summary in groups.items():
            figures = {field: value for field, value in asdict(summary).items() if field not in _ONLY_OF_THE_WHOLE}
            print(json.dumps({key: name, **figures}))
        return
    rows = [[name or _NAMELESS.get(key, "?"), *_figures(summary)] for name, summary in groups.items()]
    print(*columns((key.upper(), "CALLS", "IN", "CACHE", "OUT", "HIT", "FIRST", "P95", "COST"), rows), sep="\n")
    for caveat in caveats_of(list(groups.values())):
        print(paragraph(caveat))


def _figures(summary: Summary) -> list[str]:
    read = summary.cache_read_tokens
    cache = None if read is None else read + (summary.cache_write_tokens or 0)
    return [
        count(summary.calls),
        *map(short_count, (summary.input_tokens, cache, summary.output_tokens)),
        percent(summary.cache_hit_rate),
        *map(duration, (summary.response_time_median_ms, summary.response_time_p95_ms)),
        summary.cost_text,
    ]


def _print_tools(reader: CallReader, only: Filter, as_json: bool) -> None:
    tools = tool_costs(reader, only)
    if not tools:
        notice("no call contained a tool result.")
    elif as_json:
        print(*(json.dumps(asdict(each) | {"estimated": True}) for each in tools), sep="\n")
    else:
        rows = [
            [each.tool, *map(count, (each.results, each.result_tokens, each.carried_tokens)), dollars(each.cost_usd)]
            for each in tools
        ]
        print(*columns(("TOOL", "RESULTS", "~TOKENS", "~CARRIED", "~COST"), rows), sep="\n")
        note = (
            "~ marks estimates. CARRIED counts a result once for each call that included it. COST is the price of that"
        )
        print(paragraph(f"{note}, where a price is known."))
