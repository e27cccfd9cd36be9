"""One cloaking proxy for a whole file of tests, since each start compiles the detectors."""

import pytest

from seamtap.demo.provider import Say, ScriptedProvider
from tests.agents import AGENTS
from tests.running import Seamtap


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Seamtap(tmp_path_factory.mktemp("cloaked")) as user, ScriptedProvider(None).in_thread() as provider:
        yield user.serve(provider.url, "--cloak"), provider


@pytest.fixture
def tap(shared):
    return shared[0]


@pytest.fixture
def upstream(shared):
    shared[1].seen.clear()
    shared[1].script = lambda seen: Say("Hello.")
    return shared[1]


@pytest.fixture(params=AGENTS, ids=lambda kind: kind.name)
def agent(request):
    return request.param()
