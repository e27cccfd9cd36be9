"""CloakPipe as a detector, against a stand-in whose /detect has the shape of the real one's."""

import re
import socket

import pytest
from aiohttp import web

from seamtap.demo.provider import Say
from tests.agents import Chat

from .planted import PLACEHOLDER, at_rest, password, sent

ENTITIES = {"Zoë Okafor": "Person", "MRN-88231": 'Custom("Mrn")', "14 May": "Date"}


def detect(seen):
    if seen.path != "/v1/detect":
        return web.Response(status=404)
    found = [each for each in ENTITIES.items() if each[0] in seen.json["text"]]
    entities = [{"original": value, "category": kind, "confidence": 0.9, "source": "Ner"} for value, kind in found]
    return web.json_response({"entities": entities})


@pytest.fixture
def down():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}/v1"


def test_its_variable_turns_cloaking_on_and_names_are_hidden(seamtap, provider, providers):
    server, text = providers(detect), f"日本語 Zoë Okafor, MRN-88231, seen 14 May; password={password()}"
    env = {"CLOAKPIPE_BASE_URL": f"{server.url}/v1/"}
    tap, agent = seamtap.serve(provider.url, env=env), Chat()
    provider.script = lambda seen: Say(seen.blocks("text")[-1].text, piece=3)
    assert agent.ask(tap, text).text == text
    names = PLACEHOLDER.findall(provider.seen[0].blocks("text")[-1].text)
    assert [name.split("_")[1] for name in names] == ["PERSON", "MRN", "DATE", "SECRET"]
    provider.script = lambda seen: Say("Hello.")
    agent.ask(tap, "Thanks")
    assert "Okafor" not in server.seen[-1].json["text"], "history is not looked at twice"
    agent.ask(tap, "x " * 1_200_000 + "Zoë Okafor")
    assert max(len(seen.body) for seen in server.seen) < 2**21

    for answer in (web.Response(status=500, text="Okafor"), web.json_response({"ok": True})):
        server.script = lambda seen, answer=answer: answer
        assert "CloakPipe at" in Chat().ask(tap, "Zoë Okafor").error
    tap.stop()
    assert len(provider.seen) == 3 and "Okafor" not in sent(provider) + at_rest(seamtap.state)
    server.script = detect
    assert f"reachable at {server.url}" in seamtap.run("cloak", "status", env=env).stdout


def test_while_it_is_down_calls_are_refused_unless_strict_is_off(seamtap, provider, down):
    config, secret = {"privacy": {"cloakpipe": down}}, password()
    got = Chat().ask(seamtap.serve(provider.url, config=config), f"password={secret}")
    assert got.status == 400 and "cannot be reached" in got.error and not provider.seen

    tap = seamtap.serve(provider.url, config=config, env={"PI_CLOAKPIPE_STRICT": "0"})
    assert Chat().ask(tap, f"password={secret}").status == 200 and secret not in sent(provider)
    tap.stop()
    assert "only seamtap's own detectors ran" in at_rest(seamtap.state)

    env = {"CLOAKPIPE_BASE_URL": f"{down}?key={secret}"}
    status, verify = (seamtap.run("cloak", action, env=env) for action in ("status", "verify"))
    assert "unreachable, so calls are refused" in status.stdout and secret not in status.stdout + verify.stdout
    assert verify.returncode == 1 and verify.stdout.startswith("FAILED")


def test_a_server_in_proxy_mode_gets_no_real_text(seamtap, provider, providers):
    server = providers(lambda seen: web.json_response({"error": {"message": "Invalid URL"}}, status=404))
    got = Chat().ask(seamtap.serve(provider.url, config={"privacy": {"cloakpipe": f"{server.url}/v1"}}), "Zoë Okafor")
    assert 'mode = "server"' in got.error and "Start it" not in got.error
    assert [seen.json for seen in server.seen] == [{"text": "Hello."}] and not provider.seen


def test_a_name_is_found_anywhere_though_the_detector_reads_only_512_tokens(seamtap, provider, providers):
    def short_sighted(seen):
        start = re.match(r"(?:\s*(?:[a-z]{1,3}|\S)){0,450}", seen.json["text"])[0]  # its labels take the rest
        return web.json_response({"entities": [{"original": name} for name in re.findall(r"Zoë Oka\w+r\b", start)]})

    tap = seamtap.serve(provider.url, config={"privacy": {"cloakpipe": providers(short_sighted).url}})
    Chat().ask(tap, " ".join(f"{filler * n} Zoë Oka{n}for" for n in range(1, 90) for filler in ("日本", "word ", "1,")))
    assert "Zoë" not in sent(provider)
