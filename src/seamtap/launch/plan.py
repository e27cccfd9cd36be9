"""What a recipe decides about a launch. It reads the harness's settings and fills in a Plan, and starts nothing."""

import json
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from seamtap.config.loaded import LoadedConfig
from seamtap.config.urls import without_credentials
from seamtap.errors import UserError
from seamtap.home import state_dir, write_private
from seamtap.launch.resume import may_resume_cloaked

if TYPE_CHECKING:
    from seamtap.launch.use.model import UsedModel

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
NO_PROXY = ("NO_PROXY", "no_proxy")
PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")
NETWORK = (*PROXIES, *NO_PROXY, "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
EXTENSION = Path(__file__).with_name("extension")  # what runs inside pi and opencode

# Tells a `seamtap run` inside this one which variables are ours: {name: [our value, what it stands for]}.
_OUTER_RUN = "SEAMTAP_RUN"
CONTROL = "SEAMTAP_CONTROL"  # {url, token, cloak, cloaks, mustTapAll}, for extension/tap.ts


class Bypass(NamedTuple):
    """A way in which this launch's model calls would reach a provider without crossing the tap."""

    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.cause}, so those calls bypass the tap. {self.fix}"


class Plan:
    def __init__(
        self,
        command: list[str],
        environ: Mapping[str, str],
        port: int,
        target: str | None,
        cloak: bool | None = None,
        loaded: LoadedConfig | None = None,
        use: str | None = None,
    ) -> None:
        self.program, *self.args = command
        self._given_args = command[1:]
        self.env = _without_outer_run(environ)
        self.tap_env: dict[str, str] = {}  # network settings that the tap takes over from the harness's files
        self.routes: dict[str, str | None] = {}
        self.bypasses: list[Bypass] = []
        self.warnings: list[str] = []
        self.no_call_hint = (
            f"If {os.path.basename(self.program)} did reach a model, it bypassed the tap: "
            "look for a base URL or a provider that is set in its own code or settings."
        )
        self.files: list[Path] = []  # removed when the run ends
        self.calls_models = True  # False for utility commands such as `login`, which run with no tap
        self.harness_root = os.getpid()  # every process below this one is the agent's
        self.target = target
        self.harness = "other"  # the name of its recipe
        self.loaded = loaded or LoadedConfig()
        self.use: UsedModel | None = None
        if use:
            from seamtap.launch.use import model

            self.use = model.UsedModel(use, self.loaded.config, environ, target)
        self.control: dict[str, object] = {}  # more for the variable CONTROL
        self.cloak = cloak  # None leaves it to the config
        self.url, self.token = f"http://127.0.0.1:{port}", os.urandom(16).hex()
        self._ours: dict[str, tuple[str, str | None]] = {}

    @property
    def cloaks(self) -> bool:
        """Whether cloaking is on at the start."""
        return self.loaded.config.privacy.is_on if self.cloak is None else self.cloak

    @property
    def project(self) -> str:
        return str(self.loaded.project or Path.cwd())

    @cached_property
    def must_tap_all(self) -> bool:
        """Whether no call may go around the tap: under --use or cloaking, or where a cloaked conversation may go on."""
        if self.use or self.cloaks:
            return True
        return self.cloak is None and may_resume_cloaked(self.harness, self._given_args, self.project)

    def route(self, name: str, upstream: str | None, version: str = "") -> str:
        """Returns the base URL that leads through the tap to `upstream`, or to the vendor if there is none.

        `version` is the ending, such as /v1, that the harness expects a vendor's base URL to have.
        """
        if upstream and not self.target:
            if not upstream.lower().startswith(("http://", "https://")):
                shown = without_credentials(upstream)
                raise UserError(f"the base URL for {name}, {shown!r}, must start with http:// or https://. Correct it.")
            upstream = upstream.rstrip("/")
            version = version if upstream.endswith(version) else ""
            upstream = upstream.removesuffix(version)
        self.routes[name] = upstream or None
        return f"{self.url}/~{name}{version}"

    def point(self, variable: str, name: str, upstream: str | None, version: str = "") -> str:
        """Points a base-URL variable at a new route."""
        url = self.route(name, upstream, version)
        if self.target:
            upstream = self.target.rstrip("/").removesuffix(version) + version
        self.set(variable, url, instead_of=upstream)
        return url

    def set(self, variable: str, value: str, instead_of: str | None = None) -> None:
        self.env[variable] = value
        self._ours[variable] = (value, instead_of)
        self.env[_OUTER_RUN] = json.dumps(self._ours)

    def set_all(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            self.set(name, value, instead_of=self.env.get(name))

    def has_set(self, variable: str) -> bool:
        return variable in self._ours

    def exempt_loopback(self, env: Mapping[str, str]) -> str:
        """Adds loopback to `env`'s NO_PROXY, or a company proxy would get the tap's calls, in plain HTTP."""
        hosts = [host for name in NO_PROXY for host in _hosts(env.get(name, ""))]
        value = "*" if "*" in hosts else ",".join(dict.fromkeys([*hosts, *_LOOPBACK]))
        self.env.update(dict.fromkeys(NO_PROXY, value))
        return value

    def private_file(self, text: str) -> Path:
        """Writes a temporary file for data that must not show in the process list."""
        path = state_dir() / "run" / f"{os.getpid()}-{os.urandom(4).hex()}.json"
        write_private(path, text.encode())
        self.files.append(path)
        return path

    def remove_files(self) -> None:
        for path in self.files:
            path.unlink(missing_ok=True)


def proxies_loopback(env: Mapping[str, str], overrides: Mapping[str, str]) -> bool:
    """Whether variables that seamtap cannot outrank would send the tap's calls to a company proxy."""
    has_proxy = any(overrides.get(name, env.get(name)) for name in PROXIES)
    return has_proxy and any({"*", _LOOPBACK[0]}.isdisjoint(_hosts(overrides[n])) for n in NO_PROXY if n in overrides)


def _hosts(no_proxy: str) -> list[str]:
    return no_proxy.replace(",", " ").split()


def _without_outer_run(environ: Mapping[str, str]) -> dict[str, str]:
    """Undoes an outer run's variables: through both taps, each call would be counted twice."""
    env = dict(environ)
    for name, (ours, original) in json.loads(env.pop(_OUTER_RUN, "") or "{}").items():
        if env.get(name) == ours:
            del env[name]
            if original:
                env[name] = original
    return env
