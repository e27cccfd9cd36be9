import http.client
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.harness.rig import missing
from tests.running import Endpoint, eventually

TOOLS = Path(__file__).parents[2] / ".tools"


@contextmanager
def running(program, *args, home, health, env=None):
    """A real server on loopback, with an empty environment. It is told its port with --port."""
    if not (TOOLS / program).exists():
        missing(f"{Path(program).name} is not installed; .ci/install-servers installs it")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        server = Endpoint(probe.getsockname()[1])
    command, log = [TOOLS / program, *args, "--host", "127.0.0.1", "--port", str(server.port)], home / "server.log"

    def is_up():
        assert process.poll() is None, log.read_text()
        with suppress(OSError, http.client.HTTPException):
            return server.request("GET", health).status == 200

    with log.open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, env={"HOME": str(home)} | (env or {}), cwd=home, **streams)
    try:
        eventually(is_up, 150)
        yield server
    finally:
        process.kill()
        process.wait()
