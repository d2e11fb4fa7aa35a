"""The runs that one orchestrator owns: how it comes by them, and the tick that keeps them all moving."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import structlog
from nats.aio.msg import Msg

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.messages import Notices
from folkmoot.errors import FolkmootError, NewerFormat, Unavailable
from folkmoot.journal.entries import FORMAT, Accepted, Entry, to_record
from folkmoot.journal.events import to_event
from folkmoot.service.job import Notifier
from folkmoot.service.node import Node, new_holder
from folkmoot.store.journals import UNRELATED, Appended, Lineage, Tenure, needs_of
from folkmoot.store.leases import Lease, Offer
from folkmoot.store.listing import describe_run
from folkmoot.teamwork.pattern import Pattern
from folkmoot_services.orchestrator.adoption import Adoption
from folkmoot_services.orchestrator.dispatch import QueueWatch
from folkmoot_services.orchestrator.live_run import Desk, LiveRun
from folkmoot_services.orchestrator.publisher import Publisher
from folkmoot_services.orchestrator.tracer import Tracer

log = structlog.get_logger()

LONGEST_TICK_S = 0.5


class Owner:
    def __init__(self, node: Node, patterns: Mapping[str, Pattern], *, guest: bool = False) -> None:
        """A `guest` lives in a user's program, and takes only the runs of the hosts that it is given."""
        self._node = node
        self.holder = new_holder(service := "host" if guest else "orchestrator")
        self._guest = guest
        self.patterns = patterns = dict(patterns)
        self.publisher = Publisher(node)
        self._tracer = Tracer(node)
        self._chores = {
            "publish": self.publisher.publish_again,
            "purge": self.publisher.purge,
            "trace": self._tracer.catch_up,
        }
        self._adoption = Adoption(node, self._tracer)
        self._desk = Desk(
            node, self.holder, patterns, self.publisher, self._tracer, self._forget, self._adoption.park
        )
        versions = {name: pattern.version for name, pattern in patterns.items()}
        offer = Offer(
            holder=self.holder, service=service, format=FORMAT, patterns=versions, hosts=[] if guest else None
        )
        self._lease = Lease(node.pipe, offer, node.settings.lease_s)
        self._notifier = Notifier(node, self.holder)
        self._queues = QueueWatch(node)
        self._runs: dict[str, LiveRun] = {}
        self._accepting = 0
        self._needs: set[str] = set()  # under which ready runs may be waiting for this process
        self._served: set[str] = set()
        self._unreadable: set[str] = set()
        self._holders: set[str] = set()
        self._orchestrators: set[tuple[str, ...]] = set()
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
        await self._sweep()
        tick_s = min(self._lease.seconds / 8, LONGEST_TICK_S)
        self._loops = [
            node.every(tick_s, partial(self._renew, patiently=True)),
            node.every(tick_s, self._sweep),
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

    async def host(self, id: str, patterns: Mapping[str, Pattern], *, stack_redacts: bool) -> None:
        self._tracer.leaves_spans_due = stack_redacts
        offer = self._lease.offer
        self.patterns |= patterns
        offer.patterns = {name: pattern.version for name, pattern in self.patterns.items()}
        offer.hosts = sorted({id, *(offer.hosts or ())})
        await self._renew()
        self.call_others()  # they may have parked its runs

    # From the API and the intake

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

    async def signal(self, id: str, token: str, entry: Entry, *, stops: bool = False) -> str:
        verdict, appended = await self._node.journals.signal(id, token, entry, stops=stops)
        if verdict == "unknown":
            raise FolkmootError("not_found", f"there is no run {id!r}")
        self.tell(id, appended, entry)
        return verdict

    def tell(self, id: str, appended: Appended | None, entry: Entry) -> None:
        if appended and appended.owner:
            record = to_record(entry)  # or the owner would wait for it, and then read it
            self._notifier.tell(id, appended, record, len(codec.pack(record)))
        elif appended:
            self.call_others()

    async def status(self, id: str) -> dict[str, Any]:
        if run := await describe_run(self._node.pipe, id):
            return run
        raise FolkmootError("not_found", f"there is no run {id!r}")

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
        frame = codec.encode(codec.MessageType.STATE_SYNC, codec.Priority.HIGH, self.holder, (), None)
        self._node.outbox.send(subjects.READY, frame)

    async def _on_ready(self, _: Msg) -> None:
        await self._sweep()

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

    async def _sweep(self) -> None:
        chores, needs, offers = await (self._lease.look() if self._guest else self._lease.sweep())
        orchestrators = {(offer.holder, *(offer.hosts or ())) for offer in offers if offer.patterns}
        if orchestrators - self._orchestrators and not self._guest:
            self._node.spawn(self._node.journals.unpark_all())
        self._orchestrators = orchestrators
        self._served = {queue for offer in offers for queue in offer.queues}
        # A run that no orchestrator can replay is taken all the same, to be parked with its reason.
        orphaned = set() if self._guest else {n for n in needs if not any(o.can_run(n) for o in offers)}
        mine = orphaned.union(filter(self._lease.offer.can_run, needs))
        self._needs -= set(needs) - mine
        if mine:
            self._needs |= mine
            self._wanting.set()
        for what, run in chores:
            self._node.spawn(self._do_chore(what, run))
        before, self._holders = self._holders, {offer.holder for offer in offers}
        if before - self._holders and not self._stopping:
            await self._renew()  # only this tells that the claims of one who left were journaled as lost

    async def _do_chore(self, what: str, run: str) -> None:
        try:
            await self._chores[what](run)
        except NewerFormat as error:  # it stays due, for an orchestrator that can read it
            if error.message not in self._unreadable:
                self._unreadable.add(error.message)
                log.warning("left a result or a trace to a newer orchestrator", run=run, cause=error.message)

    async def _mind_queues(self) -> None:
        now = time.time()
        if slow := [run for run in self._runs.values() if run.has_waited(now - self._lease.seconds / 2)]:
            queues = await self._queues.look(now)
            for run in slow:
                run.mind_queue(self._served, queues, now)
