"""Whose call it is. Code below the server learns the project, the config and the environment from here alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seamtap.config.loaded import LoadedConfig
from seamtap.config.schema import Config
from seamtap.notices import Notices


@dataclass(frozen=True, slots=True)
class Scope:
    """A snapshot: a saved config makes a new one, and a call that is under way keeps its own."""

    loaded: LoadedConfig
    environ: Mapping[str, str] = field(default_factory=dict)  # for keys, proxies, certificates and hooks
    project: str | None = None  # `serve` has one only while it uses a project's file
    cloak: bool | None = None  # --cloak or --no-cloak; None leaves it to the config
    is_launched: bool = False  # it serves one harness that was started with it, and not any that may call
    notices: Notices = field(default_factory=Notices)
    use: str | None = None  # --use: the PROVIDER/MODEL for each call that no rule sends elsewhere

    @property
    def config(self) -> Config:
        return self.loaded.config

    @property
    def cloaks(self) -> bool:
        return self.config.privacy.is_on if self.cloak is None else self.cloak
