"""Builds a request in the target's format from nothing but what was read, so that no leftover is forwarded."""

from dataclasses import dataclass, replace

from seamtap.translate import compaction, history, tokens
from seamtap.translate.cache import Cache, part_of
from seamtap.translate.formats import CODECS
from seamtap.translate.formats.base import Fields
from seamtap.translate.history import ReadPart
from seamtap.translate.neutral import Change, Settings, Text, UntranslatableError
from seamtap.translate.saved import ReasoningStore
from seamtap.translate.settings import fitted
from seamtap.translate.target import Target
from seamtap.translate.tools import Toolbox, flat_name, short_hash
from seamtap.wire import jsonio
from seamtap.wire.jsonio import json_text
from seamtap.wire.prompt.prompt import Part, Prompt

_LONGEST_CACHE_KEY = 64
_ESTIMATE_MARGIN = 1.25
_LEAST_ROOM = 4096


@dataclass(slots=True)
class Rebuilt:
    """A translated prompt, and what its reply needs to be translated back."""

    prompt: Prompt
    asked: Settings
    sent: Settings
    changes: list[Change]
    toolbox: Toolbox
    reads: list[ReadPart]
    place: str
    compacts: bool
    searches: bool


_toolboxes: Cache[tuple[Toolbox, Part | None]] = Cache()


def read_settings(prompt: Prompt, path: str) -> tuple[Settings, list[str]]:
    """Reads a request's settings, and names the fields that were not understood."""
    fields = Fields({name: jsonio.loads(jsonio.valid_utf8(raw)) for name, raw in prompt.fields.items()})
    fields.take("model")
    return CODECS[prompt.format.name].requests.read_settings(fields, path), fields.unread()


