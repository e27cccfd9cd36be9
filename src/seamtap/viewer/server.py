"""Starting the viewer. It loads the pages only once its link is known, so that no harness waits for them."""

import os
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from seamtap.errors import UserError
from seamtap.server.listen import listen

# -P: the working directory may be a cloned repository, and nothing in it should be imported.
_PYTHON = (sys.executable, "-P", "-m")
_children: list[subprocess.Popen[str]] = []


def serve(port: int, open_browser: bool, announce: Callable[[str], None], start_page: str = "") -> None:
    """Serves until interrupted."""
    sockets = listen(port)
    origin = f"http://127.0.0.1:{sockets[0].getsockname()[1]}"
    token, ticket = secrets.token_hex(16), secrets.token_hex(16)
    announce(f"{origin}/{token}/{start_page}")
    if open_browser:
        # Every user of the machine can read a command line, so the browser gets a link that works once.
        _children.append(_spawn("webbrowser", "-t", f"{origin}/{ticket}/{start_page}"))

    from seamtap.viewer.app import run

    run(sockets, token, ticket if open_browser else None)


def serve_in_background(open_browser: bool) -> str:
    """Serves until this process ends, and returns a link that leads to the next session to make a call.

    The viewer is a process of its own: in a thread, rendering a page would take the interpreter from the proxy.
    """
    child = _spawn(__name__, *["--open"] * open_browser, streams=subprocess.PIPE)
    _children.append(child)  # dropping it would close its stdin
    url = child.stdout.readline().strip() if child.stdout else ""
    if not url:
        raise UserError("the viewer did not start. `seamtap view` shows why.")
    return url


def _spawn(*module_and_args: str, streams: int = subprocess.DEVNULL) -> subprocess.Popen[str]:
    """Starts a Python module, detached from the terminal and its signals."""
    command = [*_PYTHON, *module_and_args]
    return subprocess.Popen(
        command, stdin=streams, stdout=streams, stderr=subprocess.DEVNULL, text=True, start_new_session=True
    )


def _end_with_parent() -> None:
    sys.stdin.read()
    time.sleep(1.5)  # for an open page to fetch the last call
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    serve(0, "--open" in sys.argv, lambda url: print(url, flush=True), f"next?since={int(time.time())}")
