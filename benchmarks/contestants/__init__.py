"""The proxies that are measured. To add a peer, add a module with one subclass of `Contestant`."""

import os
import pkgutil
import socket
import subprocess
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

from benchmarks.client import Client
from benchmarks.conversation import FORMATS
from benchmarks.isolation import PEERS

HOOKS = str(Path(__file__).with_name("hooks.py"))


class Contestant:
    name: str
    requirement = ""  # what to install; empty for what runs on seamtap's own libraries
    jobs: tuple[str, ...] = ("record",)  # or "cloak", or "hook"
    formats: tuple[str, ...] = tuple(FORMATS)
    keeps_chunks = True  # it passes each event on as it came

    def __init__(self, home: Path, target: str, job: str) -> None:
        self.home, self.target, self.job = home, target, job
        self.record = home / "record"
        self.record.mkdir(parents=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.client = Client(self.name, self.port)
        self._process: subprocess.Popen | None = None

    def serve_command(self) -> list[str]:
        """Forward `port` to `target`, streaming, and keep every request and reply under `record`."""
        raise NotImplementedError

    def recorded(self) -> int | None:
        """How many calls the record holds, once the contestant has stopped."""
        raise NotImplementedError

    def launch_command(self) -> list[str] | None:
        """Start the `claude` on PATH behind the proxy; None if this contestant launches nothing."""
        return None

    def variables(self) -> dict[str, str]:
        return {}

    def program(self, name: str) -> str:
        return str(PEERS / self.name / "bin" / name)

    def spawn(self, command: list[str], **streams) -> subprocess.Popen:
        env = {"HOME": str(self.home), "PATH": f"{self.home}{os.pathsep}{os.defpath}", "DO_NOT_TRACK": "1"}
        return subprocess.Popen(command, env=env | self.variables(), cwd=self.home, stdin=subprocess.DEVNULL, **streams)

    def start(self) -> None:
        with (self.home / "output").open("wb") as output:
            self._process = self.spawn(self.serve_command(), stdout=output, stderr=output)

    def output(self) -> str:
        return (self.home / "output").read_text(errors="replace")[-2000:]

    def await_port(self) -> None:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and self._process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.1)
        raise RuntimeError(f"{self.name} did not start\n{self.output()}")

    def await_idle(self, quiet: float = 0.025) -> None:
        for _ in range(200):
            before = self.cpu_seconds()
            time.sleep(quiet)
            if self.cpu_seconds() == before:
                return

    def stop(self) -> None:
        self.client.connection.close()
        if self._process is None or self._process.poll() is not None:
            return
        children = self._family()[1:]
        self._process.terminate()
        try:
            self._process.wait(30)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()

    def cpu_seconds(self) -> float:
        """User and system time of every thread, and of child processes, running or ended."""
        return sum(sum(process.cpu_times()[:4]) for process in self._family())

    def resident_bytes(self) -> int:
        return sum(process.memory_info().rss for process in self._family())

    def disk_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.record.rglob("*") if path.is_file())

    def _family(self) -> list[psutil.Process]:
        parent = psutil.Process(self._process.pid)
        return [parent, *parent.children(recursive=True)]


def discover() -> list[type[Contestant]]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return Contestant.__subclasses__()