def room_for_output(prompt: Prompt, target: Target) -> int | None:
    """Servers of open models refuse a request whose prompt and output limit together pass the window."""
    if target.limits.vendor or not (window := target.limits.context_window):
        return None
    return max(window - round(tokens.estimate(prompt) * _ESTIMATE_MARGIN), min(_LEAST_ROOM, window // 4))


def rebuild(prompt: Prompt, path: str, target: Target, store: ReasoningStore) -> Rebuilt:
    format, requests = target.format, CODECS[target.format.name].requests
    asked, unread = read_settings(prompt, path)
    reads = history.read_parts(prompt)
    dropped = dict.fromkeys(unread + [what for read in reads for what in read.turn.dropped])
    changes = [Change("dropped", what) for what in dropped]
    asked.effort = next((read.turn.effort for read in reversed(reads) if read.turn.effort), asked.effort)
    compacts = path.partition("?")[0].rstrip("/").endswith("/compact") or bool(reads and reads[-1].turn.compacts)

    toolbox, tools = _tools(reads, prompt.format.name, target)
    changes += toolbox.changes
    searches = bool(toolbox.server_tools) and not toolbox.offered and not compacts
    if searches:
        tools = _search_tool(toolbox, target)
    else:
        changes += [Change("dropped", f"server tool {tool.name}") for tool in toolbox.server_tools]

    spoken = [read for read in reads if read.turn.blocks]
    start = next((n for n, read in enumerate(spoken) if not _is_instruction(read)), len(spoken))
    system = [block.text for read in spoken[:start] for block in read.turn.blocks if isinstance(block, Text)]
    messages = spoken[start:] + ([history.user_says(compaction.SUMMARY_REQUEST)] if compacts else [])
    written = history.write_history(messages, prompt.format.name, target, toolbox, store)
    changes += written.changes

    wanted = _with_tools(asked, toolbox, compacts, changes)
    sent = fitted(wanted, target, changes, room_for_output(prompt, target), written.may_think)
    if not sent.parallel_calls and format.protocol == "gemini":
        changes.append(Change("dropped", "the ban on parallel tool calls"))
    system += _schema_instruction(sent, target, tools is not None, changes)
    if not 0 < len(sent.cache_key) <= _LONGEST_CACHE_KEY:
        sent.cache_key = short_hash(sent.cache_key or history.conversation_key(messages), length=32)

    heads = [tools] if tools else []
    if system:
        field = requests.system_field
        heads.append(part_of(field or format.history_field, requests.write_system(system, target), listed=not field))
    parts = written.parts
    if requests.marks_cache(target):
        # The end of the last request is marked too, since the provider looks back only 20 blocks for a cached prefix.
        for place in set(written.ends[-2:]):
            parts[place] = history.with_cache_marker(parts[place])
        if system or (tools and requests.system_field):
            heads[-1] = history.with_cache_marker(heads[-1])
    fields: dict[str, jsonio.Raw] = {k: jsonio.dumps(v) for k, v in requests.write_settings(sent, target).items()}
    fields |= {part.field: b"null" for part in heads} | {format.history_field: b"null" if parts else b"[]"}
    new = Prompt(format, fields, heads + parts)
    return Rebuilt(
        new, asked, sent, list(dict.fromkeys(changes)), toolbox, reads, written.next_place, compacts, searches
    )


def _is_instruction(read: ReadPart) -> bool:
    return read.turn.role == "system" and all(isinstance(block, Text) for block in read.turn.blocks)


def _tools(reads: list[ReadPart], source: str, target: Target) -> tuple[Toolbox, Part | None]:
    defining = [read for read in reads if read.turn.tools or read.turn.removed]
    deferred = {tool.name for read in defining for tool in read.turn.tools if tool.deferred}
    deferred.update(name for read in defining for name in read.turn.removed)
    found = [name for read in reads for name in read.turn.found if name in deferred] if deferred else []
    key = source, target.format.name, tuple(read.digest for read in defining), tuple(found)
    if known := _toolboxes.get(key):
        return known
    toolbox = Toolbox(read.turn for read in reads)
    nodes = CODECS[target.format.name].requests.write_tools(toolbox.offered)
    part = part_of("tools", nodes, listed=False) if toolbox.offered else None
    return _toolboxes.put(key, (toolbox, part), 2 * sum(read.size for read in defining))


def _search_tool(toolbox: Toolbox, target: Target) -> Part:
    """Serves a call that exists only to search. Without the tool, a model would invent the results."""
    tool = CODECS[target.format.name].requests.web_search()
    has_search = target.has_vendors_model if target.quirks.web_search is None else target.quirks.web_search
    lacking = [each.name for each in toolbox.server_tools if each.kind != "web" or not (tool and has_search)]
    if lacking:
        raise UntranslatableError(
            f"this call needs the provider's own tool `{lacking[0][:60]}`, which {target.model} at {target.origin} "
            "does not have. Use a tool that runs on this machine, such as an MCP server, or another model."
        )
    return part_of("tools", [tool], listed=False)


def _with_tools(asked: Settings, toolbox: Toolbox, compacts: bool, changes: list[Change]) -> Settings:
    """Fits the choice of tool to those that are offered. Providers refuse a choice when there are none."""
    settings = replace(asked)
    if compacts:
        settings.tool_choice, settings.chosen_tool, settings.schema = "none", None, None
    name = settings.chosen_tool and toolbox.name_of(*settings.chosen_tool)
    if not toolbox.offered or (name and all(tool.name != name for tool in toolbox.offered)):
        if asked.tool_choice == "required":
            changes.append(Change("dropped", "tool choice", flat_name(*asked.chosen_tool) if asked.chosen_tool else ""))
        settings.tool_choice = settings.chosen_tool = None
        settings.parallel_calls |= not toolbox.offered
    elif name:
        settings.chosen_tool = "", name
    return settings


def _schema_instruction(settings: Settings, target: Target, has_tools: bool, changes: list[Change]) -> list[str]:
    """Asks for JSON in words where the target cannot be held to the schema, which then leaves the settings."""
    protocol, schema = target.format.protocol, settings.schema
    is_refused = protocol == "gemini" and has_tools
    if schema is None or (
        schema and not is_refused and False not in (target.quirks.json_schema, target.limits.json_schema)
    ):
        return []
    settings.schema = None if is_refused or protocol == "anthropic" else {}
    changes.append(Change("lowered", "structured output", "asked for in the system prompt"))
    follows = f" It must follow this JSON schema: {json_text(schema)}" if schema else ""
    return [f"Reply with one JSON object and nothing else.{follows}"]
