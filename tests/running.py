"""Running seamtap as a user does."""

import http.client
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"
CACHE = Path(__file__).parents[1] / ".tools" / "cache"  # the detectors take seconds to compile


def eventually(check, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.03)
    return result


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Endpoint:
    """A server on loopback."""

    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def request(self, method, path, body=None, headers=None):
        if isinstance(body, dict | list):
            body, headers = json.dumps(body).encode(), {"content-type": "application/json", **(headers or {})}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def post(self, path, body, headers=None):
        return self.request("POST", path, body, headers)


class Serving(Endpoint):
    """One `seamtap serve` process."""

    def __init__(self, process, output):
        self.process, self._output = process, output
        found = eventually(lambda: re.search(r"=http://[\w.]+:(\d+)", self.output) or process.poll() is not None)
        assert found is not True, self.output
        super().__init__(int(found[1]))

    @property
    def output(self):
        return self._output.read_text()

    def stop(self):
        """Once this returns, every call is in the record."""
        self.process.terminate()
        return self.process.wait(30)


class Seamtap:
    def __init__(self, folder):
        self.home, self.cwd = folder / "home", folder / "project"
        self.home.mkdir(exist_ok=True)
        self.cwd.mkdir(exist_ok=True)
        self.state = self.home / ".seamtap"
        self.env = {"HOME": str(self.home), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
        self.env["SEAMTAP_CACHE"] = str(CACHE)
        self.command = [sys.executable, "-m", "seamtap"]
        self._folder, self._processes = folder, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def run(self, *args, env=None, input=""):
        command = [*self.command, *map(str, args)]
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 120}
        return subprocess.run(command, env=self.env | (env or {}), cwd=self.cwd, input=input, **options)

    def write_config(self, config):
        path = self.cwd / "config.json"
        path.write_text(json.dumps(config))
        return path

    def serve(self, target, *args, config=None, env=None):
        """A target is required, so that no test can reach a real provider."""
        command = [*self.command, "serve", "--target", target, "--port", "0", *map(str, args)]
        if config is not None:
            command += ["--config", str(self.write_config(config))]
        output = self._folder / f"serve-{len(self._processes)}.txt"
        with output.open("wb") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            self._processes.append(subprocess.Popen(command, env=self.env | (env or {}), cwd=self.cwd, **streams))
        return Serving(self._processes[-1], output)

    def calls(self, at_least=0):
        """`log --json`, once it has that many calls."""

        def read():
            result = self.run("log", "--json")
            assert result.returncode == 0, result.stderr
            calls = [json.loads(line) for line in result.stdout.splitlines()]
            return len(calls) >= at_least and (calls,)

        return eventually(read)[0]
