"""A minute of fuzzing for each parser. Keep what it finds in tests/wire/test_fuzz_findings.py."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from seamtap.wire import jsonio
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.model import ToolCall, Usage
from tests.agents import Anthropic, Chat, Gemini, Responses
from tests.running import SHARED

SECONDS = 60
AGENTS = (Anthropic, Chat, Responses, Gemini, Gemini)  # in the order of FORMATS


def seeds(target):
    if target == "restorer":
        yield b"\x00a PII_SECRET_204719385560, pii\\_secret\\_204719385560PII_SECRET_2047 PII_"
        return
    for choice, (format, kind) in enumerate(zip(FORMATS.values(), AGENTS, strict=True)):
        reply = format.compose("m", "ab ab", [ToolCall("shell", {"command": "ls"})], Usage(1, 1))
        if target == "requests":
            agent, got = kind(), SimpleNamespace()
            said = agent.take(reply.get("response", reply), got)
            agent.history = [agent.user("Hi."), *said, *agent.results([(got.calls[0], "output")])]
            yield bytes([choice]) + jsonio.dumps({"request": agent.request()} if format.wrapper else agent.request())
        else:
            yield bytes([choice + 15]) + b"".join(event.raw for event in format.stream(reply, 3))
            real = (path for path in (SHARED / "traffic" / format.name).glob("*.sse") if path.stat().st_size < 8000)
            yield from (bytes([choice + 15]) + path.read_bytes() for path in real)


@pytest.mark.parametrize("target", ["sse", "replies", "requests", "restorer"])
def test_a_parser_takes_anything(target, tmp_path):
    for number, seed in enumerate(seeds(target)):
        (tmp_path / str(number)).write_bytes(seed)
    flags = [
        f"-max_total_time={SECONDS}",
        "-max_len=8192",
        "-timeout=5",
        f"-artifact_prefix={tmp_path}/",
        str(tmp_path),
    ]
    command = [sys.executable, "-m", "benchmarks.endurance.fuzz", target, *flags]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-500:]
    print(result.stderr.splitlines()[-1])
