import pytest

from seamtap.demo.provider import ScriptedProvider
from tests.rules.conftest import python, write_hooks
from tests.running import Seamtap

GUARD = """
    def guard(envelope):
        note([call["input"] for call in envelope["calls"]])
        if any("FORBIDDEN" in call["input"].get("command", "") for call in envelope["calls"]):
            raise seamtap.Block("Not that.")
"""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A user, a cloaking tap with a guard hook, and its provider, for a whole file of tests."""
    with Seamtap(tmp_path_factory.mktemp("guarded")) as user, ScriptedProvider(None).in_thread() as provider:
        write_hooks(user, GUARD)
        rules = [{"name": "guard", "onToolCall": python("guard", timeoutMs=60_000)}]
        yield user, user.serve(provider.url, "--cloak", config={"rules": rules}), provider
