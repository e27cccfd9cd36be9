"""What one tap is told at its start."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from seamtap.config.load import LoadedConfig
from seamtap.store.records import Hidden

Notify = Callable[[str], None]


def notify_on_stderr(notice: str) -> None:
    print(f"seamtap: {notice}", file=sys.stderr, flush=True)


@dataclass(slots=True)
class Settings:
    loaded: LoadedConfig  # replaced when the user saves the file, so read it afresh on each use
    target: str | None = None  # replaces every route's upstream
    protocol: str | None = None
    # A call to /~NAME/rest goes to routes[NAME] plus /rest. None stands for the vendor of the call's format.
    routes: dict[str, str | None] = field(default_factory=dict)
    told: dict[str, tuple[str, str]] = field(default_factory=dict)  # the client and the session behind a route
    hidden_ahead: dict[str, list[Hidden]] = field(default_factory=dict)  # by an extension, for a session's next call
    token: str | None = None  # what an extension must show. Without one, the tap takes no questions
    project: str | None = None  # that this tap's calls belong to. `serve` has one only while it uses a project's file
    cloak: bool | None = None  # --cloak or --no-cloak; None leaves it to the config
    notify: Notify = notify_on_stderr  # called from any thread

    @property
    def cloaks(self) -> bool:
        return self.loaded.config.privacy.is_on if self.cloak is None else self.cloak

    @property
    def is_launched(self) -> bool:
        """Whether the tap serves one harness that was started with it. `serve` may serve many, from any folder."""
        return self.token is not None
