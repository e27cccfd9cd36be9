from types import SimpleNamespace

import pytest

from seamtap.demo.provider import Say, ScriptedProvider
from tests.running import Seamtap

from . import story
from .driving import chromium, viewing


@pytest.fixture(scope="module")  # no wider: Playwright keeps an event loop running in this thread
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It notes each request, and fails the test on a script's error or a breach of the policy."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.requested, problems = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", problems.append)
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        yield page
        assert not problems


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    """The story, recorded and on view."""
    with Seamtap(tmp_path_factory.mktemp("story")) as seamtap:
        with ScriptedProvider(lambda seen: Say()).in_thread() as provider:
            story.tell(tap := seamtap.serve(provider.url), provider)
            tap.stop()
        with viewing(seamtap, "--no-open") as url:
            yield SimpleNamespace(url=url, seamtap=seamtap, calls=seamtap.calls())


@pytest.fixture
def url(seamtap):
    with viewing(seamtap, "--no-open") as url:
        yield url
