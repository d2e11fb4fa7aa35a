"""Sends orders to the work queues, and notices those that NATS has lost."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from nats import errors

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.messages import BY_REFERENCE, Abort, BudgetTerms, Parcel
from folkmoot.bus.outbox import header_block
from folkmoot.config.budgets import Budget
from folkmoot.engine.steps import Order
from folkmoot.journal.entries import Accepted, to_record
from folkmoot.service.node import Node
from folkmoot.store.journals import Tenure
from folkmoot.task import PRIORITIES
from folkmoot.telemetry.spans import traceparent
from folkmoot.tools.info import WEB_SEARCH

# An order that waits this long behind others is sent again in any case, and then after twice as long.
FIRST_PATIENCE_S = 120


@dataclass(frozen=True)
class QueueState:
    filled: frozenset[str]  # the subjects that hold any order
    intact_since: float  # orders sent before this may be gone


class Dispatcher:
    """The orders of one tenure."""

    def __init__(self, node: Node, holder: str, tenure: Tenure, accepted: Accepted) -> None:
        self._node = node
        self._holder = holder
        self._tenure = tenure
        self._accepted = accepted
        self._priority = accepted.priority
        self._headers = header_block(
            {"Folkmoot-Priority": accepted.priority, "traceparent": traceparent(accepted)}
        )
        self._correlation = int(accepted.nonce, 16)
        self._parcelling: set[tuple[str, int]] = set()

    def send(self, order: Order) -> None:
        run, epoch = self._tenure
        work = {"run": run, "epoch": epoch, "claim": to_record(order.claim), "request": order.request}
        work["format"] = self._accepted.format
        if order.retries:
            work["retries"] = order.retries
        if keys := self._accepted.keys:
            model = self._accepted.models.get(order.claim.model or "")
            if model and model.own_key:
                work["own_key"] = {"name": model.own_key, "handle": keys[model.own_key]}
        if self._accepted.budget and order.claim.hold is not None:
            work["budget"] = self._budget_terms(order, *self._accepted.budget)
        frame = self._frame(order, work)
        if len(frame) <= self._node.outbox.room:
            self._node.outbox.send(subjects.work(order.queue, self._priority), frame, self._headers)
        elif (attempt := (order.claim.step, order.claim.attempt)) not in self._parcelling:
            self._parcelling.add(attempt)  # or copies would pile up while Redis is away
            self._node.spawn(self._send_by_reference(order, frame))

    def resend_lost(self, orders: Iterable[Order], queues: QueueState, now: float) -> None:
        """Sending one twice does no harm, since only the first claim holds."""
        for order in orders:
            waited_s = now - order.sent_at
            if waited_s > self._node.settings.lease_s / 2 and (
                order.sent_at < queues.intact_since
                or subjects.work(order.queue, self._priority) not in queues.filled
                or waited_s > max(FIRST_PATIENCE_S, order.sent_at - order.claim.queued_at)
            ):
                order.sent_at = now
                self.send(order)

    def abort(self, attempts: list[tuple[str, int]] | None = None) -> None:
        abort = Abort(run=self._tenure.run, attempts=attempts).model_dump()
        frame = codec.encode(codec.MessageType.VETO, codec.Priority.CRITICAL, self._holder, (), abort)
        self._node.outbox.send(subjects.ABORT, frame)

    def _budget_terms(self, order: Order, name: str, at_start: Budget) -> dict[str, Any]:
        model, search = (
            self._accepted.models.get(order.claim.model or ""),
            self._accepted.tools.get(WEB_SEARCH),
        )
        return BudgetTerms(
            name=name,
            limits=self._node.config.budgets.get(name, at_start),  # so that a change holds for live runs too
            usd_per_token=model.price.output / 1e6 if model and model.price else 0,
            search_usd=search.allowance.cost_usd if search and search.allowance else 0,
        ).model_dump()

    async def _send_by_reference(self, order: Order, frame: bytes) -> None:
        parcel = Parcel(
            run=self._tenure.run, name=f"{self._tenure.epoch} {order.claim.step} {order.claim.attempt}"
        )
        try:
            await self._node.shelf.put_parcel(parcel.run, parcel.name, frame)
        finally:
            self._parcelling.remove((order.claim.step, order.claim.attempt))
        reference = self._frame(order, parcel.model_dump(), BY_REFERENCE)
        self._node.outbox.send(subjects.work(order.queue, self._priority), reference, self._headers)

    def _frame(self, order: Order, payload: object, flags: int = 0) -> bytes:
        priority = PRIORITIES.index(self._priority)
        return codec.encode(
            codec.MessageType.TASK,
            priority,
            self._holder,
            (order.queue,),
            payload,
            flags,
            None,
            self._correlation,
        )


class QueueWatch:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._created: str | None = None
        self._broke = False
        self._intact_since = 0.0
        node.on_reconnect.append(self._note_break)

    def _note_break(self) -> None:
        self._broke = True

    async def look(self, now: float) -> QueueState | None:
        subject = f"$JS.API.STREAM.INFO.{subjects.WORK_STREAM}"
        # nats-server 2.9.10 can panic at a read of a stream still being made. One with consumers is whole.
        query = b"" if (broke := self._broke) else b'{"subjects_filter":">"}'
        try:
            reply = await self._node.connection.request(subject, query, 1)
        except errors.Error:
            return None
        info = json.loads(reply.data)
        if "error" in info:
            await self._node.provision_if_possible()
            self._broke = True
            return None
        if broke or self._created not in (None, info["created"]):
            self._intact_since = now
        self._created = info["created"]
        if broke:
            self._broke = not info["state"]["consumer_count"]
            return None
        return QueueState(frozenset(info["state"].get("subjects", ())), self._intact_since)
