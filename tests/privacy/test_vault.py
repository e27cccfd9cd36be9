"""The vault and the record, across restarts and instances, and when they fail."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from seamtap.config.privacy import Privacy
from seamtap.demo.provider import Say
from seamtap.store.reader import Filter, read_calls
from tests.agents import AGENTS, Anthropic, Chat, Responses, assert_append_only
from tests.samples import SAMPLES

from .planted import PLACEHOLDER, at_rest, last_result, password, read_through_a_tool, sent, shell, vendor_token

EMAIL = "kim.ito@harbour-mail.net"


def test_after_a_kill_an_edit_changes_one_line_only(seamtap, provider):
    secret, agents = password(), [kind() for kind in AGENTS]
    file = f"PORT=80\nDB_PASSWORD={secret}\nOWNER={EMAIL}\n"
    tap = seamtap.serve(provider.url, "--cloak")
    for agent in agents:
        read_through_a_tool(agent, tap, provider, file, Say)
    tap.process.kill()
    tap = seamtap.serve(provider.url)  # what was cloaked stays cloaked
    provider.script = lambda seen: Say(calls=[shell(last_result(seen).replace("=80", "=81"))])
    for number, agent in enumerate(agents):
        assert agent.ask(tap, "Change the port.").calls[0]["input"]["command"] == file.replace("=80", "=81")
        assert_append_only([*provider.seen[2 * number : 2 * number + 2], provider.seen[-1]])
    tap.stop()
    assert not any(value in sent(provider) + at_rest(seamtap.state) for value in (secret, EMAIL))
    assert {path.stat().st_mode & 0o777 for path in seamtap.state.iterdir() if path.is_file()} == {0o600}


def test_instances_share_what_they_learn(seamtap, provider):
    taps, secrets = [seamtap.serve(provider.url, "--cloak") for _ in range(2)], [password() for _ in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: Chat().ask(taps[n % 2], f"password={secrets[n]}"), range(12)))
    for tap in taps:
        Chat().ask(tap, " ".join(secrets))
    first, second = (seen.blocks("text")[-1].text for seen in provider.seen[-2:])
    assert first == second and len(set(PLACEHOLDER.findall(first))) == 12


def test_a_vault_that_cannot_be_used_refuses_the_call(seamtap, provider):
    tap = seamtap.serve(provider.url, "--cloak")
    Chat().ask(tap, f"password={password()}")
    tap.stop()
    secret, key = password(), (seamtap.state / "key").read_bytes()
    provider.seen.clear()

    def refusal(**env):
        tap = seamtap.serve(provider.url, "--cloak", env=env)
        got = Chat().ask(tap, f"password={secret} for {EMAIL}")
        tap.stop()
        return got.error

    assert "the key cannot decrypt" in refusal(SEAMTAP_KEY="another")
    (seamtap.state / "key").unlink()
    assert "the key of the vault is missing" in refusal()
    (seamtap.state / "key").write_bytes(key)
    for path in seamtap.state.glob("vault.db*"):
        path.write_bytes(b"damaged " * 999)
    assert "The file is damaged" in refusal()
    assert not provider.seen and [call["outcome"] for call in seamtap.calls()][1:] == ["blocked"] * 3
    assert not any(value in at_rest(seamtap.state) for value in (secret, EMAIL))


def test_without_cloaking_the_record_is_masked_and_no_vault_is_made(seamtap, provider):
    tap, secret, token = seamtap.serve(provider.url), password(), vendor_token()
    for kind in AGENTS:
        agent = kind(system=f"Bare here, before it is given away: {secret}")
        provider.script = lambda seen: Say(f"It is {secret}", [shell(f"login {secret}")], piece=2)
        assert agent.ask(tap, f"DB_PASSWORD={secret}\n{token} {EMAIL}").text == f"It is {secret}"
    provider.script = lambda seen: web.json_response({"error": {"message": f"Bad text: {secret}"}}, status=400)
    Chat().ask(tap, "Again")
    tap.stop()
    stored = at_rest(seamtap.state)
    assert secret in sent(provider) and EMAIL in stored and secret not in stored and token[20:40] not in stored
    assert not (seamtap.state / "vault.db").exists()
    shown = seamtap.run("show", seamtap.calls()[1]["id"]).stdout
    assert "DB_PASSWORD=[redacted]" in shown and "login [redacted]" in shown


def test_what_the_provider_must_use_is_masked_in_the_record(seamtap, provider):
    tap, token, signature = seamtap.serve(provider.url, "--cloak"), password(30), password(30)
    anthropic, responses = Anthropic(), Responses()
    anthropic.extra = {"mcp_servers": [{"type": "url", "url": "https://mcp.test", "authorization_token": token}]}
    source = {"type": "url", "url": f"https://images.test/a.png?sig={signature}"}
    anthropic.ask(tap, [{"type": "image", "source": source}])
    responses.extra = {"tools": [{"type": "mcp", "server_url": "https://mcp.test", "authorization": token[::-1]}]}
    responses.ask(tap, "Hello")
    tap.stop()
    for value in (token, signature, token[::-1]):
        assert value in sent(provider) and value not in at_rest(seamtap.state)


def test_what_hooks_add_is_cloaked_and_the_harnesss_forms_are_masked(seamtap, provider):
    secret, added = password(), password()
    (seamtap.cwd / "hooks.py").write_text(
        f"def add(got):\n    got['body']['messages'][-1]['content'] += ' password={added}'\n    return got\n"
    )
    rule = {
        "name": "own",
        "onRequest": [{"python": "./hooks.py:add"}],
        "onStreamChunk": [{"replace": {"from": "Use", "to": "Try"}}],
    }
    tap = seamtap.serve(provider.url, "--cloak", config={"rules": [rule]})
    provider.script = lambda seen: Say(seen.blocks("text")[-1].text)
    got = Chat().ask(tap, f"Use {EMAIL} password={secret}")
    tap.stop()
    assert got.text == f"Try {EMAIL} password={secret} password={added}"
    assert not any(value in sent(provider) + at_rest(seamtap.state) for value in (secret, added, EMAIL))


def test_the_audit_trail_has_kinds_counts_and_places(seamtap, provider, monkeypatch):
    for audit in ("1", "0"):
        tap, agent = seamtap.serve(provider.url, "--cloak", env={"PI_CLOAKPIPE_AUDIT": audit}), Anthropic()
        read_through_a_tool(agent, tap, provider, f"A_SECRET={password()}\nB_SECRET={password()}\n{EMAIL}", Say)
        agent.ask(tap, "Thanks")
        tap.stop()
    monkeypatch.setenv("SEAMTAP_HOME", str(seamtap.state))
    with read_calls() as reader:
        trails = [reader.bodies(call).exchange.hidden for call in list(reader.calls(Filter()))]
    place = "messages[2] tool result"
    assert {(each.kind, each.count, each.place) for each in trails.pop(1)} == {
        ("secret", 2, place),
        ("email", 1, place),
    }
    assert trails == [[]] * 5


def test_tool_definitions_and_thinking_on_request(seamtap, provider):
    token, secret = vendor_token(), password()
    for is_on in (False, True):
        config = {"privacy": {"enabled": True, "terms": ["Falcon"], "toolDefinitions": is_on, "thinking": is_on}}
        tap, agent = seamtap.serve(provider.url, config=config), Chat(stream=False)
        agent.extra = {
            "tools": [{"type": "function", "function": {"name": "a", "description": f"{token} {EMAIL} Falcon"}}]
        }
        agent.history = [
            agent.user("Hi"),
            {"role": "assistant", "content": "Hi", "reasoning_content": f"password={secret}"},
        ]

        def think(seen):
            message = seen.json["messages"][-2]
            return web.json_response({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

        provider.script = think
        got = agent.ask(tap, "Go on")
        body = provider.seen[-1].plain.decode()
        assert [value in body for value in ("Falcon", token, EMAIL, secret)] == [False, False, not is_on, not is_on]
        assert json.loads(got.body)["choices"][0]["message"]["reasoning_content"] == f"password={secret}"


def test_kinds_patterns_and_allow_decide_and_widening_cloaks_history_again(seamtap, provider):
    agent, text = Chat(), f"{EMAIL} at 10.20.30.41 in /home/kimito/work on TCK-4471"

    def view(**privacy):
        tap = seamtap.serve(provider.url, "--cloak", config={"privacy": privacy})
        assert agent.ask(tap, text).status == 200
        views = (block.text for block in provider.seen[-1].blocks("text") if " at " in block.text)
        return [re.sub(r"_\d{12}", "", each) for each in views]

    usual = text.replace(EMAIL, "PII_EMAIL")
    assert view() == [usual]
    assert view(allow=[EMAIL]) == [usual, text]
    wide = "PII_EMAIL at PII_IP in /home/PII_USER/work on PII_TICKET"
    assert view(kinds=[*Privacy().kinds, "ip", "user"], patterns={"ticket": r"TCK-\d+"}) == [wide] * 3
    assert view() == [wide] * 3 + [usual.replace("TCK-4471", "PII_TICKET")]


def test_the_cloak_step_names_the_message_that_it_changed(seamtap, provider, monkeypatch):
    tap = seamtap.serve(provider.url, "--cloak")
    for sample in SAMPLES:
        sample.post(tap, text=EMAIL)
    tap.stop()
    monkeypatch.setenv("SEAMTAP_HOME", str(seamtap.state))
    with read_calls() as reader:
        stored = [reader.bodies(call) for call in list(reader.calls(Filter()))]
    named = [bytes(each.prompt.parts[place].raw) for each in stored for place in each.exchange.steps[0].parts]
    assert [b"PII_EMAIL" in part for part in named] == [True] * 4
