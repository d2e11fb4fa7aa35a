"""The loop of every service that performs steps: claim, act, commit, tell the owner.

The NATS message is acked as soon as the claim is in Redis. From there the lease answers for the step, so
a long step needs no heartbeat of its own, and a message that comes twice finds the claim taken.
"""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import structlog
from nats import errors
from nats.aio.msg import Msg

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.messages import BY_REFERENCE, Abort, Parcel, WorkOrder
from folkmoot.bus.puller import Puller, work_lanes
from folkmoot.errors import NewerFormat
from folkmoot.models.places import without_place
from folkmoot.service.checkup import examine
from folkmoot.service.job import Job, Ticker
from folkmoot.service.node import Node, new_holder
from folkmoot.service.notifier import Notifier
from folkmoot.store.journals import NotYet
from folkmoot.store.leases import Lease, Offer
from folkmoot.task import SPACE_PREFIX
from folkmoot.work.done import Done

log = structlog.get_logger()

_IN_A_SPACE = SPACE_PREFIX.partition("{")[0]

Perform = Callable[[Job], Awaitable[Done | None]]  # None if it has committed the job itself


@dataclass(frozen=True)
class Capability:
    perform: Perform
    capacity: int
    paced: bool = False  # its steps all wait for one model, so when one must wait, all must
    expires_s: float | None = None  # for a queue that is of no use once its worker has gone


