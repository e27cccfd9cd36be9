"""The tools that a target is offered, under names and ids that every provider takes."""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from seamtap.translate import schemas
from seamtap.translate.neutral import Change, Tool, Turn
from seamtap.wire import jsonio
from seamtap.wire.jsonio import Json, as_object, as_text, parse_arguments

TEXT_ARGUMENT = "input"  # of the function that stands for a free-text tool
BROKEN_ARGUMENT = "invalid_json"

_SAFE_NAME = re.compile(r"[A-Za-z_][\w-]{0,63}", re.ASCII)
_SAFE_ID = re.compile(r"[\w-]+", re.ASCII)


def short_hash(*texts: object, length: int = 8) -> str:
    return sha256("\0".join(map(str, texts)).encode(errors="backslashreplace")).hexdigest()[:length]


def is_safe_id(call_id: str, longest: int) -> bool:
    return len(call_id) <= longest and bool(_SAFE_ID.fullmatch(call_id))


def flat_name(namespace: str, name: str, is_taken: bool = False) -> str:
    flat = name if namespace in ("", "functions") else f"{namespace.rstrip('_')}__{name}"
    if _SAFE_NAME.fullmatch(flat) and not is_taken:
        return flat
    plain = re.sub(r"[^\w-]|^(?=[\d-])", "_", flat, flags=re.ASCII)
    # The end of an MCP name is what tells one tool from the next.
    plain = plain if len(plain) <= 55 else f"{plain[:20]}_{plain[-34:]}"
    return f"{plain}_{short_hash(namespace, name)}"


def as_input(given: Any) -> Json:
    """Reads a call's arguments as an object. Broken JSON is wrapped, since providers refuse it in a history."""
    if isinstance(given, str):
        try:
            value = parse_arguments(jsonio.loads_repaired(given.encode(errors="backslashreplace").strip() or b"{}"))
        except jsonio.UnreadableError:
            value = given
    else:
        value = given
    return value if isinstance(value, dict) else {} if value is None else {BROKEN_ARGUMENT: given}


def free_text(input: Json) -> str:
    """Takes the text out of a call to a free-text tool, also where the model named the argument otherwise."""
    texts = [value for value in (input.get(TEXT_ARGUMENT), *input.values()) if isinstance(value, str)]
    return texts[0] if texts else jsonio.dumps(input).decode()


def free_text_tool(name: str, description: str, grammar: Json, namespace: str = "") -> Tool:
    description += f"\n\nPut the whole raw text in the `{TEXT_ARGUMENT}` string."
    if definition := as_text(grammar.get("definition")):
        description += f" It must follow this {grammar.get('syntax', '')} grammar:\n{definition}"
    schema = {"type": "object", "properties": {TEXT_ARGUMENT: {"type": "string"}}, "required": [TEXT_ARGUMENT]}
    return Tool(name, description.strip(), schema, namespace, "text")


def _identity(namespace: str, name: str) -> tuple[str, str]:
    return "" if namespace == "functions" else namespace, name


class Toolbox:
    """All the tools of a request. One that a search finds is added at the end, so the others keep their places."""

    def __init__(self, turns: Iterable[Turn]) -> None:
        known: dict[tuple[str, str], Tool] = {}
        shown: dict[tuple[str, str], None] = {}
        for turn in turns:
            known |= {_identity(tool.namespace, tool.name): tool for tool in turn.tools}
            shown |= {_identity(tool.namespace, tool.name): None for tool in turn.tools if not tool.deferred}
            shown |= {("", name): None for name in turn.found}
            for name in turn.removed:
                shown.pop(("", name), None)
        self.server_tools = [tool for tool in known.values() if tool.kind in ("web", "server")]
        if any("tool_search" in tool.name for tool in self.server_tools):  # nobody else can run that search
            shown |= dict.fromkeys(known)
        self._names: dict[tuple[str, str], str] = {}
        self._tools: dict[str, Tool] = {}
        self.offered: list[Tool] = []
        self.changes: list[Change] = []
        for key in dict.fromkeys([*shown, *known]):
            if (tool := known.get(key)) and tool.kind not in ("web", "server"):
                name = self._names[key] = flat_name(*key, is_taken=flat_name(*key) in self._tools)
                self._tools[name] = tool
                if key in shown:
                    self._offer(tool, name)
        self.collisions = tuple((key, name) for key, name in self._names.items() if name != flat_name(*key))

    def _offer(self, tool: Tool, name: str) -> None:
        self.offered.append(replace(tool, name=name, schema=schemas.for_tool(as_object(tool.schema))))
        if name != tool.name:
            self.changes.append(Change("renamed", f"tool {'.'.join(filter(None, (tool.namespace, tool.name)))}", name))

    def name_of(self, namespace: str, name: str) -> str:
        key = _identity(namespace, name)
        return self._names.get(key) or flat_name(*key)

    def tool_named(self, name: str) -> Tool:
        """Finds the harness's tool for the name that a model used. An unknown one is for the harness to refuse."""
        bare = re.sub(r"^(functions|default_api)[.:]", "", name)
        return self._tools.get(name) or self._tools.get(bare) or Tool(flat_name("", name))
