"""The runs that one process owns: how it comes by them, and the tick that keeps them all moving."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial

import structlog
from nats.aio.msg import Msg

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.messages import Notices
from folkmoot.errors import Unavailable
from folkmoot.journal.entries import FORMAT, Accepted
from folkmoot.journal.events import to_event
from folkmoot.service.node import Node
from folkmoot.store.journals import UNRELATED, Lineage, Tenure, needs_of
from folkmoot.store.leases import Lease, Offer, Outlook
from folkmoot.teamwork.pattern import Pattern
from folkmoot_services.orchestrator.adoption import Adoption
from folkmoot_services.orchestrator.dispatch import QueueWatch
from folkmoot_services.orchestrator.live_run import Desk, LiveRun
from folkmoot_services.orchestrator.publisher import Publisher
from folkmoot_services.orchestrator.tracer import Tracer

log = structlog.get_logger()

LONGEST_TICK_S = 0.5


class Owner:
    def __init__(
        self,
        node: Node,
        offer: Offer,
        patterns: Mapping[str, Pattern],
        tracer: Tracer,
        look: Callable[[], Awaitable[Outlook]],
    ) -> None:
        """It takes the runs that `offer` can run, of those that `look` finds."""
        self._node = node
        self.holder = offer.holder
        self.patterns: dict[str, Pattern] = {}
        self._tracer = tracer
        self._look = look
        self._adoption = Adoption(node, tracer)
        self._desk = Desk(
            node, self.holder, self.patterns, Publisher(node), tracer, self._forget, self._adoption.park
        )
        self._lease = Lease(node.pipe, offer, node.settings.lease_s)
        self._learn(patterns)
        self._queues = QueueWatch(node)
        self._runs: dict[str, LiveRun] = {}
        self._accepting = 0
        self._needs: set[str] = set()  # under which ready runs may be waiting for this process
        self._served: set[str] = set()
        self._holders: set[str] = set()
        self._connected_at = time.monotonic()
        self._wanting = asyncio.Event()
        self._stopping = False
        node.subscribe(subjects.READY, self._on_ready)

    async def start(self) -> None:
        node = self._node
        # Two messages for each step come here, so this one goes without FastStream's cost.
        self._inbox = await node.connection.subscribe(subjects.owner(self.holder), cb=self._on_notices)
        self._tracer.start()
        await self._renew()
        await self._look_around()
        tick_s = min(self._lease.seconds / 8, LONGEST_TICK_S)
        self._loops = [
            node.every(tick_s, partial(self._renew, patiently=True)),
            node.every(tick_s, self._look_around),
            node.every(tick_s, self._mind_queues),
            node.spawn(self._take_forever()),
        ]

    async def stop(self) -> None:
        """Hand every run back at once. Steps in flight go on, and the next owner finds their results."""
        self._stopping = True
        for loop in self._loops:
            loop.cancel()
        for run in list(self._runs.values()):
            self._forget(run)
        await self._tracer.stop()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._lease.retire(), self._lease.seconds)
            self.call_others()

    async def add_patterns(self, patterns: Mapping[str, Pattern]) -> None:
        self._learn(patterns)
        await self._renew()
        self.call_others()  # they may have parked runs for want of these

    def _learn(self, patterns: Mapping[str, Pattern]) -> None:
        self.patterns |= patterns
        offer = self._lease.offer
        offer.format, offer.patterns = FORMAT, {name: one.version for name, one in self.patterns.items()}

    async def accept(self, accepted: Accepted, fingerprint: str, lineage: Lineage = UNRELATED) -> str:
        """Journal a task, and start it here if none is waiting before it."""
        has_room = len(self._runs) + self._accepting < self._node.settings.max_runs and not self._needs
        host = None if accepted.versions.keys() <= self.patterns.keys() else accepted.host
        starts = (has_room or accepted.priority == "critical") and not (self._stopping or host)
        config = self._node.config
        # So that a flood which has reached the limit does not lock out what is critical.
        most_a_minute = config.max_runs_per_minute * (2 if accepted.priority == "critical" else 1)
        self._accepting += 1
        try:
            verdict, epoch = await self._node.journals.accept(
                accepted,
                fingerprint,
                holder=self.holder if starts else None,
                most_waiting=config.max_waiting_runs,
                most_a_minute=most_a_minute,
                host=host,
                lineage=lineage,
            )
        finally:
            self._accepting -= 1
        if verdict == "full":
            most = config.max_waiting_runs
            raise Unavailable(f"{most:,} runs of this kind are queued, which is max_waiting_runs; try later")
        if verdict == "fast":
            most = config.max_runs_per_minute
            raise Unavailable(f"new runs come faster than max_runs_per_minute, which is {most:,}; try later")
        if verdict != "new":
            return verdict
        log.info(
            "accepted a task", run=accepted.id, trace_id=accepted.trace.id, pattern=accepted.team.pattern
        )
        self._node.outbox.announce(to_event(accepted.id, 0, accepted))
        if host:
            self.call_others()
        elif not epoch:
            self._needs.add(needs_of(accepted.format, accepted.versions))
            self._wanting.set()
        elif run := self._hold(Tenure(accepted.id, epoch)):
            if self._node.metrics:
                self._node.metrics.admitted(accepted, time.time())
            run.begin(accepted)
            run.advance()
        return verdict

    # Holding runs

    def _hold(self, tenure: Tenure) -> LiveRun | None:
        held = self._runs.get(tenure.run)
        if self._stopping or (held and held.tenure.epoch >= tenure.epoch):
            return None
        if held:
            held.close()
        run = self._runs[tenure.run] = LiveRun(self._desk, tenure)
        return run

    def _adopt(self, tenure: Tenure) -> None:
        if run := self._hold(tenure):
            run.spawn(self._adoption.adopt(run))

    def _forget(self, run: LiveRun) -> None:
        run.close()
        if self._runs.get(run.tenure.run) is run:
            del self._runs[run.tenure.run]
        if self._needs:
            self._wanting.set()

    async def _take_forever(self) -> None:
        while True:
            await self._wanting.wait()
            self._wanting.clear()
            if self._cut_off:
                continue
            needs, room = set(self._needs), self._node.settings.max_runs - len(self._runs)
            taken, more = await self._node.journals.take(self.holder, room, list(needs))
            for tenure in taken:
                self._adopt(tenure)
            if more and taken:
                self._wanting.set()
            elif not more and not self._wanting.is_set():
                self._needs -= needs

    def call_others(self) -> None:
        """Some run is ready, which spares them the wait for their next tick."""
        frame = codec.encode(codec.MessageType.STATE_SYNC, codec.Priority.HIGH, self.holder, (), None)
        self._node.outbox.send(subjects.READY, frame)

    async def _on_ready(self, _: Msg) -> None:
        await self._look_around()

    async def _on_notices(self, message: Msg) -> None:
        try:
            notices = Notices.validate_python(codec.decode(message.data)[1])
        except ValueError as error:
            self._node.spawn(self._node.shelf.set_aside(message.subject, message.data, str(error)))
            return
        touched: dict[LiveRun, None] = {}
        for id, seq, entry, claim in notices:
            if run := self._runs.get(id):
                run.receive(seq, run.as_claimed(*claim) if claim else entry)
                touched[run] = None
        for run in touched:
            run.advance()

    # The tick

    async def _renew(self, *, patiently: bool = False) -> None:
        """Redis's own account of this process's runs makes up for any message that went missing.

        Under load most of those are only on their way, so the tick gives them until the next one.
        """
        before = list(self._runs.values())
        if self._cut_off:
            for run in before:
                self._forget(run)
            return await self._lease.retire()
        lengths = (await self._lease.renew()).lengths
        for run in before:
            if length := lengths.pop(run.tenure, None):
                run.catch_up(length, patiently)
            else:
                self._forget(run)
        for tenure in lengths:
            self._adopt(tenure)
        return None

    @property
    def _cut_off(self) -> bool:
        """Without NATS its runs would stand still, while a replica that has NATS could go on with them."""
        if self._node.connection.is_connected:
            self._connected_at = time.monotonic()
        return time.monotonic() - self._connected_at > 2 * self._lease.seconds

    async def _look_around(self) -> None:
        needs, offers, strays = await self._look()
        self._served = {queue for offer in offers for queue in offer.queues}
        mine = strays.union(filter(self._lease.offer.can_run, needs))
        self._needs -= set(needs) - mine
        if mine:
            self._needs.update(mine)
            self._wanting.set()
        before, self._holders = self._holders, {offer.holder for offer in offers}
        if before - self._holders and not self._stopping:
            await self._renew()  # only this tells that the claims of one who left were journaled as lost

    async def _mind_queues(self) -> None:
        now = time.time()
        if slow := [run for run in self._runs.values() if run.has_waited(now - self._lease.seconds / 2)]:
            queues = await self._queues.look(now)
            for run in slow:
                run.mind_queue(self._served, queues, now)
