"""Recording, off the path of a call. Whatever happens to the store, calls go on."""

import asyncio
import gc
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Protocol

from seamtap.call import Call
from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.notices import Notices
from seamtap.record.build import RecordBuilder
from seamtap.record.event_log import sniffing
from seamtap.record.pruner import Pruner
from seamtap.report.sniff import Sniffing
from seamtap.scope import Scope
from seamtap.store.records import CallRow
from seamtap.store.writer import CallWriter, LateSteps, Record

_MAX_WAITING_BYTES = 256 * 2**20  # past this, a waiting call keeps its figures and loses its request
_MAX_UNWRITTEN_BYTES = 64 * 2**20
_MAX_CALLS = 20_000
# This thread and the loop share one interpreter, so it waits for a lull, within these bounds.
_LULL, _LONGEST_WAIT, _BATCH_BYTES = 0.02, 0.2, 16 * 2**20
_BATCH_CALLS = 50  # written at once, while other instances wait for the store
_LONGEST_FLUSH = 3.0  # the first record loads the detectors and the price list
_RETRY_EVERY, _PATIENCE = 1.0, 2.0
_LONGEST_STALL = 15.0  # at exit; compiling the detectors on a busy machine takes seconds


class Sink(Protocol):
    """What the recorder's thread feeds once the store has a call. One that raises costs no other sink anything."""

    def write(self, calls: Sequence[tuple[CallRow, Scope]]) -> None:
        """Takes calls that are stored: masked, priced, and placed in their conversation."""

    def close(self) -> None: ...


