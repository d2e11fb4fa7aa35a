"""One claimed attempt in a worker: its streamed text on the way out, and its result."""

import asyncio
from typing import Any, Literal

from folkmoot import codec
from folkmoot.bus import faults
from folkmoot.bus.messages import WorkOrder
from folkmoot.journal.entries import to_record
from folkmoot.journal.events import live_event
from folkmoot.service.metering import Meter
from folkmoot.service.node import Node
from folkmoot.service.notifier import Notifier
from folkmoot.store.journals import Appended, BoardWrite, NotYet, Tenure
from folkmoot.work.done import Done
from folkmoot.work.records import Tally

DELTA_PAUSE_S = 0.05  # streamed text goes out in pieces this far apart, not token by token
DELTA_CHARS = 100_000


class Ticker:
    """Sends the text that jobs have streamed, all of them together and on one timer."""

    def __init__(self) -> None:
        self._jobs: set[Job] = set()
        self._is_set = False
        self.discard = self._jobs.discard

    def add(self, job: "Job") -> None:
        self._jobs.add(job)
        if not self._is_set:
            self._is_set = True
            asyncio.get_running_loop().call_later(DELTA_PAUSE_S, self._tick)

    def _tick(self) -> None:
        self._is_set = False
        for job in list(self._jobs):
            job.flush_deltas()


class Job:
    def __init__(self, node: Node, notifier: Notifier, ticker: Ticker, order: WorkOrder) -> None:
        self._node = node
        self._notifier = notifier
        self._ticker = ticker
        self.order = order
        self.request = order.request
        self.attempt = f"{order.claim.step} {order.claim.attempt}"
        self.meter = Meter(order, node.config.models.get(order.claim.model or ""))
        self.performing: asyncio.Task[Any] | None = None
        self.leftover: asyncio.Future[Any] | None = None  # work that was given up and could not be stopped
        self.claimed = self.aborted = False
        self._deltas: list[str] = []
        self._delta_kind = "text"

    async def claim(self) -> bool | NotYet:
        order, claim, meter = self.order, self.order.claim, self.meter
        hold = claim.hold  # the meter replaces it if it changes anything
        while True:
            terms, record = meter.terms(), to_record(claim)
            entry = codec.pack(record)
            reply = await self._node.journals.claim(
                Tenure(order.run, order.epoch),
                self.attempt,
                agent=claim.agent,
                entry=entry,
                holder=claim.worker,
                model=meter.model,
                terms=terms,
            )
            if isinstance(reply, Appended):
                if claim.hold is hold:
                    taken = order.epoch, claim.step, claim.attempt, claim.at, claim.worker
                    self._notifier.tell(order.run, reply, claim=taken)
                else:
                    self._notifier.tell(order.run, reply, record, len(entry))
                self.claimed = True
                return True
            if isinstance(reply, dict):
                meter.make_do(reply)
            elif reply is None or not (reply.cooling and meter.falls_back(reply.wait_s)):
                return reply or False

    async def commit(self, done: Done, write: BoardWrite | None = None, tally: Tally | None = None) -> bool:
        """False if the board has changed since it was read, so that the step must be decided again."""
        faults.reach("performed", self.order.claim.kind)
        self.performing = None
        self.flush_deltas()
        order = self.order
        try:
            entry = codec.pack(record := to_record(done.entry(order.claim)))
        except ValueError as error:
            done.output, done.error = (
                None,
                Done.failed("bad_output", f"cannot store the output: {error}").error,
            )
            entry, write = codec.pack(record := to_record(done.entry(order.claim))), None
        appended = await self._node.journals.commit(
            order.run,
            self.attempt,
            entry=entry,
            holder=order.claim.worker,
            settles=done.error is None,
            settlement=self.meter.settlement(done),
            write=write,
            tally=tally,
        )
        if isinstance(appended, Appended):
            self._notifier.tell(order.run, appended, record, len(entry))
        if self._node.metrics and appended != "stale":
            self._node.metrics.performed(order, done, record["at"])
        return appended != "stale"

    def abort(self) -> None:
        if not self.aborted:
            self.aborted = True
            if self.performing:
                self.performing.cancel()

    def on_delta(self, kind: Literal["text", "reasoning"], text: str) -> None:
        if kind != self._delta_kind:
            self.flush_deltas()
            self._delta_kind = kind
        if not self._deltas:
            self._ticker.add(self)
        self._deltas.append(text)

    def flush_deltas(self) -> None:
        if self._deltas:
            self._ticker.discard(self)
            text, self._deltas = "".join(self._deltas), []
            claim = self.order.claim
            for start in range(0, len(text), DELTA_CHARS):
                fields = {"attempt": claim.attempt, "text": text[start : start + DELTA_CHARS]}
                self._node.outbox.announce(
                    live_event(self._delta_kind, self.order.run, claim.step, claim.agent, **fields)
                )
