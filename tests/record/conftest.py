from tests.server.conftest import tap, upstream  # noqa: F401
