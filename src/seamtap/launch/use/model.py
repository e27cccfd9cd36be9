"""The model that `--use` names. The tables of its limits are slow to import, so they wait until they are needed."""

from collections.abc import Mapping
from functools import cached_property

from seamtap.config.providers import FormatName, Limits, key_of, overlay, resolve
from seamtap.config.schema import Config
from seamtap.errors import UserError

PROVIDER_NAME = "seamtap"  # in a harness that is given a provider of its own for the model
_USUAL_OUTPUT = 32_000


class UsedModel:
    def __init__(self, name: str, config: Config, environ: Mapping[str, str], target: str | None = None) -> None:
        """Raises UserError for a provider that is neither built in nor configured."""
        self.name, self._environ, self._target = name, environ, target
        self.provider, self.model = resolve(name, config.providers)
        self.provider_name = name.partition("/")[0]
        self.keeps_login = False  # the provider is the harness's own upstream, and the harness has a login there

    @cached_property
    def limits(self) -> Limits:
        from seamtap.launch.use.local_servers import loaded_window
        from seamtap.translate.catalog import target_for

        limits = target_for(self.provider, self.model).limits
        if limits.context_window or not self.provider.url:
            return limits
        return overlay(limits, Limits(context_window=loaded_window(self.provider_name, self.provider.url, self.model)))

    @property
    def max_output(self) -> int:
        """Harnesses keep this much of the window free, so a small window gets a small share."""
        output, window = self.limits.max_output or _USUAL_OUTPUT, self.limits.context_window
        return min(output, max(window // 4, 1)) if window else output

    @property
    def key_variable(self) -> str | None:
        return self.provider.key.env if self.provider.key else None

    @property
    def lacks_key(self) -> bool:
        try:
            self.require_key()
        except UserError:
            return True
        return False

    def require_key(self) -> None:
        try:
            key_of(self.provider, self._environ)
        except UserError as error:
            raise UserError(f"--use {self.name} needs a key for {self.provider_name}, but {error}") from None

    def is_served_at(self, upstream: str, format: FormatName | None) -> bool:
        """Whether a harness that calls `upstream` in `format` is calling this model's provider already."""
        from seamtap.wire.http.urls import is_http_url
        from seamtap.wire.http.vendors import is_same_service

        own = self._target or upstream
        return format == self.provider.format and is_http_url(own) and is_same_service(own, self.provider.url or "")

    def unknown_window_warning(self) -> str | None:
        if self.limits.context_window:
            return None
        return (
            f"the context window of {self.name} is not known, so the harness may compact too late. "
            f'Set it in the config: "providers": {{"{self.provider_name}": {{"models": {{"{self.model}": '
            '{"contextWindow": TOKENS}}}}'
        )
