"""`kill -9` at random moments, with three instances on one store."""

import http.client
import random
import re
import secrets
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from seamtap.demo.provider import Say
from tests.agents import AGENTS, Chat

KILLS = 100


@pytest.mark.timeout(900)
def test_the_store_always_opens_and_every_placeholder_that_was_sent_is_restored(seamtap, provider):
    chance, planted, sent, is_over = random.Random(1), [], {}, threading.Event()

    def echo(seen):
        provider.seen.clear()
        text = seen.blocks("text")[-1].text
        if found := re.fullmatch(r"(\d+) password=(\S+)", text):
            sent[found[2]] = planted[int(found[1])]
        return Say(text)

    def call_all_the_time():
        while not is_over.wait(0.02):
            planted.append(f"Kx9{secrets.token_hex(8)}")
            with suppress(OSError, http.client.HTTPException):
                assert (
                    random.choice(AGENTS)()
                    .ask(random.choice(taps), f"{len(planted) - 1} password={planted[-1]}")
                    .status
                    == 200
                )

    provider.script = echo
    taps = [seamtap.serve(provider.url, "--cloak") for _ in range(3)]
    with ThreadPoolExecutor(1) as thread:
        calling = thread.submit(call_all_the_time)
        try:
            for _ in range(KILLS):
                time.sleep(chance.random())
                victim = chance.randrange(3)
                taps[victim].process.kill()
                opened = seamtap.run("log", "--limit", 1)
                assert opened.returncode == 0, opened.stderr
                taps[victim] = seamtap.serve(provider.url, "--cloak")
        finally:
            is_over.set()
        calling.result()

    print(f"{len(sent)} placeholders were sent")
    assert len(sent) > KILLS
    assert all(name.startswith("PII_SECRET_") for name in sent)
    assert Chat().ask(seamtap.serve(provider.url, "--cloak"), " ".join(sent)).text == " ".join(sent.values())
    for path in seamtap.state.glob("*.db"):
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
