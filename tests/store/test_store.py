import json
import random
import resource
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException

import pytest

from tests.running import eventually
from tests.samples import ANTHROPIC, SAMPLES


def store_of(seamtap):
    files = [path for path in seamtap.state.iterdir() if path.is_file()]
    return max(files, key=lambda path: (path.with_name(f"{path.name}-wal").exists(), "calls" in path.name))


def disk_of(seamtap):
    return sum(path.stat().st_size for path in seamtap.state.rglob("*") if path.is_file())


def noise(seed, size):
    """Text that compresses to half, and no further."""
    return random.Random(seed).randbytes(size // 2).hex()


def test_instances_share_one_store(seamtap, upstream):
    taps = [seamtap.serve(upstream.url) for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda turn: ANTHROPIC.post(taps[turn % 3]).status, range(90))) == {200}
        assert set(pool.map(lambda tap: tap.stop(), taps)) == {0}
    calls = seamtap.calls()
    assert (len({call["id"] for call in calls}), len({call["session"] for call in calls})) == (90, 3)


def test_the_state_folder_is_private(seamtap, tap):
    ANTHROPIC.post(tap)
    seamtap.calls(1)
    for path in (seamtap.state, *seamtap.state.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_500_turns_take_the_room_of_what_is_new_in_them(seamtap, tap, sample):
    request = sample.request()
    field = next(name for name, value in request.items() if isinstance(value, list))
    for turn in range(500):
        request[field] += sample.request(text=noise(turn, 1000))[field]
        tap.post(sample.path(), request)
    tap.stop()
    assert len(seamtap.calls()) == 500
    assert json.loads(seamtap.run("show", "last", "--request").stdout) == request
    assert disk_of(seamtap) < 500 * 3000  # of 130 MB sent


def test_retention_caps_the_bodies_and_keeps_the_figures(seamtap, upstream):
    tap = seamtap.serve(upstream.url, config={"retention": {"maxGb": 0.002}})
    for turn in range(60):
        ANTHROPIC.post(tap, text=noise(turn, 200_000))
    tap.stop()
    assert disk_of(seamtap) < 2_500_000
    assert len(seamtap.calls()) == 60
    assert noise(59, 200_000) in seamtap.run("show", "last", "--request").stdout


@pytest.mark.parametrize(("oldest", "left"), [(30.5, 4), (31.5, 2)])
def test_old_bodies_go_in_one_sweep_once_one_is_a_day_overdue(seamtap, tap, upstream, oldest, left):
    for _ in range(3):
        ANTHROPIC.post(tap)
    tap.stop()
    with closing(sqlite3.connect(seamtap.state / "calls.db", isolation_level=None)) as db:
        db.executemany("UPDATE calls SET time = time - ? * 86400 WHERE seq = ?", [(oldest, 1), (30.2, 2), (29, 3)])
        ANTHROPIC.post(tap := seamtap.serve(upstream.url))
        tap.stop()
        assert db.execute("SELECT count(*) FROM bodies").fetchone() == (left,)


def test_prune_deletes_one_session_and_nothing_of_the_users(seamtap, tap):
    for session in ("kept", "gone"):
        ANTHROPIC.post(tap, text="Shared by both.", headers={"x-claude-code-session-id": session})
    tap.stop()
    (seamtap.state / "notes.txt").write_text("mine")
    assert seamtap.run("prune", "--session", "gone").returncode == 0
    assert [call["session"] for call in seamtap.calls()] == ["kept"]
    assert "Shared by both." in seamtap.run("show", "last").stdout
    assert (seamtap.state / "notes.txt").read_text() == "mine"


def test_a_locked_store_fails_no_call_gives_one_notice_and_catches_up(seamtap, tap):
    ANTHROPIC.post(tap)
    seamtap.calls(1)
    with closing(sqlite3.connect(store_of(seamtap), isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert {sample.post(tap).status for sample in SAMPLES} == {200}
        eventually(lambda: "not being recorded" in tap.output)
        assert {sample.post(tap).status for sample in SAMPLES} == {200}
    tap.stop()
    assert tap.output.count("not being recorded") == 1
    assert len(seamtap.calls()) == 9


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit another process's files")
def test_a_full_disk_fails_no_call_and_gives_one_notice(seamtap, tap):
    ANTHROPIC.post(tap)
    seamtap.calls(1)
    resource.prlimit(tap.process.pid, resource.RLIMIT_FSIZE, (200_000, 200_000))
    assert {ANTHROPIC.post(tap, text=noise(turn, 500_000)).status for turn in range(5)} == {200}
    eventually(lambda: "not being recorded" in tap.output)
    assert ANTHROPIC.post(tap).status == 200
    assert tap.stop() == 0
    assert tap.output.count("not being recorded") == 1
    assert seamtap.calls()


def test_a_state_folder_that_cannot_be_made_fails_no_call(seamtap, upstream):
    seamtap.state.write_text("a file in its place")
    tap = seamtap.serve(upstream.url)
    assert ANTHROPIC.post(tap).status == 200
    assert tap.stop() == 0
    assert tap.output.count("not being recorded") == 1


def test_kill_9_leaves_a_store_that_opens(seamtap, tap, upstream):
    def keep_calling():
        with suppress(OSError, HTTPException):
            for turn in range(5000):
                ANTHROPIC.post(tap, text=noise(turn, 20_000))

    with ThreadPoolExecutor() as pool:
        pool.submit(keep_calling)
        seamtap.calls(20)
        tap.process.kill()
    survivors = len(seamtap.calls(20))
    assert noise(survivors - 1, 20_000) in seamtap.run("show", "last", "--request").stdout
    ANTHROPIC.post(seamtap.serve(upstream.url))
    assert len(seamtap.calls(survivors + 1)) == survivors + 1
