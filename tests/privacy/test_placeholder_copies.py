"""Placeholders that a model escapes, miscopies, or only seems to have written."""

import asyncio
import json
import re
from urllib.parse import unquote, urlsplit

import pytest

from seamtap.config.load import LoadedConfig
from seamtap.config.schema import Config
from seamtap.demo.harness import tapped
from seamtap.demo.provider import Say
from seamtap.privacy import placeholders
from seamtap.privacy import request as layer
from seamtap.scope import Scope
from seamtap.server.mounts import Mount
from tests.agents import Chat, assert_append_only
from tests.running import Endpoint

from .planted import PLACEHOLDER, last_result, letters, password, read_through_a_tool, sent, shell


def test_the_model_can_escape_a_value_for_a_url_and_for_sed(tap, upstream, agent):
    secret = f"{password(6)}/x9+{letters(7)}8"

    def escape(view):
        value = view.partition("=")[2]
        in_url, in_sed = value.replace("/", "%2F").replace("+", "%2B"), value.replace("/", "\\/")
        return Say(calls=[shell(f"postgres://app:{in_url}@db/shop"), shell(f"sed s/OLD/{in_sed}/")])

    got = read_through_a_tool(agent, tap, upstream, f"DB_PASSWORD={secret}", escape)
    url, sed = (call["input"]["command"] for call in got.calls)
    assert (urlsplit(url).hostname, unquote(urlsplit(url).password)) == ("db", secret)
    assert re.split(r"(?<!\\)/", sed)[2].replace("\\", "") == secret
    upstream.script = lambda seen: Say("Hello.")
    agent.answer(tap, got, url, f"{sed} on x9 servers")
    assert secret[:6] not in sent(upstream) and secret[-8:] not in sent(upstream)
    assert "on x9 servers" in last_result(upstream.seen[-1]), "a short piece does not spread"


@pytest.mark.parametrize(
    "garble",
    [lambda name: name + name[-1], lambda name: name.lower() + "0", lambda name: name.replace("SECRET", "key")],
)
def test_a_digit_too_many_or_another_label_makes_no_value(tap, upstream, agent, garble):
    secret = password()

    def say(view):
        written = garble(PLACEHOLDER.search(view)[0])
        return Say(written, [shell(written)], piece=1)

    got = read_through_a_tool(agent, tap, upstream, f"password={secret}", say)
    assert not got.calls and "was dropped" in got.text and secret not in got.text


def test_a_digit_that_follows_the_value_in_the_file_comes_back(tap, upstream, agent):
    secret = password()
    file = f"password={secret}\n{secret}42"
    got = read_through_a_tool(agent, tap, upstream, file, lambda view: Say(view, [shell(view)], piece=1))
    assert (got.text, got.calls[0]["input"]["command"]) == (file, file)


@pytest.mark.parametrize(
    "name", ["pii_export_20270104171400.csv", "pii_export_202701041714.csv", "pii_email_1799088669", "PII_V_20270104"]
)
def test_a_name_of_the_models_own_is_no_placeholder(tap, upstream, agent, name):
    got = read_through_a_tool(agent, tap, upstream, f"password={password()}", lambda _: Say(calls=[shell(name)]))
    assert got.calls[0]["input"]["command"] == name


def test_a_file_name_with_a_time_reaches_the_model(tap, upstream):
    read_through_a_tool(Chat(), tap, upstream, "pii_export_20270104171400.csv", Say)
    assert last_result(upstream.seen[-1]) == "pii_export_20270104171400.csv"


def test_escapes_beyond_ascii_are_hidden_and_come_back(tap, upstream, agent):
    file = json.dumps({"password": "тайный7пароль"})
    got = read_through_a_tool(agent, tap, upstream, file, lambda view: Say(calls=[shell(view)]))
    assert "u04" not in last_result(upstream.seen[-1]) and got.calls[0]["input"]["command"] == file


async def test_a_conversation_with_whole_placeholders_keeps_them(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAMTAP_HOME", str(tmp_path))
    secret, agent = f"{password(6)}/x9+{letters(7)}8", Chat()
    async with tapped(Mount(Scope(LoadedConfig(Config()), cloak=True), provider.url)) as url:
        tap = Endpoint(urlsplit(url).port)
        with monkeypatch.context() as first_release:
            first_release.setattr(layer, "NOTE", "Copy placeholders exactly.")
            first_release.setattr(placeholders, "_SECRET_PIECE", placeholders._LINE_OF_KEY)
            await asyncio.to_thread(agent.ask, tap, f"password={secret}")
        await asyncio.to_thread(agent.ask, tap, f"Again, password={secret}")
    first, second = (PLACEHOLDER.findall(seen.blocks("text")[-1].text) for seen in provider.seen)
    assert first == second and len(first) == 1
    assert_append_only(provider.seen)
