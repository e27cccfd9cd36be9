"""Rules whose `match` is written as people write it."""

from tests.agents import Anthropic


def claude_code():
    agent = Anthropic()
    agent.model, agent.headers = "claude-opus-4-5", {"user-agent": "claude-cli/2.1.0 (external, cli)"}
    return agent


def test_a_harness_matches_by_its_command(tap_with):
    tap = tap_with({"match": {"client": "claude"}, "onRequest": {"block": True}})
    assert [agent.ask(tap, "Hi.").status for agent in (claude_code(), Anthropic())] == [451, 200]


def test_check_says_which_rules_match_nothing_in_the_record(seamtap, tap_with):
    def advice(match):
        result = seamtap.run("check", seamtap.write_config({"rules": [{"match": match}]}))
        assert result.returncode == 0, result.stderr
        return next((line for line in result.stdout.splitlines() if "matches nothing" in line), None)

    assert "*opus*" in advice({"model": "opus"}) and not seamtap.state.exists()
    tap = tap_with()
    claude_code().ask(tap, "Hi.")
    tap.stop()
    assert advice({"client": "claude", "model": "*opus*"}) is None
    assert '"model": "*opus-4*"' in advice({"client": "claude", "model": "opus-4"})
    assert '"client": "claude-code"' in advice({"client": "Claude Code"})
    assert "anthropic" in advice({"protocol": "gemini"})
