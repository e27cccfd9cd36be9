"""The wait between the user's command and the harness's first instruction."""

import subprocess
import threading
import time
from collections.abc import Iterator
from fractions import Fraction
from statistics import median

from benchmarks.arena import Arena
from benchmarks.contestants import Contestant
from benchmarks.result import Result

FORMATS = ("anthropic",)
_ROUNDS = 11
_HARNESS = '#!/bin/sh\necho "harness started"\n'


def measure(arena: Arena) -> Iterator[Result]:
    launchers = [each for each in arena.contestants if each.launch_command()]
    if len(launchers) < 2:
        return
    for launcher in launchers:
        (launcher.home / "claude").write_text(_HARNESS)
        (launcher.home / "claude").chmod(0o700)
        _delay(launcher)  # the first start makes its state folder
    delays = {launcher.name: [] for launcher in launchers}
    for _ in range(_ROUNDS):
        for launcher in arena.shuffled(launchers):
            delays[launcher.name].append(_delay(launcher))
    medians = {name: median(seconds) * 1000 for name, seconds in delays.items()}
    yield Result.against_best_peer("Delay before a launched harness starts", "ms", medians, Fraction(1, 5))


def _delay(launcher: Contestant) -> float:
    started = time.perf_counter()
    with launcher.spawn(launcher.launch_command(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        watchdog = threading.Timer(30, process.kill)
        watchdog.start()
        lines = {line.strip(): time.perf_counter() for line in process.stdout}
        watchdog.cancel()
    if b"harness started" not in lines:
        raise RuntimeError(f"{launcher.name} did not start the harness: {list(lines)}")
    return lines[b"harness started"] - started
