"""Runs the harness as if the shell had started it: the same terminal, open files, signals and exit status.

The harness stays in our process group, so job control, pipelines and scripts treat the two as one job. A signal
for that group (Ctrl+C, a hang-up) reaches the harness by itself. One for seamtap alone must be passed on. A harness
quits on a second Ctrl+C, so the two cases have to be told apart, and the guard does that.
"""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

if sys.platform == "win32":
    import shutil
    import subprocess

    class Harness:
        def __init__(self, argv: list[str], env: dict[str, str], if_orphaned: Callable[[], None]) -> None:
            self._process = subprocess.Popen([shutil.which(argv[0]) or argv[0], *argv[1:]], env=env)
            for number in (signal.SIGINT, signal.SIGBREAK):  # the console sends these to the harness as well
                signal.signal(number, signal.SIG_IGN)

        def terminate(self) -> None:
            self._process.terminate()

        def wait(self) -> int:
            return self._process.wait()

    def exit_like(status: int) -> int:
        return status

else:
    import threading

    from seamtap.launch.guard import Guard

    _RELAYED = (
        *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
        *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGTSTP, signal.SIGCONT),
    )

    class Harness:
        """The child process. Create it before any other thread exists. If seamtap is killed, `if_orphaned` runs."""

        def __init__(self, argv: list[str], env: dict[str, str], if_orphaned: Callable[[], None]) -> None:
            # What the caller ignores (nohup) stays ignored. The rest waits until there is a harness to pass it to.
            relayed = [number for number in _RELAYED if signal.getsignal(number) != signal.SIG_IGN]
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, relayed)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, the exit status is lost
            try:
                ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
                self._pid = os.posix_spawnp(argv[0], argv, env, setsigmask=mask, setsigdef=ignored_by_python)
                self._running = True
                self._guard = Guard(self._pid, if_orphaned)
                for number in relayed:
                    signal.signal(number, self._relay)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

        def terminate(self) -> None:
            self._send(signal.SIGTERM)

        def wait(self) -> int:
            """Returns the exit status, or minus the signal that ended the harness."""
            while os.WIFSTOPPED(status := _next_status(self._pid)):
                # A SIGSTOP with no terminal is a debugger's or a supervisor's, which will wake only the harness.
                if os.WSTOPSIG(status) != signal.SIGSTOP or _has_terminal():
                    _suspend()
            self._running = False
            # One Ctrl+C too many must not replace the harness's status. Python drops mere handlers as it exits.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            self._guard.stop()
            return os.waitstatus_to_exitcode(status)

        def _relay(self, number: int, _frame: object) -> None:
            if self._running and not self._guard.received(number):
                self._send(number)

        def _send(self, number: int) -> None:
            if self._running:
                with suppress(ProcessLookupError):
                    os.kill(self._pid, number)

    def exit_like(status: int) -> int:
        """Exits by the harness's signal, if it had one: a shell stops a loop or a script only for that."""
        if status >= 0:
            return status
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core would hold keys, and replace the harness's
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
        return 128 - status

    def _next_status(pid: int) -> int:
        """Waits for the child in a helper thread, since in `waitpid` the main one could not run signal handlers."""
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        statuses: list[int] = []

        def watch() -> None:
            statuses.append(os.waitpid(pid, os.WUNTRACED)[1])
            os.write(wake, b"\0")

        signal.set_wakeup_fd(wake)
        watcher = threading.Thread(target=watch, name="harness", daemon=True)
        watcher.start()
        while not statuses:
            os.read(woken, 64)
        watcher.join()
        signal.set_wakeup_fd(-1)
        os.close(woken)
        os.close(wake)
        return statuses[0]

    def _suspend() -> None:
        """Stops as the harness did, since the shell watches only us. Returns after `fg`."""
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, handler)

    def _has_terminal() -> bool:
        try:
            os.close(os.open("/dev/tty", os.O_RDONLY))
        except OSError:
            return False
        return True
