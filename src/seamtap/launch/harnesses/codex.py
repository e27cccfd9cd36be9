"""Codex: override the base URL of every provider with `-c`, so it does not matter which one a session picks.

No provider is added or renamed, since `resume` lists only the sessions of the provider in use. Any `-c` also keeps
the session in this process, away from Codex's shared background server.
"""

import json
import re

from seamtap.errors import UserError
from seamtap.launch import options
from seamtap.launch.harnesses import codex_config
from seamtap.launch.harnesses.codex_config import Table
from seamtap.launch.plan import NO_PROXY, PROXIES, Bypass, Plan, proxies_loopback
from seamtap.server.routes import CLOSED

_LOCAL_PORTS = {"ollama": 11434, "lmstudio": 1234}
BEDROCK = ("amazon-bedrock", "amazon-bedrock-runtime")
_REMOTE_COMMANDS = {"--cloud", "--remote", "cloud", "queue", "agents"}
_UTILITY_COMMANDS = {
    *("archive", "completion", "delete", "doctor", "features", "help", "login", "logout", "mcp", "plugin", "sandbox"),
    *("unarchive", "update"),
}


def prepare(plan: Plan) -> None:
    words = {*plan.args[:1], *options.flags_in(plan.args)}
    commands = options.possible_commands(plan.args) - {options.last_value(plan.args, "--profile", "-p")}
    if options.is_utility_command(plan.args, _UTILITY_COMMANDS):
        plan.calls_models = False
        return
    if "remote-control" in commands or plan.args[:2] == ["app-server", "daemon"]:
        raise UserError(
            "Codex's background server outlives this command and its tap. To record it, keep `seamtap serve` "
            "running and put its URL in Codex's config.toml, as openai_base_url."
        )

    dotenv = codex_config.dotenv(plan.env)
    if proxies_loopback(plan.env, dotenv):
        raise UserError(
            "the NO_PROXY in Codex's .env file would send calls for the tap to your proxy. Add 127.0.0.1 to it."
        )
    plan.tap_env = {name: value for name, value in dotenv.items() if name in (*PROXIES, *NO_PROXY, "SSL_CERT_FILE")}
    if certificate := plan.env.get("CODEX_CA_CERTIFICATE"):
        plan.tap_env["NODE_EXTRA_CA_CERTS"] = certificate
    plan.exempt_loopback(plan.env)

    if plan.use:
        from seamtap.launch.use import codex as use_codex

        use_codex.prepare(plan, plan.use)
    config = codex_config.effective(plan.args, plan.env)
    chosen = config.get("model_provider", "openai")
    if "--oss" in words:
        chosen = options.last_value(plan.args, "--local-provider") or config.get("oss_provider")
    _point_providers(plan, config)
    if chosen in (None, *_LOCAL_PORTS) or plan.env.get("CODEX_OSS_BASE_URL"):  # a resumed session keeps its provider
        _point_local_server(plan, chosen)
    _find_bypasses(plan, words | commands, chosen, codex_config.providers(config))


def _point_providers(plan: Plan, config: Table) -> None:
    overrides = {"openai_base_url": plan.route("openai", _url(config, "openai_base_url"), "/v1")}
    if plan.must_tap_all:  # a resumed session, or the sign-in screen, can choose these after the start
        overrides |= {f"model_providers.{name}.base_url": f"{plan.url}/~{CLOSED}/v1" for name in BEDROCK}
    dotted = {}
    for number, (name, provider) in enumerate(codex_config.providers(config).items()):
        if name in BEDROCK:  # its signature covers the host and the path
            continue
        label = re.sub(r"[^A-Za-z0-9]", "-", name)
        url = plan.route(f"{label}-{number}", _url(provider, "base_url"), "/v1")
        if "." in name or "=" in name:
            dotted[name] = url
        else:
            overrides[f"model_providers.{name}.base_url"] = url

    given = options.find(plan.args, "--config", "-c")
    codex_config.override(plan.args, overrides)
    if dotted:
        # A key cannot spell these names. A table can, but it replaces what earlier flags put there, so it goes first.
        entries = (f"{json.dumps(name, ensure_ascii=False)}={{base_url='{url}'}}" for name, url in dotted.items())
        plan.args[:0] = ["-c", f"model_providers={{{','.join(entries)}}}"]
        if any(option.value.partition("=")[0].strip() == "model_providers" for option in given):
            cause = "`-c model_providers=...` hides the providers that have a dot in their name"
            plan.bypasses.append(Bypass(cause, "Define them in config.toml."))


def _point_local_server(plan: Plan, provider: str | None) -> None:
    upstream = plan.env.get("CODEX_OSS_BASE_URL")
    port = plan.env.get("CODEX_OSS_PORT") or _LOCAL_PORTS.get(provider or "")
    if upstream or port or plan.target:
        plan.point("CODEX_OSS_BASE_URL", "local", upstream or f"http://localhost:{port}/v1", "/v1")
    else:
        plan.bypasses.append(Bypass("--oss picks its server after the start", "Name it with --local-provider."))


def _find_bypasses(plan: Plan, words: set[str], chosen: object, pointed: dict[str, Table]) -> None:
    found = plan.bypasses
    found += [Bypass(f"`codex {word}` works outside this process", "Run it here.") for word in words & _REMOTE_COMMANDS]
    managed = codex_config.managed()
    chosen = str(managed.get("model_provider", chosen or "ollama"))
    if chosen in BEDROCK:
        found.append(Bypass("Codex's provider is Amazon Bedrock", "Choose another with `-c model_provider=NAME`."))
    elif chosen not in (*pointed, *codex_config.providers(managed), *_LOCAL_PORTS, "openai"):
        cause = f"Codex's provider, {chosen}, is unknown to seamtap and not in its config"
        found.append(Bypass(cause, "Define it in config.toml, or choose another with `-c model_provider=NAME`."))
    fixed = {
        name for name, each in codex_config.providers(managed).items() if "base_url" in each or name not in pointed
    }
    if chosen in fixed or (chosen == "openai" and "openai_base_url" in managed):
        found.append(Bypass("managed config overrides Codex's base URL", "Only an administrator can change that."))


def _url(table: Table, key: str) -> str | None:
    return str(table[key]) if key in table else None
