import os
import signal
from contextlib import ExitStack

import pytest
from hypothesis import settings

from seamtap.demo.provider import Say, ScriptedProvider
from tests.running import CACHE, Seamtap

os.environ["SEAMTAP_CACHE"] = str(CACHE)
# A shell starts background jobs with these two ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGQUIT"):
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def seamtap(tmp_path):
    """The real command, with an empty environment and a home of its own."""
    with Seamtap(tmp_path) as user:
        yield user


@pytest.fixture
def providers():
    """Starts scripted providers: `providers(script)`."""
    with ExitStack() as stack:
        yield lambda script=lambda seen: Say("Hello."): stack.enter_context(ScriptedProvider(script).in_thread())


@pytest.fixture
def provider(providers):
    """Says hello to every call until its `script` is replaced."""
    return providers()
