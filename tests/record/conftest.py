from tests.proxy.conftest import tap, upstream  # noqa: F401
