"""Made-up secrets, and ways to look for them."""

import json
import random
import re
import sqlite3
import string
from contextlib import closing

from seamtap.demo.provider import Say, ToolCall
from seamtap.store.packing import decompress

PLACEHOLDER = re.compile(r"PII_[A-Z_]+_\d{12}")
_random = random.Random(4)


def letters(count, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=count))


def password(length=14):
    return "q7Z" + letters(length - 3)


def vendor_token():
    return f"{'sk'}-ant-api03-{letters(93)}AA"


def private_key():
    lines = ["MIIEowIBAAKCAQEA" + letters(48), *(letters(64) for _ in range(8))]
    edge = "-----{} RSA PRIVATE KEY-----"
    return "\n".join([edge.format("BEGIN"), *lines, edge.format("END")]), lines


def shell(command):
    return ToolCall("shell", {"command": command})


def last_result(seen):
    text = seen.blocks("tool_result")[-1].text
    return json.loads(text)["output"] if text.startswith('{"output"') else text


def read_through_a_tool(agent, tap, provider, content, then):
    """The model reads `content`, and says what `then` makes of its view of it."""
    provider.script = lambda seen: Say(calls=[shell("cat file")])
    got = agent.ask(tap, f"Read file {letters(8, string.ascii_lowercase)}.")
    provider.script = lambda seen: then(last_result(seen))
    return agent.answer(tap, got, content)


def sent(provider):
    return "\n".join(f"{seen.path} {seen.headers} {seen.plain.decode()}" for seen in provider.seen)


def at_rest(state):
    """Every byte of seamtap's files, with the record's bodies unpacked."""
    data = [path.read_bytes() for path in state.iterdir() if path.is_file()]
    with closing(sqlite3.connect(state / "calls.db")) as db:
        query = "SELECT data FROM parts UNION ALL SELECT exchange FROM bodies UNION ALL SELECT response FROM bodies"
        data += [decompress(blob) for (blob,) in db.execute(query)]
    return b"\n".join(data).decode(errors="replace")
