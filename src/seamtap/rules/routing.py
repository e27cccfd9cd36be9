"""Where a call is bound, and whether a rule may send it elsewhere."""

from dataclasses import dataclass, field
from typing import Any

from seamtap.config.loaded import ConfigFile
from seamtap.rules.matching import Ruled
from seamtap.wire.format import Format
from seamtap.wire.http import Headers, HttpRequest
from seamtap.wire.urls import origin_of
from seamtap.wire.vendors import formats_spoken_at, speaks


@dataclass(slots=True)
class Route:
    """A request on its way. It still has the harness's keys: `keys.with_keys` settles those at each send."""

    request: HttpRequest
    holder: str | None = None  # the target that holds the state which the request continues
    keys: Headers = field(default_factory=Headers)  # that a hook set
    rules: list[str] = field(default_factory=list)  # that changed its target or model
    chosen_by: ConfigFile | None = None  # the file of the rule that chose its target, whose credentials go with it

    def objection_to_rule(self, ruled: Ruled[Any]) -> str | None:
        """A project that sends its calls to a model of its choice must not have an inherited rule send them on."""
        if not ruled.may_route or (self.chosen_by and ruled.file.depth < self.chosen_by.depth):
            return "the project routes its calls itself, so it inherits no routing or fallback"
        return None

    def objection_to(self, target: str) -> str | None:
        if origin_of(target) == origin_of(self.holder or self.request.target):
            return None
        if self.holder:
            return f"the call continues something that only {origin_of(self.holder)} holds"
        return format_objection(target, self.request.endpoint.format)


def format_objection(target: str, *formats: Format) -> str | None:
    if not (foreign := " or ".join(each.name for each in formats if not speaks(target, each))):
        return None
    spoken = " and ".join(formats_spoken_at(target) or ())
    return f"{origin_of(target)} speaks {spoken}, not {foreign}. To translate, put LiteLLM in between"


def sent_to(request: HttpRequest, target: str) -> HttpRequest:
    return request if target == request.target else request.readdressed(target=target, own_target=False)
