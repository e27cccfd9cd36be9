"""Makes tests/upgrade/version1 again, with the first release: `python -m tests.upgrade.make_version1`."""

import io
import json
import shutil
import sqlite3
import subprocess
import tarfile
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.agents import AGENTS
from tests.running import Seamtap
from tests.upgrade.story import ENV, FIXTURE, HOOKS, RULES, Provider, filled, marked

COMMIT = "49782ba"
KINDS = {"plain": ([], []), "cloaked": (["--cloak"], []), "ruled": ([], RULES), "both": (["--cloak"], RULES)}


def main():
    with TemporaryDirectory() as name, Seamtap(Path(name)) as seamtap, Provider().in_thread() as provider:
        git = ["git", "-C", Path(__file__).parents[2], "archive", COMMIT, "src"]
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(git))) as archive:
            archive.extractall(name)
        seamtap.env |= ENV | {"PYTHONPATH": f"{name}/src"}
        (seamtap.cwd / "hooks.py").write_text(HOOKS)
        seamtap.run("cloak", "add", input=filled("@ADDED@")).check_returncode()
        conversations = [each for kind in KINDS for each in _converse(seamtap, provider, kind)]
        calls = seamtap.calls()
        facts = {
            "made": time.time(),
            "conversations": conversations,
            "calls": calls,
            "requests": {call["id"]: seamtap.run("show", call["id"], "--request").stdout for call in calls},
            "summary": json.loads(seamtap.run("summary", "--json").stdout),
        }
        shutil.rmtree(FIXTURE, ignore_errors=True)
        FIXTURE.mkdir()
        (FIXTURE / "facts.json").write_text(marked(json.dumps(facts, indent=1)) + "\n")
        for file in ("calls.db", "pins.db", "vault.db", "pins.changed"):
            if file.endswith(".db"):
                with closing(sqlite3.connect(seamtap.state / file)) as db:
                    assert db.execute("PRAGMA user_version").fetchone() == (1,)
                    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            shutil.copyfile(seamtap.state / file, FIXTURE / file)


def _converse(seamtap, provider, kind):
    flags, rules = KINDS[kind]
    tap = seamtap.serve(provider.url, *flags, config={"rules": rules})
    output = "DB_PASSWORD=@PASSWORD@\nnoise noise by @EMAIL@ in @ADDED@" if flags else "noise noise DEBUG=1"
    for make in AGENTS:
        agent = make()
        agent.headers = {"x-claude-code-session-id": f"{kind}-{agent.name}"}
        agent.answer(tap, agent.ask(tap, f"Read the {kind} settings in {agent.name}."), filled(output))
        if flags:
            agent.answer(tap, agent.ask(tap, "Log in."), "Welcome.")
        sent = provider.seen[-1].body.decode()
        assert ("PII_" in sent, "noise" not in sent) == (bool(flags), bool(rules))
        yield {"kind": kind, "format": agent.name, "history": agent.history, "sent": sent}
    tap.stop()


if __name__ == "__main__":
    main()
