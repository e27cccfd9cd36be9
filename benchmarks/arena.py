"""What a row is measured in: one provider, and a fresh copy of each contestant."""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import provider
from benchmarks.client import Client
from benchmarks.contestants import Contestant
from benchmarks.contestants.seamtap import Seamtap
from benchmarks.conversation import Conversation, Source, Turn


class Arena(ExitStack):
    def __init__(self, peers: list[type[Contestant]], job: str, format: str, source: Source) -> None:
        super().__init__()
        self.source, self._format = source, format
        self._order = random.Random(0)
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="seamtap-bench-")))
        process = self.enter_context(subprocess.Popen([sys.executable, provider.__file__], stdout=subprocess.PIPE))
        self.callback(process.terminate)
        port = int(process.stdout.readline())
        self.direct = Client("direct", port)
        self.contestants = [kind(folder / kind.name, f"http://127.0.0.1:{port}", job) for kind in (Seamtap, *peers)]
        self.seamtap = self.contestants[0]

    def conversation(self, opening: int = 600) -> Conversation:
        return Conversation(self.source, self._format, opening)

    def start(self) -> None:
        for contestant in self.contestants:
            self.callback(contestant.stop)
            contestant.start()
        for contestant in self.contestants:
            contestant.await_port()

    def warm_up(self, conversation: Conversation) -> None:
        """Lazy imports, connections and the conversation's first, whole write happen here, outside the figures."""
        for _ in range(3):
            self.play(conversation.turn(200))
        self.rest()

    def load(self, turn: Turn, gap: float) -> None:
        self.direct.connection.request("POST", provider.NEXT_REPLY, turn.reply, {"gap-seconds": str(gap)})
        self.direct.connection.getresponse().read()

    def play(self, turn: Turn, gap: float = 0.001, check: Callable[[], None] | None = None) -> dict[str, float]:
        """The same turn through everyone, in a new order each time. Gives the seconds to each first byte."""
        self.load(turn, gap)
        seconds = {}
        for contestant in self.shuffled([None, *self.contestants]):
            client = contestant.client if contestant else self.direct
            seconds[client.name] = client.call(turn)
            if check and contestant:
                check()
            # What one does after its reply must not run on the next one's time.
            (contestant or self.seamtap).await_idle()
        return seconds

    def added(self, turns: list[Turn], check: Callable[[], None] | None = None) -> dict[str, float]:
        """Milliseconds before the first byte: the median through each, less the median with no proxy."""
        rounds = [self.play(turn, check=check) for turn in turns]
        medians = {name: median(seconds[name] for seconds in rounds) for name in rounds[0]}
        return {each.name: (medians[each.name] - medians["direct"]) * 1000 for each in self.contestants}

    def last_request(self) -> bytes:
        self.direct.connection.request("GET", "/")
        return self.direct.connection.getresponse().read()

    def shuffled(self, entrants: list) -> list:
        return self._order.sample(entrants, len(entrants))

    def rest(self) -> None:
        """Long enough for work that a contestant defers or batches."""
        time.sleep(1.5)
        for contestant in self.contestants:
            contestant.await_idle(0.2)

    def finish(self) -> None:
        """Stop everyone, and refuse the row unless each recorded every call."""
        for contestant in self.contestants:
            contestant.stop()
            if (recorded := contestant.recorded()) not in (None, sent := contestant.client.calls):
                raise RuntimeError(f"{contestant.name} recorded {recorded} of {sent} calls\n{contestant.output()}")
