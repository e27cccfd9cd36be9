"""Any other command: the variables of OpenAI's SDK. Those of the other two are among what every launch sets."""

import os

from seamtap.launch.plan import Bypass, Plan

_KNOWN_PACKAGES = {
    "@anthropic-ai/claude-code": "claude",
    "@openai/codex": "codex",
    "@earendil-works/pi-coding-agent": "pi",
}
_RUNNERS = {"npx", "bunx", "pnpx", "pnpm", "yarn", "env", "nice", "time", "timeout", "caffeinate"}


def prepare(plan: Plan) -> None:
    env = plan.env
    if plan.use:
        from seamtap.launch.use import other as use_other

        use_other.prepare(plan, plan.use)
    plan.point("OPENAI_BASE_URL", "openai", env.get("OPENAI_BASE_URL") or env.get("OPENAI_API_BASE"), "/v1")
    if env.get("OPENAI_API_BASE"):  # the older name, which LangChain and aider prefer when it is set
        plan.point("OPENAI_API_BASE", "openai-api-base", env["OPENAI_API_BASE"], "/v1")

    if env.get("GOOGLE_GENAI_USE_VERTEXAI", "").lower() in ("1", "true"):
        plan.bypasses.append(Bypass("GOOGLE_GENAI_USE_VERTEXAI selects Vertex AI", "Unset it to use the Gemini API."))
    if os.path.basename(plan.program) in _RUNNERS:
        for arg in plan.args:
            for package, name in _KNOWN_PACKAGES.items():
                if arg == name or arg.startswith(package):
                    plan.harness = name
                    cause = f"{name} may take its base URL from its own settings when {plan.program} starts it"
                    plan.bypasses.append(Bypass(cause, f"Start it directly: `seamtap run {name}`."))
