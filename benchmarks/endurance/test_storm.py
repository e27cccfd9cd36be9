"""10,000 calls with hooks and cloaking on, between a provider and harnesses that both misbehave."""

import asyncio
import http.client
import json
import random
import secrets
import signal
import socket
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import psutil
import pytest
from aiohttp import web

from seamtap.demo.provider import Say, Usage
from tests.agents import AGENTS
from tests.rules.conftest import python, shell, write_hooks
from tests.running import eventually

ROUNDS, CLIENTS, CALLS_EACH = 10, 8, 125
MARK = "Zq7"  # in every planted secret
HOOKS = """
    import random
    def moody(envelope):
        mood = random.random()
        if mood < 0.0005: time.sleep(30)
        if mood < 0.001: os._exit(1)
        if mood < 0.02: raise ValueError(json.dumps(envelope)[-300:])
        if mood < 0.03: raise seamtap.Block("No.")
        for result in envelope.get("results", []): result["content"] += " (seen)"
        for call in envelope.get("calls", []): call["input"]["command"] += " # seen"
"""
RULES = [
    dict.fromkeys(("onToolResult", "onToolCall", "onComplete"), python("moody", timeoutMs=1500)),
    {"match": {"protocol": "gemini"}, "onResponse": python("moody", timeoutMs=1500)},
    {"match": {"client": "rare"}, "onRequest": {"exec": "cat"}},
    {"onError": {"retry": 1, "backoffMs": 5}, "onUpstreamError": {"retryOn": [529], "max": 1, "backoffMs": 5}},
]
# The command itself, which also says on a signal how many tasks it has.
COUNTING_TASKS = """
import asyncio, gc, signal
def tell(*_):
    print("tasks", sum(type(each) is asyncio.Task and not each.done() for each in gc.get_objects()), flush=True)
signal.signal(signal.SIGUSR1, tell)
from seamtap.cli.main import main
main()
"""


class Storm:
    def __init__(self, provider):
        self._provider, self._chance = provider, random.Random(1)
        self.reached, self.leaks = set(), 0

    async def __call__(self, seen):
        self._provider.seen.clear()
        self.reached.add(seen.headers["x-claude-code-agent-id"])
        self.leaks += f"{MARK}x".encode() in seen.plain
        mood, results = self._chance.random(), seen.blocks("tool_result")
        text = f"I read {results[-1].text[:60]}" if results else "Looking."
        say = Say(text, [shell(f"echo {text[-30:]}")], pause=0.002 * (mood > 0.9))
        if mood < 0.03:
            return web.json_response({"error": {"message": "Overloaded"}}, status=529)
        if mood < 0.05:
            await asyncio.sleep(0.3)
        elif mood < 0.07:
            seen.connection.transport.abort()
            return web.Response()
        elif mood < 0.14:
            format = seen.endpoint.format
            whole = b"".join(each.raw for each in format.stream(format.compose("m", text, say.calls, Usage(1, 1)), 9))
            headers = {"content-type": "text/event-stream"} | ({"content-encoding": "gzip"} if mood < 0.08 else {})
            response = web.StreamResponse(headers=headers)
            await response.prepare(seen.connection)
            await response.write(whole[: self._chance.randrange(len(whole))])
            await response.write(self._chance.choice([b"", self._chance.randbytes(200), b"\n\ndata: [[1]]\n\n"]))
            if mood > 0.11:
                seen.connection.transport.close()
            return response
        return say


def hang_up(tap, agent, chance):
    """While it sends, while it waits, or while it reads."""
    body = json.dumps(agent.request()).encode()
    headers = "".join(f"{name}: {value}\r\n" for name, value in agent.headers.items())
    request = (
        f"POST {agent.path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n{headers}\r\n".encode() + body
    )
    with socket.create_connection(("127.0.0.1", tap.port), timeout=60) as line:
        phase = chance.randrange(3)
        line.sendall(request[: chance.randrange(len(request))] if phase == 0 else request)
        line.recv(1) if phase == 2 else time.sleep(chance.random() * 0.03)


def work(tap, chance, numbers, answered):
    agent = None
    for _ in range(CALLS_EACH):
        if agent is None or len(agent.history) > 40:
            agent = chance.choice(AGENTS)(stream=chance.random() < 0.8)
            agent.headers = {"user-agent": chance.choice(["usual"] * 30 + ["rare"]), "session-id": secrets.token_hex(8)}
            agent.history.append(agent.user(f"Task {chance.random()}"))
        number = agent.headers["x-claude-code-agent-id"] = str(next(numbers))
        if chance.random() < 0.1:
            hang_up(tap, agent, chance)
            continue
        answered.add(number)
        try:
            got = agent.send(tap)
        except (OSError, http.client.HTTPException, AssertionError, ValueError, LookupError, TypeError, AttributeError):
            continue  # rubbish or a cut, which a harness answers by trying again
        if not got.error:
            secret = (
                f"{MARK}x{secrets.token_hex(6)}" if chance.random() < 0.1 else f"{MARK}x{chance.randrange(50):02}fe91bc"
            )
            output = f"DB_PASSWORD={secret}\n{secrets.token_hex(300)}"
            agent.history += (
                agent.results([(call, output) for call in got.calls]) if got.calls else [agent.user(output)]
            )


def vital_signs(tap):
    time.sleep(3)
    process, before = psutil.Process(tap.process.pid), tap.output.count("tasks ")
    process.send_signal(signal.SIGUSR1)
    eventually(lambda: tap.output.count("tasks ") > before)
    tasks = int(tap.output.rpartition("tasks ")[2].split()[0])
    children = len(process.children(recursive=True))
    return {"MB": process.memory_info().rss // 10**6, "files": process.num_fds(), "tasks": tasks, "children": children}


@pytest.mark.timeout(900)
def test_every_call_is_recorded_once_nothing_leaks_and_nothing_grows(seamtap, provider):
    storm = provider.script = Storm(provider)
    write_hooks(seamtap, HOOKS)
    usual, seamtap.command = seamtap.command, [sys.executable, "-c", COUNTING_TASKS]
    tap = seamtap.serve(provider.url, "--cloak", config={"rules": RULES, "logDir": str(seamtap.state / "logs")})
    seamtap.command, numbers, answered, signs = usual, count(), set(), []
    for round_ in range(ROUNDS):
        with ThreadPoolExecutor(CLIENTS) as clients:
            chances = (random.Random(f"{round_} {client}") for client in range(CLIENTS))
            list(clients.map(lambda chance: work(tap, chance, numbers, answered), chances))
        signs.append(vital_signs(tap))
        print(signs[-1])
    assert tap.stop() == 0

    calls = seamtap.calls()
    print(Counter(call["outcome"] for call in calls))
    times = Counter(call["agent"] for call in calls)
    assert (max(times.values()), (answered | storm.reached) - times.keys()) == (1, set())
    assert storm.leaks == 0
    stored = seamtap.run("export", "--format", "har").stdout.encode()
    assert b"PII_SECRET" in stored
    for data in (stored, *(path.read_bytes() for path in seamtap.state.rglob("*") if path.is_file())):
        assert f"{MARK}x".encode() not in data
    assert not [
        line for line in tap.output.splitlines() if "report this" in line or "Traceback" in line or f"{MARK}x" in line
    ]
    early, late = ({name: max(each[name] for each in half) for name in signs[0]} for half in (signs[:5], signs[5:]))
    assert late["MB"] <= early["MB"] * 1.1
    assert all(late[name] <= early[name] + CLIENTS for name in ("files", "tasks"))
    assert late["children"] <= 1
