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
QUOTED = r"""(["'`])((?:\\.|(?!\1)[^\\])*)\1?"""  # the last one may be cut off


def guard(envelope: ToolCallEnvelope) -> None:
    for call in envelope["calls"]:
        for command in commands_in(call):
            for harm, pattern in DESTRUCTIVE.items():
                if re.search(pattern, command):
                    raise Block(f"`{command}` {harm}. Ask the user to run it.")


def commands_in(call: ToolCall) -> Iterator[str]:
    given = call["input"]
    if isinstance(given, dict) and (command := given.get("command") or given.get("cmd")):
        yield " ".join(command) if isinstance(command, list) else str(command)
    text = str(given.get("code", "") if isinstance(given, dict) else given)
    # Codex and pi send JavaScript, as in `await tools.exec_command({cmd: "ls"})`, and broken JSON comes as text too.
    if re.search(r"""tools\.(exec_command|bash)\b|\A\s*\{.*"(command|cmd)["']""", text, re.DOTALL):
        for _, literal in re.findall(QUOTED, text, re.DOTALL):  # any of them may be the command
            yield re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], literal)
    elif call["name"].lower() in ("bash", "shell"):
        yield text