class Recorder:
    def __init__(self, run_id: str, scopes: Callable[[], list[Scope]], notices: Notices, sinks: list[Sink]) -> None:
        self._scopes, self._notices, self._sinks = scopes, notices, sinks
        self._builder = RecordBuilder(run_id, self._fault)
        self._writer = CallWriter(self._builder.credentials.body, self._fault)
        self._pruner = Pruner()
        self._changed = threading.Condition()
        self._waiting: deque[Call | LateSteps] = deque()
        self._waiting_bytes = 0
        self._closing = self._is_expecting = self._is_warm = False
        self._flushes: list[Future[None]] = []
        self._unwritten: deque[Record | LateSteps] = deque(maxlen=_MAX_CALLS)
        self._unwritten_bytes = 0
        self._failing_since: float | None = None
        self._steps_done = 0
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def warm_up_soon(self) -> None:
        """Starts the second of loading that recording needs, so that it does not delay a short run's end."""
        if not self._is_expecting:
            self._is_expecting = True
            asyncio.get_running_loop().call_later(_LONGEST_WAIT, self.flush)

    def submit(self, call: Call) -> None:
        with self._changed:
            if self._waiting_bytes > _MAX_WAITING_BYTES:
                notice = "calls come faster than they can be recorded, so some are not recorded whole."
                self._notices.say_once("behind", notice)
                if len(self._waiting) >= _MAX_CALLS or self._waiting_bytes > 2 * _MAX_WAITING_BYTES:
                    return
                call = call.without_request_bodies()
            self._waiting.append(call)
            self._waiting_bytes += call.size
            if len(self._waiting) == 1:
                self._changed.notify()

    def submit_late(self, steps: LateSteps) -> None:
        with self._changed:
            self._waiting.append(steps)
            self._changed.notify()

    def flush(self) -> Future[None]:
        """Returns a future that is done once every call submitted so far has been offered to the store."""
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        with self._changed:
            self._flushes.append(done)
            self._changed.notify()
        return done

    async def caught_up(self) -> None:
        """Waits for `flush`, though never long: a slow store or a long sweep must not hold up a call."""
        await asyncio.wait([asyncio.wrap_future(self.flush())], timeout=_LONGEST_FLUSH)

    def close(self) -> None:
        """Returns once every pending record is written, or the store has had a few seconds to take them."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        steps_done = -1
        while self._thread.is_alive() and steps_done < self._steps_done:
            steps_done = self._steps_done
            self._thread.join(_LONGEST_STALL)
        if self._thread.is_alive():
            self._notices.say_once("stall", "the recorder does not finish, so the last calls may not be recorded.")

    def _run(self) -> None:
        while not self._closing or self._waiting or self._flushes:
            flushes = self._wait_for_work()
            with self._surviving():
                if self._is_expecting and not self._is_warm:
                    self._warm_up()
                self._build_waiting()
                self._write()
            for done in flushes:
                done.set_result(None)
            self._prune_if_due()
        deadline = time.monotonic() + _PATIENCE
        while self._unwritten and time.monotonic() < deadline:
            time.sleep(0.1)
            self._write(last_chance=True)
        for sink in self._sinks:
            with self._surviving():
                sink.close()
        self._pruner.wait()
        self._prune_if_due()  # for what came during the last sweep
        self._pruner.wait()
        self._writer.close()

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """Reports any exception and goes on, since no single call may end all recording."""
        try:
            yield
        except BaseException as error:  # a panic in a Rust library is no Exception
            self._fault(error)
        self._steps_done += 1

    def _warm_up(self) -> None:
        self._is_warm = True
        with suppress(Exception):  # the first record reports it
            self._builder.warm_up(self._scopes())
        # Each full collection would walk all that was loaded, and stall every stream for 36 ms, as measured.
        gc.collect()
        gc.freeze()

    def _wait_for_work(self) -> list[Future[None]]:
        def hurried() -> bool:
            return self._closing or bool(self._flushes)

        with self._changed:
            self._changed.wait_for(lambda: self._waiting or hurried(), _RETRY_EVERY if self._unwritten else None)
            deadline, seen = time.monotonic() + _LONGEST_WAIT, 0
            while seen < len(self._waiting) and self._waiting_bytes < _BATCH_BYTES and time.monotonic() < deadline:
                seen = len(self._waiting)
                self._changed.wait_for(hurried, _LULL)
            flushes, self._flushes = self._flushes, []
            return flushes

    def _build_waiting(self) -> None:
        with self._changed:
            calls, self._waiting, self._waiting_bytes = self._waiting, deque(), 0
        sniffed: dict[int, Sniffing] = {}  # read once a batch, for each scope
        while calls:
            if isinstance(call := calls.popleft(), LateSteps):
                self._unwritten.append(call)
                continue
            with self._surviving():
                record = self._builder.record_of(call)
                if id(call.scope) not in sniffed:
                    sniffed[id(call.scope)] = sniffing(call.scope)
                if record.bodies and not sniffed[id(call.scope)].keeps(record.row):
                    record.bodies.exchange.filtered = True
                if self._failing_since and self._unwritten_bytes > _MAX_UNWRITTEN_BYTES:
                    record.bodies = None
                self._unwritten.append(record)
                self._unwritten_bytes += call.size
            if len(self._unwritten) >= _BATCH_CALLS and not self._failing_since:
                self._write()

    def _write(self, last_chance: bool = False) -> None:
        if not self._unwritten:
            return
        try:
            self._writer.write(list(self._unwritten))
        except UserError as error:
            self._failing_since = self._failing_since or time.monotonic()
            # Another instance holding the lock for a moment is no news.
            if time.monotonic() - self._failing_since >= (1.0 if last_chance else _PATIENCE):
                self._notices.say_once("store", f"calls go on, but are not being recorded: {error}")
            return
        except BaseException as error:
            self._fault(error)
        else:
            self._feed_sinks()
        self._pruner.bytes_written += self._unwritten_bytes
        self._unwritten.clear()
        self._unwritten_bytes, self._failing_since = 0, None

    def _feed_sinks(self) -> None:
        stored = [(each.row, each.scope) for each in self._unwritten if isinstance(each, Record)]
        for sink in self._sinks:
            with self._surviving():
                sink.write(stored)

    def _prune_if_due(self) -> None:
        if not self._failing_since:
            with self._surviving():
                self._pruner.start_if_due(self._scopes())

    def _fault(self, error: BaseException) -> None:
        self._notices.say_once("fault", f"calls go on, but one may not be recorded whole: {report_fault(error)}")
