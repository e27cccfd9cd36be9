"""One process serves several projects, and nothing of one acts on another's calls."""

import asyncio
import json
import os
import secrets
import sys

from seamtap.config.load import load_config
from seamtap.demo.provider import Say, ScriptedProvider
from seamtap.scope import Scope
from seamtap.server.app import Tap
from seamtap.server.listen import listen
from seamtap.server.mounts import Mount
from tests.agents import Chat
from tests.running import Endpoint

# It adds the variable WHO of its own environment to the request.
HOOK = "import json, os, sys; e = json.load(sys.stdin); e['body']['user'] = os.environ['WHO']; print(json.dumps(e))"


async def test_each_scope_has_its_own_config_environment_cloaking_and_name(seamtap, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAMTAP_HOME", str(seamtap.state))
    password = f"Xk7{secrets.token_hex(7)}Q"
    async with ScriptedProvider(lambda seen: Say("Hello.")) as own, ScriptedProvider(own.script) as other:

        def mount(name, cloak):
            (folder := tmp_path / name).mkdir()
            (folder / "hook.py").write_text(HOOK)
            operations = [{"injectSystem": f"For {name}."}, {"exec": f"{sys.executable} hook.py"}]
            config = {
                "rules": [{"onRequest": [*operations, {"setTarget": other.url}]}],
                "credentials": {other.url: {"env": "KEY"}},
            }
            (folder / "config.json").write_text(json.dumps(config))
            environ = seamtap.env | {"WHO": name, "KEY": f"key-of-{name}"}
            loaded = load_config(folder / "config.json", folder=folder, environ=environ)
            return Mount(Scope(loaded, environ, str(folder), cloak), own.url)

        sockets, tap = listen(0), Tap(mount("shop", cloak=True))
        await tap.start(sockets)
        tap.add("b", mount("blog", cloak=None))
        endpoint, shop, blog = Endpoint(sockets[0].getsockname()[1]), Chat(), Chat()
        blog.path = f"/~b{blog.path}"
        for text in ("hi", f"DB_PASSWORD={password}"):
            await asyncio.gather(*(asyncio.to_thread(agent.ask, endpoint, text) for agent in (shop, blog)))
        await tap.stop()

    last = {seen.json["user"]: seen for seen in other.seen}
    for name, foreign, is_cloaked in (("shop", "blog", True), ("blog", "shop", False)):
        body = last[name].body.decode()
        assert (f"For {name}." in body, foreign in body, password not in body) == (True, False, is_cloaked)
        assert last[name].headers["authorization"] == f"Bearer key-of-{name}"
    assert sorted(os.path.basename(call["project"]) for call in seamtap.calls(4)) == ["blog"] * 2 + ["shop"] * 2
