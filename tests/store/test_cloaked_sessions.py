"""The list by which a launch knows that it may resume a cloaked conversation."""

import secrets

import pytest

from seamtap.demo.provider import Say, ScriptedProvider
from tests.running import Seamtap

SESSION = "aaaaaaaa-1111-2222-3333-444444444444"


@pytest.mark.parametrize("left", [None, b"", b'["claude-code", nu', b"\0" * 40])
def test_a_lost_list_is_made_again_from_the_record(tmp_path, left):
    with Seamtap(tmp_path) as user, ScriptedProvider(lambda _: Say("Done.")).in_thread() as provider:
        serving = user.serve(provider.url, "--cloak")
        messages = [{"role": "user", "content": f"Use ghp_{secrets.token_hex(18)}"}]
        headers = {"user-agent": "claude-cli/2", "x-claude-code-session-id": SESSION}
        serving.post("/v1/messages", {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": messages}, headers)
        serving.stop()
        path = user.state / "cloaked-sessions.jsonl"
        path.unlink() if left is None else path.write_bytes(left)

        missing = tmp_path / "claude"  # so that nothing can start
        refused = user.run("run", missing, "-p", "Hello", "--resume", SESSION, env={"CLAUDE_CODE_USE_BEDROCK": "1"})
        assert refused.returncode == 1 and "nothing was started" in refused.stderr
