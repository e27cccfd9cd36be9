import ctypes
import os
import subprocess
import sys
from contextlib import closing

import pytest

from seamtap.demo.provider import ScriptedProvider

from .rig import Agent, Claude, Codex, Gemini, Opencode, Pi, Rig, missing, require
from .terminal import Terminal

CLONE_NEWNET = 0x40000000


@pytest.fixture
def loopback_only():
    """Move this thread to a new network namespace. The threads and processes that it starts are in there too."""
    if sys.platform != "linux":
        missing("real harnesses run only in a Linux network namespace")
    require("ip")
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(CLONE_NEWNET):
            missing("cannot make a network namespace; .ci/run shows how without root")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True, env={"PATH": os.environ["PATH"]})
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def rig(loopback_only, tmp_path):
    agent = Agent()
    with ScriptedProvider(agent).in_thread() as provider, closing(Rig(tmp_path, provider, agent)) as rig:
        yield rig


@pytest.fixture
def claude(rig):
    return Claude(rig)


@pytest.fixture
def codex(rig):
    return Codex(rig)


@pytest.fixture
def pi(rig):
    return Pi(rig)


@pytest.fixture
def gemini(rig):
    return Gemini(rig)


@pytest.fixture
def opencode(rig):
    return Opencode(rig)


@pytest.fixture(params=["claude", "codex", "pi", "gemini", "opencode"])
def harness(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def open_terminal(rig):
    """Call it once the rig's environment is complete."""
    opened = []

    def open_one():
        opened.append(Terminal(rig))
        return opened[-1]

    yield open_one
    for terminal in opened:
        terminal.close()
