"""`--use` for Codex. A session is tied to its provider's name, so one is added only where Codex would not start."""

from seamtap.config.providers import STAND_IN_KEY
from seamtap.errors import UserError
from seamtap.launch import options
from seamtap.launch.harnesses import codex_config
from seamtap.launch.harnesses.codex_config import Table
from seamtap.launch.plan import Plan
from seamtap.launch.use.model import PROVIDER_NAME, UsedModel
from seamtap.wire.origins import OPENAI

_ONE_SHOT = {"exec", "e", "review"}
_SUBSCRIPTION_WINDOW = 272_000  # a ChatGPT plan has less than the API, and Codex knows how much


def prepare(plan: Plan, use: UsedModel) -> None:
    """Adds `-c` flags, as a user would. The recipe then points every provider at the tap."""
    if "--oss" in options.flags_in(plan.args):
        raise UserError("--use and Codex's --oss both choose the provider. Leave out --oss.")
    options.remove(plan.args, "--model", "-m")
    config = codex_config.effective(plan.args, plan.env)
    # Always defined, since a session that began with it cannot be resumed without.
    own = {"name": PROVIDER_NAME, "experimental_bearer_token": STAND_IN_KEY}
    ours = {f"model_providers.{PROVIDER_NAME}.{key}": value for key, value in own.items()}
    ours["model"] = f"'{use.model}'"
    if not _can_start(plan, use, config):
        ours["model_provider"] = PROVIDER_NAME
    window = use.limits.context_window
    if window and not (use.keeps_login and use.limits.vendor == "openai" and window > _SUBSCRIPTION_WINDOW):
        ours["model_context_window"] = str(window)
    codex_config.override(plan.args, ours)


def _can_start(plan: Plan, use: UsedModel, config: Table) -> bool:
    """Whether Codex gets as far as a call with the provider that the user's config chooses."""
    chosen = str(config.get("model_provider", "openai"))
    is_one_shot = not _ONE_SHOT.isdisjoint(options.possible_commands(plan.args))
    provider = codex_config.providers(config).get(chosen)
    if chosen == "openai":
        provider = {"base_url": config.get("openai_base_url"), "requires_openai_auth": True}
    if provider is None or chosen.startswith("amazon-bedrock"):
        return False
    has_login = True
    if provider.get("env_key"):
        has_login = bool(codex_config.variable(str(provider["env_key"]), plan.env))
    elif provider.get("requires_openai_auth"):
        has_login = codex_config.has_login(config, plan.env) or (is_one_shot and bool(plan.env.get("CODEX_API_KEY")))
    use.keeps_login = has_login and use.is_served_at(str(provider.get("base_url") or OPENAI), "responses")
    return has_login or (is_one_shot and not provider.get("env_key"))  # only the terminal has a sign-in screen
