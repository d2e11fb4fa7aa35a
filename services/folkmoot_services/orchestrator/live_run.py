"""One run in its owner's memory: feeds the journal to the engine in order, and carries out its plans."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Collection, Coroutine, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import structlog

from folkmoot.errors import FolkmootError
from folkmoot.journal.entries import Accepted, Dropped, Ended, Entry, LimitReached, Started
from folkmoot.journal.events import live_event, to_event
from folkmoot.service.node import Node
from folkmoot.store.journals import Fenced, Tenure
from folkmoot.task import Result
from folkmoot.teamwork.execution import Execution
from folkmoot.teamwork.pattern import Pattern
from folkmoot_services.orchestrator.dispatch import Dispatcher, QueueState
from folkmoot_services.orchestrator.publisher import Publisher
from folkmoot_services.orchestrator.tracer import RunTrace, Tracer

log = structlog.get_logger()

LONG_PAUSE_S = 60
REPLAY_SLICE_S = 0.005
GAP_PAUSE_S = 0.005  # a missing entry is mostly just behind, from another worker


@dataclass(frozen=True)
class Desk:
    """What all the runs of one orchestrator share."""

    node: Node
    holder: str
    patterns: Mapping[str, Pattern]
    publisher: Publisher
    tracer: Tracer
    forget: Callable[["LiveRun"], None]
    park: Callable[["LiveRun", str], Coroutine[Any, Any, None]]


class LiveRun:
    accepted: Accepted  # once its journal has been read

    def __init__(self, desk: Desk, tenure: Tenure) -> None:
        self._desk = desk
        self._node = desk.node
        self.tenure = tenure
        self._execution: Execution | None = None
        self._trace: RunTrace | None = None
        self._applied = 0
        self._known = 0  # the journal is at least this long
        self._reported = 0  # its length at the last tick
        self._early: dict[int, Entry] = {}
        self._reading = self._leaving = False
        self._recording = 0
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_at = math.inf
        self._unserved_since: float | None = None

    def begin(self, accepted: Accepted) -> None:
        deque(self._load([accepted], 0), maxlen=0)

    async def replay(self, entries: Iterable[Entry], traced: int) -> None:
        """Raises if the pattern does not fit. A long journal must not stall other runs, or the lease."""
        until = time.monotonic() + REPLAY_SLICE_S
        for _ in self._load(entries, traced):
            if time.monotonic() > until:
                await asyncio.sleep(0)
                until = time.monotonic() + REPLAY_SLICE_S

    def _load(self, journal: Iterable[Entry], traced: int) -> Iterator[None]:
        """Yields after each entry."""
        unread = iter(journal)
        entries = [accepted := next(unread)]
        assert isinstance(accepted, Accepted)
        self.accepted = accepted
        execution = Execution(accepted, self._desk.patterns)
        for entry in unread:
            entries.append(entry)
            execution.apply(entry)
            yield
        self._trace = self._desk.tracer.follow(accepted, traced)
        if self._trace:
            for seq, entry in enumerate(entries):
                self._trace.read(seq, entry)
                yield
        self._dispatcher = Dispatcher(self._node, self._desk.holder, self.tenure, accepted)
        self._execution, self._applied = execution, len(entries)
        self._early = {seq: entry for seq, entry in self._early.items() if seq >= self._applied}

    def receive(self, seq: int, entry: Entry | None = None) -> None:
        """Learn that the journal has an entry. `advance` acts on it."""
        self._known = max(self._known, seq + 1)
        if entry is not None and seq >= self._applied:
            self._early[seq] = entry

    def as_claimed(self, epoch: int, step: str, attempt: int, at: float, worker: str) -> Started | None:
        """The entry that a worker made of one of this tenure's orders."""
        if self._execution is None or epoch != self.tenure.epoch:
            return None
        order = self._execution.engine.orders.queued.get((step, attempt))
        return order.claim.taken(at, worker) if order else None

    def catch_up(self, length: int, patiently: bool) -> None:
        """Redis says how long the journal is."""
        overdue, self._reported = self._reported if patiently else length, length
        if self._applied < overdue:
            self.receive(overdue - 1)
            self.advance()

    def advance(self) -> None:
        if (execution := self._execution) is None:
            return
        try:
            while entry := self._early.pop(self._applied, None):
                self._apply(execution, entry)
            if self._applied < self._known and not self._reading:
                self._reading = True
                self.spawn(self._read_on())
            if not execution.done:
                self._carry_out(execution)
            elif not self._leaving and self._applied >= self._known:
                self._leaving = True
                self.spawn(self._finish(execution))
        except Exception as error:
            if not isinstance(error, FolkmootError):
                log.exception("the engine failed", run=self.tenure.run)
            self.close()
            self.spawn(self._desk.park(self, str(error)))

    @property
    def closed(self) -> bool:
        return self._execution is None

    def close(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        if self._execution:
            self._execution.discard()
        self._execution = None

    def forget(self) -> None:
        self._desk.forget(self)

    def announce_status(self, status: str, reason: str) -> None:
        self._node.outbox.announce(
            live_event("status", self.tenure.run, status=status, reason=reason or None)
        )

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        async def unless_fenced() -> None:
            try:
                await work
            except Fenced:
                log.info("another orchestrator has the run now", run=self.tenure.run)
                self.forget()

        self._node.spawn(unless_fenced())

    def _apply(self, execution: Execution, entry: Entry) -> None:
        seq, self._applied = self._applied, self._applied + 1
        execution.apply(entry)
        self._show(seq, entry)
        if isinstance(entry, Dropped):
            self._dispatcher.abort(entry.attempts)

    def _show(self, seq: int, entry: Entry) -> None:
        self._node.outbox.announce(to_event(self.tenure.run, seq, entry))
        if self._trace:
            self._trace.read(seq, entry)

    def _carry_out(self, execution: Execution) -> None:
        now = time.time()
        plan = execution.engine.plan(now)
        for order in plan.orders:
            self._dispatcher.send(order)
        for entry in plan.entries:
            self._recording += 1
            self.spawn(self._record(entry))
        idle = not (execution.busy or self._recording or self._leaving) and self._applied >= self._known
        if idle and (execution.engine.people.awaited or now + LONG_PAUSE_S < plan.wake_at < math.inf):
            self._leaving = True
            self.spawn(self._rest(execution, self._applied, plan.wake_at))
        if plan.wake_at != self._alarm_at:
            if self._alarm:
                self._alarm.cancel()
            self._alarm_at = plan.wake_at
            if plan.wake_at < math.inf:
                self._alarm = asyncio.get_running_loop().call_later(plan.wake_at - now + 0.001, self._ring)

    def _ring(self) -> None:
        self._alarm_at = math.inf
        self.advance()

    async def _record(self, entry: Entry) -> None:
        seq = await self._node.journals.record(self.tenure, entry)
        self._recording -= 1
        if seq is not None:
            self.receive(seq, entry)
            self.advance()

    async def _rest(self, execution: Execution, applied: int, until: float) -> None:
        """Leave memory. An answer, a signal or the time `until` brings the run back, to any orchestrator."""
        people = execution.engine.people
        if self._applied == applied:
            state, reason = ("waiting", people.reason) if people.awaited else ("running", "")
            length = await self._node.journals.release(self.tenure, applied, state, reason, 0, until)
            if length == applied:
                self.announce_status(state, reason)
                return self.forget()
            self.receive(length - 1)
        self._leaving = False
        return self.advance()

    async def _read_on(self) -> None:
        try:
            await asyncio.sleep(GAP_PAUSE_S)
            if (start := self._applied) < self._known:
                for seq, entry in enumerate(await self._node.journals.read(self.tenure.run, start), start):
                    self.receive(seq, entry)
        finally:
            self._reading = False
        self.advance()

    async def _finish(self, execution: Execution) -> None:
        if self.closed:
            return
        applied = self._applied
        if applied < self._known or await self.end(execution.result(), applied, self._trace) != applied:
            self._leaving = False
            self.advance()
        elif execution.busy:
            self._dispatcher.abort()

    async def end(self, result: Result, applied: int, trace: RunTrace | None) -> int:
        """Record the result and publish it, unless the journal has grown. Gives its length before that."""
        ended, node = Ended(at=time.time(), result=result), self._node
        length = await node.journals.finish(self.tenure, applied, ended, node.retention_s, trace is not None)
        if length != applied:
            self.receive(length - 1)
            return length
        self.forget()
        self._trace = trace
        self._show(applied, ended)
        if node.metrics:
            node.metrics.ended(self.accepted, ended)
        node.spawn(self._desk.publisher.publish(ended))
        log.info(
            "run ended",
            run=result.id,
            trace_id=result.trace_id,
            status=result.status,
            stop_reason=result.stop_reason,
        )
        return length

    # Once a tick

    def has_waited(self, since: float) -> bool:
        orders = self._execution.engine.orders.queued.values() if self._execution else ()
        return self._unserved_since is not None or any(order.claim.queued_at < since for order in orders)

    def mind_queue(self, served: Collection[str], queues: QueueState | None, now: float) -> None:
        """Send again what NATS lost, and show it when no worker can do a step."""
        if self._execution is None:
            return
        engine = self._execution.engine
        orders = engine.orders.queued.values()
        if queues:
            self._dispatcher.resend_lost((order for order in orders if order.queue in served), queues, now)
        unserved = sorted({order.queue for order in orders if order.queue not in served})
        if bool(unserved) != (self._unserved_since is not None):
            self._unserved_since = now if unserved else None
            state, reason = (
                ("waiting", f"no worker is up for: {', '.join(unserved)}") if unserved else ("running", "")
            )
            self.spawn(self._node.journals.amend(self.tenure, state=state, reason=reason))
            self.announce_status(state, reason)
        if self._unserved_since and now - self._unserved_since > engine.accepted.team.limits.wait_timeout_s:
            self._unserved_since = now
            self._recording += 1
            self.spawn(self._record(LimitReached(at=now, team="", limit="wait_timeout_s")))
