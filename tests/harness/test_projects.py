"""A project's config, with a real harness that starts in a subfolder."""

import json

from tests.privacy.planted import password, sent


def test_a_subfolder_has_the_cloaking_and_the_guard_of_its_project(rig, claude):
    root, value = rig.project, password()
    (root / "guard.py").write_text("def guard(envelope): envelope['calls'][0]['no such key']")
    guard = {"match": {"client": "claude"}, "onToolCall": {"python": "./guard.py:guard", "onFailure": "block"}}
    (root / "seamtap.json").write_text(json.dumps({"privacy": {"enabled": True}, "rules": [guard]}))
    rig.seamtap("trust")
    rig.project = root / "src"
    rig.project.mkdir()
    rig.agent.will(claude.shell("touch ran"))
    result = claude.ask(f"Log in with DB_PASSWORD={value}")
    assert "KeyError" in result.stdout and not (rig.project / "ran").exists()
    assert value not in sent(rig.provider)
    assert {call["project"] for call in rig.log()} == {str(root)}
