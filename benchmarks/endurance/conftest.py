from tests.conftest import provider, providers, seamtap  # noqa: F401
