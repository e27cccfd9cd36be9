"""A scope as the server offers it: its addresses, and the config that is in force for its next call."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from seamtap.config.load import LoadedConfig, reload_config
from seamtap.scope import Scope
from seamtap.store.records import Hidden


@dataclass(slots=True)
class Mount:
    scope: Scope  # replaced when the user saves a config file
    target: str | None = None  # replaces every route's upstream
    protocol: str | None = None
    # A call to /~NAME/rest goes to routes[NAME] plus /rest. None stands for the vendor of the call's format.
    routes: dict[str, str | None] = field(default_factory=dict)
    token: str | None = None  # what an extension must show. Without one, the tap takes no questions
    caller_hints: dict[str, tuple[str, str]] = field(default_factory=dict)  # the client and session behind a route
    hidden_ahead: dict[str, list[Hidden]] = field(default_factory=dict)  # by an extension, for a session's next call
    _reloading: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def refresh(self, on_reload: Callable[[Scope], None]) -> None:
        """Takes up a saved config. A broken or untrusted one leaves the last good one in force."""
        if self.scope.loaded.watch.has_changed():
            async with self._reloading:
                if (old := self.scope.loaded).watch.has_changed():
                    new = await asyncio.to_thread(reload_config, old)
                    project = self.scope.project or (str(new.project) if new.has_project_file else None)
                    self.scope = replace(self.scope, loaded=new, project=project)
                    if self._announce(old, new):
                        on_reload(self.scope)

    def _announce(self, old: LoadedConfig, new: LoadedConfig) -> bool:
        """Tells the user what changed, and returns whether the config in force did."""
        say = self.scope.notices.say
        for notice in new.notices:
            if notice not in old.notices:
                say(notice)
        if new.problem and new.problem != old.problem:
            say(f"the last good config stays in force: {new.problem}")
        if changed := [str(path) for path, *version in _versions(new) if (path, *version) not in _versions(old)]:
            say(f"config reloaded from {' and '.join(changed)}")
        return bool(changed) or new.config != old.config


def _versions(loaded: LoadedConfig) -> list[tuple[object, ...]]:
    return [(file.path, file.written, file.trust and file.trust.digest) for file in loaded.files]
