"""Real harnesses under cloaking: a secret stays out of what is published, and learnt words out of the protocol."""

import json
import re
import subprocess

from seamtap.demo.provider import ToolCall
from tests.privacy.planted import PLACEHOLDER, password, sent

from .rig import SEAMTAP
from .test_privacy import CLOAK, with_the_password


def test_a_secret_is_written_to_a_private_file_and_not_to_an_example(harness):
    rig, secret = harness.rig, f"{password(6)}/x9+{password(8)}"
    (rig.project / ".env").write_text(f"DB_PASSWORD={secret}\n")

    def write(file):
        async def step(seen):
            name = PLACEHOLDER.pattern
            shown = re.search(rf"{name}/{name}\+{name}", seen.blocks("tool_result")[0].text)[0]
            return harness.shell(f"echo 'DB_PASSWORD={shown}' | tee {file}")

        return step

    rig.agent.will(harness.shell("cat .env"), write(".env.local"), write(".env.example"))
    done = harness.ask("Copy the settings", flags=CLOAK)
    assert (rig.project / ".env.local").read_text() == f"DB_PASSWORD={secret}\n"
    assert not (rig.project / ".env.example").exists() and "privacy.restoreIn" in done.stdout
    assert secret[:6] not in sent(rig.provider) and secret[-8:] not in sent(rig.provider)
    assert ".env.local" in done.stderr.rpartition("seamtap: this run")[2]


def test_a_harnesss_own_settings_and_tool_names_survive_being_added_as_secrets(harness):
    rig = harness.rig

    def protocol(seen):
        tools = [block.name for block in seen.blocks("tool")]
        names = ("thinking", "output_config", "reasoning", "tool_choice", "include", "generationConfig")
        return tools, [seen.json.get(name) for name in names], seen.path, seen.headers["user-agent"]

    harness.ask()
    before = protocol(rig.agent.turns[-1])
    words = set(re.findall(r"(?<![\w/])[A-Za-z][a-z_]{3,20}(?![\w/])", json.dumps(before)))
    subprocess.run([*SEAMTAP, "cloak", "add"], input="\n".join(words), text=True, env=rig.env, check=True)
    harness.ask(flags=CLOAK)
    assert protocol(rig.agent.turns[-1]) == before


def test_codex_keeps_the_placeholder_in_a_web_search_that_a_script_makes(codex):
    rig, secret = codex.rig, password()
    (rig.project / ".env").write_text(f"DB_PASSWORD={secret}\n")
    search = "text(await tools.web__run({search_query: [{q: '%s'}]}))"
    rig.agent.will(codex.shell("cat .env"), with_the_password(lambda name: ToolCall("exec", search % name)))
    codex.ask("Look it up", flags=CLOAK)
    (query,) = (seen.plain.decode() for seen in rig.provider.seen if "search" in seen.path)
    assert PLACEHOLDER.search(query) and secret not in sent(rig.provider)
