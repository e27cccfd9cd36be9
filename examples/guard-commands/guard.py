"""Stops a few destructive commands before the harness runs them. It catches slips, and is no sandbox."""

import re
from collections.abc import Iterator

from seamtap import Block
from seamtap.envelopes import ToolCall, ToolCallEnvelope

DESTRUCTIVE = {
    "deletes a home or root folder": r"""\brm\s+(-\S+\s+)+["']?(/|~/?|\$HOME/?)["']?\*?(\s|;|$)""",
    "overwrites a remote's history": r"\bgit\s+push\b[^;&|\n]*\s(--force|-f)(\s|;|$)",
    "discards uncommitted work": r"\bgit\s+(reset\s+--hard|clean\s+-\w*f)",
    "drops a database": r"(?i)\bdrop\s+(database|table)\b",
}
JAVASCRIPT_STRING = r"""(["'`])((?:\\.|(?!\1)[^\\])*)\1"""


def guard(envelope: ToolCallEnvelope) -> None:
    for call in envelope["calls"]:
        for command in commands_in(call):
            for harm, pattern in DESTRUCTIVE.items():
                if re.search(pattern, command):
                    raise Block(f"`{command}` {harm}. Ask the user to run it.")


def commands_in(call: ToolCall) -> Iterator[str]:
    given = call["input"]
    if isinstance(given, dict):
        command = given.get("command") or given.get("cmd") or ""
        yield " ".join(command) if isinstance(command, list) else str(command)
    elif call["name"] == "exec" and "exec_command" in given:
        # Codex sends JavaScript: await tools.exec_command({cmd: "ls"}). Any string in it may be the command.
        for _, literal in re.findall(JAVASCRIPT_STRING, given, re.DOTALL):
            yield re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], literal)
