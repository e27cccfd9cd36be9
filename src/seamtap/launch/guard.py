"""A small fork of the launcher that stays in its process group, with every signal blocked. POSIX only.

It has two uses. A signal that is pending there was sent to the whole group, so the harness has it too. And it
outlives a `kill -9` of the launcher, when it ends the harness, which would otherwise fight the shell for the
terminal and send its key to a port that anyone may now take.
"""

import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress


class Guard:
    def __init__(self, harness_pid: int, if_orphaned: Callable[[], None]) -> None:
        self._socket, far_end = socket.socketpair()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                _watch(far_end, harness_pid, if_orphaned)
            finally:
                os._exit(0)
        far_end.close()
        self._socket.settimeout(1)

    def received(self, number: int) -> bool:
        try:
            self._socket.send(bytes([number]))
            return self._socket.recv(1) == b"\1"
        except OSError:
            return False

    def stop(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._socket.close()


def _watch(connection: socket.socket, harness_pid: int, if_orphaned: Callable[[], None]) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    signal.signal(signal.SIGCONT, lambda *_: None)  # macOS drops a signal with no effect, even a blocked one
    # Hold neither the tap's port nor the launcher's end of the connection, nor anyone's pipe.
    os.closerange(0, connection.fileno())
    os.closerange(connection.fileno() + 1, connection.fileno() + 256)
    with suppress(OSError):
        while asked := connection.recv(1):
            pending = asked[0] in signal.sigpending()
            if pending:
                signal.sigwait([asked[0]])
            connection.send(bytes([pending]))
    with suppress(ProcessLookupError):
        os.kill(harness_pid, signal.SIGTERM)
        os.kill(harness_pid, signal.SIGCONT)
    if_orphaned()
