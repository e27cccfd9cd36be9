from tests.rules.conftest import agent, agents, tap_with  # noqa: F401