class Worker:
    def __init__(self, node: Node, service: str, queues: Mapping[str, Capability]) -> None:
        self._node = node
        self._queues = dict(queues)
        self._pullers: dict[str, Puller] = {}
        self._withdrawn: set[asyncio.Task[None]] = set()  # steps in hand from queues that it has left
        self._leftovers = Counter[str]()  # by queue
        self._stopping = asyncio.Event()
        self._holder = new_holder(service)
        self.offer = Offer(holder=self._holder, service=service)
        self._lease = Lease(node.pipe, self.offer, node.settings.lease_s)
        self._notifier = Notifier(node, self._holder)
        self._ticker = Ticker()
        self._jobs: dict[str, Job] = {}  # by "<run> <step> <attempt>"
        node.subscribe(subjects.ABORT, self._on_abort)
        node.subscribe(subjects.checkup(self._holder), self._on_checkup)

    async def start(self) -> None:
        await self._renew()
        self._renewing = self._node.every(self._lease.seconds / 4, self._renew)
        for queue, can in list(self._queues.items()):
            await self.serve(queue, can)

    async def serve(self, queue: str, can: Capability) -> None:
        """Take on a queue, or change how its steps are performed."""
        self._queues[queue] = can
        if queue not in self._pullers and not self._stopping.is_set():
            lanes = work_lanes(queue, can.expires_s)
            self._pullers[queue] = await self._node.pull(lanes, can.capacity, partial(self._handle, queue))
            await self._renew()

    async def withdraw(self, queue: str) -> None:
        """Leave a queue's steps to other workers, until `serve` takes it on again."""
        if puller := self._pullers.pop(queue, None):
            await puller.stop()
            self._node.on_reconnect.remove(puller.reset)
            self._withdrawn = {task for task in self._withdrawn | puller.running if not task.done()}

    async def stop(self) -> None:
        """Finish the steps in hand, within the grace period. Those left over are tried again elsewhere."""
        self._stopping.set()
        await asyncio.gather(*(puller.stop() for puller in self._pullers.values()))
        if running := self._withdrawn.union(*(puller.running for puller in self._pullers.values())):
            log.info("finishing the steps in hand", steps=len(running))
            _, left = await asyncio.wait(running, timeout=self._node.settings.grace_s)
            for task in left:
                task.cancel()
        self._renewing.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._lease.retire(), self._lease.seconds)

    async def _renew(self) -> None:
        self.offer.queues = [q for q in self._pullers if self._leftovers[q] < self._queues[q].capacity]
        self.offer.load = dict(
            Counter(filter(None, (job.request.get("tool") for job in self._jobs.values())))
        )
        for claim in (await self._lease.renew()).moot:
            if job := self._jobs.get(claim):
                job.abort()

    async def _on_abort(self, message: Msg) -> None:
        abort = Abort.model_validate(codec.decode(message.data)[1])
        attempts = abort.attempts and set(abort.attempts)
        for job in self._jobs.values():
            claim = job.order.claim
            if job.order.run == abort.run and (not attempts or (claim.step, claim.attempt) in attempts):
                job.abort()

    async def _on_checkup(self, message: Msg) -> bytes:
        asker, node = codec.decode(message.data)[0].source, self._node
        calls_models = not {"model", "judge"}.isdisjoint(self._queues)
        answer = (await examine(node.config, node.models if calls_models else None)).model_dump()
        return codec.encode(codec.MessageType.RESPONSE, codec.Priority.HIGH, self._holder, (asker,), answer)

    async def _handle(self, queue: str, message: Msg) -> None:
        order, parcel = await self._open(message)
        job = order and Job(self._node, self._notifier, self._ticker, order)
        if not job or (key := f"{job.order.run} {job.attempt}") in self._jobs:
            # Until the copy in hand has its claim, it may yet fail or go back: then this one must return.
            if not job or self._jobs[key].claimed:
                self._node.outbox.acknowledge(message)
            return
        self._jobs[key] = job
        try:
            claimed = await job.claim()
            if isinstance(claimed, NotYet):
                await self._put_back(queue, message, claimed.wait_s)
                return
            if claimed and (metrics := self._node.metrics):
                metrics.claimed(job.order, *subjects.lane_of(message.subject))
            self._node.outbox.acknowledge(message)
            if self._queues[queue].paced and (puller := self._pullers.get(queue)):
                puller.speed_up()
            if claimed and (done := await self._perform(self._queues[queue].perform, job, message)):
                await job.commit(done)
        finally:
            del self._jobs[key]
        if parcel and claimed:
            await self._node.shelf.drop_parcel(parcel.run, parcel.name)
        if job.leftover:
            await self._outlast(queue, job.leftover)

    async def _put_back(self, queue: str, message: Msg, wait_s: float) -> None:
        puller = self._pullers.get(queue)
        if wait_s and self._queues[queue].paced and puller:
            # It stays first in its lane, so priorities hold while the model is the bottleneck.
            puller.pause(min(wait_s, 1))  # a request that reports may give some of the wait back
            wait_s = 0
        else:
            wait_s += random.uniform(0.5, 1) * min(0.05 * message.metadata.num_delivered, 2)
        with suppress(errors.Error):
            await message.nak(delay=wait_s or None)

    async def _outlast(self, queue: str, leftover: asyncio.Future[Any]) -> None:
        """It keeps its place. A queue with no other place left is not offered, so its runs wait visibly."""
        stopping = asyncio.ensure_future(self._stopping.wait())
        self._leftovers[queue] += 1
        try:
            await asyncio.wait([leftover, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._leftovers[queue] -= 1
            stopping.cancel()

    async def _open(self, message: Msg) -> tuple[WorkOrder | None, Parcel | None]:
        try:
            header, payload = codec.decode(message.data)
            if not header.flags & BY_REFERENCE:
                return self._as_mine(payload), None
            parcel = Parcel.model_validate(payload)
            frame = await self._node.shelf.get_parcel(parcel.run, parcel.name)
            return self._as_mine(codec.decode(frame)[1]) if frame else None, parcel
        except (ValueError, NewerFormat) as error:
            await self._node.shelf.set_aside(
                message.subject, message.data, f"{type(error).__name__}: {error}"
            )
            return None, None

    def _as_mine(self, payload: Any) -> WorkOrder:
        order: WorkOrder = WorkOrder.__pydantic_validator__.validate_python(payload)
        order.claim.taken(time.time(), self._holder)
        return order

    async def _perform(self, perform: Perform, job: Job, message: Msg) -> Done | None:
        if job.aborted:
            return Done.failed("aborted", "it was no longer needed")
        if job.meter.refusal:
            return job.meter.refusal
        spends = job.order.claim.hold is not None
        task = job.performing = asyncio.current_task()
        try:
            done = await perform(job)
            if done and done.error and job.order.run.startswith(_IN_A_SPACE):
                done.error = done.error.model_copy(update={"message": without_place(done.error.message)})
            return done
        except asyncio.CancelledError:
            if not (job.aborted and task and task.uncancel() == 0):
                raise
            return Done.failed("aborted", "it was no longer needed", unconfirmed=spends)
        except Exception as error:
            trace_id = (message.headers or {}).get("traceparent", "")[3:35]
            log.exception("a step crashed", run=job.order.run, step=job.order.claim.step, trace_id=trace_id)
            # Only the kind of error: nothing has checked its text for keys.
            problem = f"{type(error).__name__} in {self._holder}; its log has more"
            return Done.failed("internal", problem, unconfirmed=spends)
