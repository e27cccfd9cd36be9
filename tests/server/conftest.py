import pytest

from tests.sockets import RawProvider


@pytest.fixture
def upstream():
    """Answers `{}` until its `script` is replaced."""
    with RawProvider() as provider:
        yield provider


@pytest.fixture
def tap(seamtap, upstream):
    return seamtap.serve(upstream.url)
