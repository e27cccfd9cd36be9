"""A password stays hidden when a real harness reads a file that was saved as UTF-16."""

import re

from tests.privacy.planted import PLACEHOLDER, at_rest, password


def test_a_utf16_env_file(harness):
    rig, secret, bare = harness.rig, password(), password()
    (rig.project / ".env").write_text(f"PORT=80\r\nDB_PASSWORD={secret}\r\nOTHER={bare}\r\n", encoding="utf-16")
    rig.seamtap("cloak", "add", rig.write("mine.env", f"OTHER={bare}"))
    rig.agent.will(harness.shell("cat .env"))
    harness.ask("Read .env", flags=["--cloak"])
    result = rig.agent.turns[-1].blocks("tool_result")[-1].text
    assert len(PLACEHOLDER.findall(result)) == (0 if harness.name == "gemini" else 2), "Gemini CLI takes it for binary"
    for text in (result, at_rest(rig.home / ".seamtap")):
        narrow = re.sub(r"\\+u0000|[\0 ]", "", text)
        assert secret[:8] not in narrow and bare[:8] not in narrow
