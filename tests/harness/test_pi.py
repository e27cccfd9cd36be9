"""pi's providers, by way of the extension."""

import base64
import json

import pytest

from seamtap.demo.provider import Say, Usage
from seamtap.wire.http.messages import end_to_end

from .rig import ANSWER, SEAMTAP


def custom(url, api, key, **more):
    return {"baseUrl": url, "api": api, "apiKey": key, "models": [{"id": "own-model"}], **more}


@pytest.mark.parametrize(
    ("model", "base", "path"),
    [
        ("openai/gpt-5", "/o/v1", "/o/v1/responses"),
        ("openrouter/openai/gpt-4o", "/api/v1", "/api/v1/chat/completions"),
        ("google/gemini-2.5-pro", "/g/v1beta", "/g/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse"),
        ("mistral/mistral-large-latest", "", "/v1/chat/completions"),
        ("deepseek/deepseek", "", "/chat/completions"),
    ],
)
def test_a_built_in_provider_gets_what_it_would_have_got(pi, model, base, path):
    rig, name = pi.rig, model.partition("/")[0]
    pi.configure(**{name: {"baseUrl": rig.provider.url + base, "apiKey": f"key-of-{name}"}})
    args = ["--model", model, "--session-id", "fixed", "--no-session"]
    rig.run("pi", *pi.one_shot("Hello", args))
    pi.ask(args=args)
    direct, tapped = rig.agent.turns
    assert (tapped.path, tapped.body) == (path, direct.body)
    assert end_to_end(tapped.headers) == end_to_end(direct.headers)
    assert f"key-of-{name}" in str(tapped.headers)
    assert [(call["client"], call["session"]) for call in rig.log()] == [("pi", "fixed")]


def test_a_target_replaces_the_vendors_own_url_and_history_comes_whole(pi):
    rig = pi.rig
    pi.configure()
    rig.agent.will(pi.shell("true"))
    pi.ask("Remember the heron", flags=["--target", rig.provider.url])
    assert all(b"heron" in turn.plain and "thread" not in turn.json for turn in rig.agent.turns)
    assert len(rig.agent.turns) == len(rig.log()) == 2


def test_a_subscription_login_is_still_pi(pi):
    pi.ask(env={"ANTHROPIC_API_KEY": "", "ANTHROPIC_OAUTH_TOKEN": "-".join(["sk", "ant", "oat01", "made", "up"])})
    assert [call["client"] for call in pi.rig.log()] == ["pi"]


def test_a_chatgpt_login(pi):
    rig = pi.rig
    claims = {"https://api.openai.com/auth": {"chatgpt_account_id": "own"}}
    token = ".".join(base64.b64encode(json.dumps(part).encode()).decode() for part in ({}, claims, 0))
    login = {"type": "oauth", "access": token, "refresh": "made-up", "expires": 2**42, "accountId": "own"}
    rig.write(".pi/agent/auth.json", {"openai-codex": login})
    pi.configure(**{"openai-codex": {"baseUrl": f"{rig.provider.url}/backend-api"}})
    rig.agent.will(pi.shell("true"))
    pi.ask("Write to ada@lovelace.dev", flags=["--cloak"], args=["--model", "openai-codex/gpt"])
    assert [seen.path for seen in rig.provider.seen] == ["/backend-api/codex/responses"] * 2
    assert rig.agent.turns[1].headers["authorization"] == f"Bearer {token}"
    assert b"PII_EMAIL_" in rig.agent.turns[1].plain and b"lovelace" not in rig.agent.turns[1].plain
    assert [call["outcome"] for call in rig.log()] == ["complete"] * 2


def test_after_a_switch_of_model_each_provider_gets_its_own_key(pi, open_terminal):
    rig, url = pi.rig, pi.rig.provider.url
    pi.configure(anthropic={"baseUrl": url}, local=custom(f"{url}/local/v1", "openai-completions", "local-key"))
    rig.agent.will(Say("First reply"), Say("Second reply"))
    terminal = open_terminal()
    terminal.start(*SEAMTAP, "run", "pi")
    terminal.expect(pi.ready)
    terminal.type("One")
    terminal.expect("First reply")
    terminal.type("/model local/own-model")
    terminal.press("Enter")  # the first one takes the completion
    terminal.expect("(local) own-model")
    terminal.type("Two")
    terminal.expect("Second reply")

    first, second = rig.agent.turns
    assert (first.headers["x-api-key"], first.path.partition("?")[0]) == (pi.key, "/v1/messages")
    assert (second.headers["authorization"], second.path) == ("Bearer local-key", "/local/v1/chat/completions")
    assert pi.key not in str(second.headers)


def test_an_api_that_cannot_be_tapped_is_named_and_under_cloaking_refused(pi):
    rig = pi.rig
    pi.configure(odd=custom(rig.provider.url, "pi-messages", "odd-key"))
    refused = pi.ask(flags=["--cloak"], args=["--model", "odd/own-model"], check=False)
    assert "odd cannot be tapped" in refused.stderr and refused.returncode == 1
    assert not rig.provider.seen

    rig.write(".pi/agent/settings.json", {"retry": {"enabled": False}})
    assert "calls to odd may bypass the tap" in pi.ask(args=["--model", "odd/own-model"], check=False).stderr
    assert rig.provider.seen and not rig.log()


def test_bedrock_is_refused_under_cloaking(pi):
    pi.configure(**{"amazon-bedrock": {"baseUrl": pi.rig.provider.url, "apiKey": "made-up"}})
    refused = pi.ask(flags=["--cloak"], args=["--model", "amazon-bedrock/claude"], check=False)
    assert "amazon-bedrock cannot be tapped" in refused.stderr and not pi.rig.provider.seen


def test_compaction_is_tapped_and_belongs_to_the_session(pi):
    rig = pi.rig
    rig.write(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
    (rig.project / "owner.txt").write_text("ada@lovelace.dev")
    rig.agent.will(Say("Full", [pi.shell("cat owner.txt")]), Say("Fuller", usage=Usage(999_000, 9)))
    pi.ask(flags=["--cloak"])
    calls = rig.log()
    assert "side" in [call["purpose"] for call in calls] and len(calls) == len(rig.provider.seen)
    assert len({call["session"] for call in calls}) == 1
    assert not any(b"lovelace" in seen.plain for seen in rig.provider.seen)


def test_a_provider_with_code_of_its_own_is_refused_under_cloaking(pi):
    rig = pi.rig
    source = """
        import { streamSimple } from "@earendil-works/pi-ai/compat";
        export default (pi) => pi.registerProvider("anthropic", { api: "anthropic-messages", streamSimple });
    """
    args = ["-e", rig.write("own.ts", source)]
    assert "another extension" in pi.ask(flags=["--cloak"], args=args, check=False).stderr
    assert not rig.provider.seen
    assert pi.ask(args=args).stdout.strip() == ANSWER
    assert len(rig.log()) == 1


def test_the_proxy_in_pis_settings_comes_after_the_tap(pi):
    rig = pi.rig
    # The scripted provider plays the proxy: nothing else can reach that name.
    rig.write(".pi/agent/settings.json", {"httpProxy": rig.provider.url})
    pi.configure(anthropic={"baseUrl": "http://gateway.test"})
    pi.ask()
    assert [turn.headers["host"] for turn in rig.agent.turns] == ["gateway.test"]
    assert len(rig.log()) == 1
