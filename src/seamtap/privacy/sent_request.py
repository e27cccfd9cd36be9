"""What restoring needs to know of the request that a reply answers. Each answer is worked out only when asked for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import normpath

from seamtap.pins.apply import PinPass
from seamtap.pins.calls import calls_of
from seamtap.privacy.placeholders import EXAMPLE, placeholders_in
from seamtap.wire.harness.tool_actions import source_of
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.prompt.attachments import may_have_attachments
from seamtap.wire.prompt.blocks import OpenPart
from seamtap.wire.prompt.strings import map_strings
from seamtap.wire.string_maps import STRING_MAPS

_PRINTS_ONE_FILE = re.compile(r"""\$ (?:cat|nl|head|tail|sed -n \S+)(?: -\S+| \d+)* ["']?([^\s"';&|]+)["']?""")


@dataclass
class SentRequest:
    request: HttpRequest  # as the provider got it
    layer: PinPass | None  # which has its blocks as the harness sent them

    def uses_provider_state(self) -> bool:
        """Whether the model may know placeholders from something that only the provider can read."""
        prompt, shapes = self.request.prompt, self.layer.summaries if self.layer else []
        return bool(prompt and prompt.held_state()) or any(shape.is_compaction for shape in shapes)

    def placeholders(self) -> set[str]:
        found = placeholders_in(self.request.plain)

        def collect(text: str, _: str | None) -> str:
            found.update(placeholders_in(text.encode(errors="replace")))
            return text

        if prompt := self.request.prompt:
            for part in (part for part in prompt.parts if may_have_attachments(part.raw)):
                for block in OpenPart(prompt.format, part).blocks:
                    map_strings(block.node, collect, STRING_MAPS[prompt.format.name].block(block))
        return found - {EXAMPLE}

    def description_of(self, tool: str) -> str:
        prompt = self.request.prompt
        blocks = (block for part in prompt.parts[:2] for block in prompt.message(part).blocks) if prompt else ()
        return next((block.text for block in blocks if block.kind == "tool" and block.name == tool), "")

    def readings_of(self, path: str) -> Iterator[str]:
        """Yields the real text of each tool result that showed this file, and nothing else."""
        if (layer := self.layer) is None:
            return
        marks = ((n, each) for n, shape in enumerate(layer.summaries) for each in enumerate(shape.blocks))
        results = [(part, position) for part, (position, mark) in marks if mark.kind == "tool_result"]
        for (part, position), call in calls_of(layer, results).items():
            source = source_of(call) or ""
            printed = _PRINTS_ONE_FILE.fullmatch(source)
            if printed or not source.startswith("$ "):
                shorter, longer = sorted((normpath(printed[1] if printed else source), normpath(path)), key=len)
                if longer == shorter or (longer[0] == "/" and longer.endswith(f"/{shorter}")):
                    yield layer.open(part).blocks[position].text
