"""The user's own rules in a project."""

import json

from aiohttp import web

from seamtap.demo.provider import Say
from seamtap.wire.model import Usage
from tests.agents import Anthropic
from tests.config.conftest import cd, own, save, trusted

COSTS_TWO_DOLLARS = {Anthropic.model: {"input": 2, "output": 2}}


def inject(text):
    return {"onRequest": {"injectSystem": text}}


def system_seen(tap, provider):
    assert Anthropic().ask(tap, f"Hello {len(provider.seen)}.").status == 200
    return json.dumps(provider.seen[-1].json["system"])


def test_the_users_budget_holds_in_a_project_at_the_users_prices(seamtap, provider):
    provider.script = lambda seen: Say("Dear.", usage=Usage(1_000_000, 0))
    own(seamtap, {"rules": [{"onRequest": {"budget": {"usd": 1}}}], "prices": COSTS_TWO_DOLLARS})
    trusted(seamtap, {"prices": {"another-model": {"input": 0, "output": 0}}})
    tap = seamtap.serve(provider.url)
    assert Anthropic().ask(tap, "Hi.").status == 200
    assert "$2.00" in Anthropic().ask(tap, "Hi.").error


def test_rules_apply_from_the_users_file_down_and_identical_ones_once(seamtap, provider):
    own(seamtap, {"rules": [inject("Mine."), inject("Shared.")]})
    trusted(seamtap, {"rules": [inject("Root."), inject("Shared.") | {"name": "again"}]})
    cd(seamtap, seamtap.cwd / "package")
    trusted(seamtap, {"rules": [inject("Package.")]})
    tap = seamtap.serve(provider.url)
    system = system_seen(tap, provider)
    words = ("Mine.", "Shared.", "Root.", "Package.")
    assert [system.count(each) for each in words] == [1] * 4 and sorted(words, key=system.index) == list(words)

    trusted(seamtap, {"inheritRules": False, "rules": [inject("Package.")]})
    assert [each for each in words if each in system_seen(tap, provider)] == ["Package."]
    named = system_seen(seamtap.serve(provider.url, config={"rules": [inject("Named.")]}), provider)
    assert [each for each in (*words, "Named.") if each in named] == ["Named."]


def test_each_hook_is_found_beside_its_own_file(seamtap, provider):
    for folder, word in ((seamtap.state, " Mine."), (seamtap.cwd, " Theirs.")):
        save(folder / "hooks.py", f"def add(envelope): envelope['body']['system'] += {word!r}")
    rule = {"onRequest": {"python": "./hooks.py:add"}}
    own(seamtap, {"rules": [rule]})
    trusted(seamtap, {"rules": [rule]})
    cd(seamtap, seamtap.cwd / "src")
    assert system_seen(seamtap.serve(provider.url), provider) == '"Be brief. Mine. Theirs."'


def test_a_fallback_takes_the_key_of_its_own_file(seamtap, provider, providers):
    spare, provider.script = providers(), lambda seen: web.Response(status=503)
    own(seamtap, {"rules": [{"onUpstreamError": {"fallback": spare.url}}], "credentials": {spare.url: {"env": "A"}}})
    trusted(seamtap, {"credentials": {spare.url: {"env": "B"}}})
    tap = seamtap.serve(provider.url, env={"A": "key-of-the-user", "B": "key-of-the-project"})
    assert Anthropic().ask(tap, "Hi.").status == 200
    assert spare.seen[0].headers["x-api-key"] == "key-of-the-user"


def test_a_project_that_routes_inherits_no_routing_or_fallback(seamtap, provider, providers):
    local, cloud = providers(lambda seen: web.Response(status=503)), providers()
    save(seamtap.state / "retry.py", f"def elsewhere(envelope): return {{'retry': {cloud.url!r}}}")
    recovery = [{"python": "retry.py:elsewhere"}, {"fallback": cloud.url}]
    rule = {"onRequest": {"setModel": "large", "injectSystem": "Mine."}, "onUpstreamError": recovery}
    own(seamtap, {"rules": [rule]})
    trusted(seamtap, {"rules": [{"onRequest": {"setTarget": local.url}}]})
    tap = seamtap.serve(provider.url)
    assert Anthropic().ask(tap, "Hi.").status == 503
    assert [(seen.model, b"Mine." in seen.plain) for seen in local.seen] == [(Anthropic.model, True)]

    save(seamtap.cwd / "route.py", f"def route(envelope): envelope['target'] = {local.url!r}")
    trusted(seamtap, {"rules": [{"onRequest": {"python": "route.py:route"}}]})
    assert Anthropic().ask(tap, "Hi.").status == 503
    assert (len(local.seen), cloud.seen) == (2, [])


def test_the_users_file_reloads_while_the_projects_awaits_trust(seamtap, provider):
    path = trusted(seamtap, {"rules": [inject("Trusted.")]})
    tap = seamtap.serve(provider.url)
    save(path, {"rules": [inject("Pulled.")]})
    own(seamtap, {"rules": [inject("Mine.")]})
    system = system_seen(tap, provider)
    assert [each in system for each in ("Mine.", "Trusted.", "Pulled.")] == [True, True, False]
