"""Follows one run."""

import asyncio
import base64
import re
import sys
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from nats import errors
from nats.aio.subscription import Subscription
from pydantic_core import from_json

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.client.api import Api, NoOrchestrator, encode, error_from
from folkmoot.client.ordering import Ordering
from folkmoot.config.settings import env
from folkmoot.errors import FolkmootError, InvalidInput, Unavailable
from folkmoot.journal.events import Event, live_event
from folkmoot.task import Result, RunId, Task
from folkmoot.team import Limits
from folkmoot.validation import Form, parse

POLL_S = 2  # live messages can be lost, so silence is checked against the journal this often
POLL_PATIENCE_S = 5
LISTEN_S = 0.5

_leaving: set[asyncio.Task[None]] = set()


class _Id(Form):
    id: RunId


class Handle:
    """One run. Waiting on it outlasts restarts of any part of the stack."""

    def __init__(self, api: Api, id: str) -> None:
        self._api = api
        self.id = id
        self.trace_id: str | None = None
        self.duplicate = False  # the same task had been submitted under this id before
        self.queued = False  # no orchestrator was up, so the task waits in NATS, unchecked
        self._listening: tuple[Subscription, asyncio.TimerHandle] | None = None

    async def submit_and_listen(self, task: Task) -> None:
        """For a moment, so that a `result` that follows at once need not ask whether it came too late."""
        try:
            live = await self._subscribe(subjects.result(self.id))
        except errors.Error as error:
            raise Unavailable(f"no answer from the stack at {self._api.where}: {error}") from None
        try:
            await self.submit(task)
        except BaseException:
            await _unsubscribe(live)
            raise
        self._listening = live, asyncio.get_running_loop().call_later(LISTEN_S, self._stop_listening)

    def _stop_listening(self) -> None:
        if self._listening:
            _leaving.add(task := asyncio.create_task(_unsubscribe(self._listening[0])))
            task.add_done_callback(_leaving.discard)
            self._listening = None

    async def submit(self, task: Task) -> None:
        body = task.model_dump(exclude_unset=True) | {"id": self.id}
        if (host := self._api.host()) and (id := await host.for_task(self.id, task)):
            body["host"] = id
        headers = _trace_context()
        try:
            reply = await self._api.request("submit", body, headers)
            self.trace_id, self.duplicate = reply["trace_id"], reply["duplicate"]
        except NoOrchestrator as absent:
            try:
                await self._api.connection.jetstream().publish(subjects.SUBMIT, encode(body), headers=headers)
            except errors.Error:
                raise absent from None
            self.queued = True

    async def get(self) -> dict[str, Any]:
        """Its `status`, and its `result` once it has one."""
        run: dict[str, Any] = await self._api.request("get", {"id": self.id})
        return run

    async def cancel(self, step: str | None = None) -> bool:
        """The run, or only the nested team that `step` is in. False if that had ended already."""
        within = {"step": step} if step else {}
        return bool((await self._api.request("cancel", {"id": self.id, **within}))["cancelled"])

    async def answer(
        self,
        question: str,
        answer: Any,
        *,
        arguments: Mapping[str, Any] | None = None,
        reason: str | None = None,
        by: str | None = None,
    ) -> bool:
        """`question` is an id, and an approval takes True or False. False if it had this answer already."""
        more = _given(arguments=arguments, reason=reason, by=by)
        reply = await self._api.request(
            "answer", {"id": self.id, "question": question, "answer": answer, **more}
        )
        return not reply["duplicate"]

    async def feedback(
        self, text: str, *, by: str | None = None, key: str | None = None, **data: Any
    ) -> bool:
        return await self.signal("feedback", text=text, by=by, key=key, **data)

    async def signal(
        self, name: str, /, *, by: str | None = None, key: str | None = None, **data: Any
    ) -> bool:
        """Send the pattern what it listens for, such as `add_task`. False if this `key` was sent before."""
        if taken := sorted(data.keys() & {"id", "name"}):  # or the signal would go to another run
            raise InvalidInput("no signal has a field of this name", (taken[0],))
        reply = await self._api.request(
            "signal", {**data, "id": self.id, "name": name, **_given(by=by, key=key)}
        )
        return not reply["duplicate"]

    async def fork(
        self,
        step: str,
        *,
        answer: Any = None,
        instructions: str | None = None,
        model: str | None = None,
        limits: Limits | Mapping[str, Any] | None = None,
        id: str | None = None,
    ) -> "Handle":
        """A new run that keeps all that began before `step`. `answer` stands in for that step's result."""
        return await self._again(
            "fork", id, limits, step=step, answer=answer, instructions=instructions, model=model
        )

    async def retry(
        self,
        *,
        rerun: str | Sequence[str] = (),
        limits: Limits | Mapping[str, Any] | None = None,
        id: str | None = None,
    ) -> "Handle":
        """A new run that keeps the steps that succeeded, but for those in `rerun`."""
        return await self._again(
            "retry", id, limits, rerun=[rerun] if isinstance(rerun, str) else list(rerun)
        )

    async def _again(
        self, verb: str, id: str | None, limits: Limits | Mapping[str, Any] | None, **fields: Any
    ) -> "Handle":
        if isinstance(limits, Limits):
            limits = limits.model_dump(exclude_unset=True)
        if host := self._api.host():
            await host.for_fork_of(self.id)
        reply = await self._api.request(verb, _given(id=self.id, new_id=id, limits=limits or None, **fields))
        handle = Handle(self._api, reply["id"])
        handle.trace_id, handle.duplicate = reply["trace_id"], reply["duplicate"]
        return handle

    async def result(self) -> Result:
        early, heard_all = None, False
        if self._listening:
            (early, timer), self._listening = self._listening, None
            timer.cancel()
            heard_all = not (self.queued or self.duplicate)
        async with self._subscribed(subjects.result(self.id), early) as live:
            while True:
                with suppress(Unavailable):
                    if not heard_all and (result := (await self._poll())["result"]):
                        return Result.model_validate(result)
                heard_all = False
                with suppress(errors.TimeoutError):
                    result = from_json((await live.next_msg(POLL_S)).data or b"{}")
                    if result.get("id") != self.id or "output" not in result:
                        continue  # the reply to a client that gave this subject as its inbox
                    # A rejection may be of another task under this id, so `get` has the last word on it.
                    if not result.get("truncated") and result["status"] != "rejected":
                        return Result.model_validate(result)

    async def records(self) -> list[dict[str, Any]]:
        """The journal as it is stored."""
        found: list[dict[str, Any]] = []
        while page := (await self._api.request("entries", {"id": self.id, "after": len(found) - 1}))[
            "entries"
        ]:
            found += (codec.unpack(base64.b64decode(packed)) for packed in page)
        return found

    async def journal(self, after: int = -1) -> AsyncIterator[Event]:
        """The events recorded so far."""
        while True:
            page = await self._api.request("events", {"id": self.id, "after": after})
            for event in page["events"]:
                after = event["seq"]
                yield event
            if not page["more"]:
                return

    async def events(self, after: int = -1, *, submitting: Task | None = None) -> AsyncGenerator[Event, None]:
        """Every journaled event once and in order, with streamed text between, until `run_ended`.

        With `submitting`, the task is sent once this listens, so that none of its text is missed.
        """
        order = Ordering(after)
        async with self._subscribed(subjects.events(self.id)) as live:
            if submitting:
                await self.submit(submitting)
            heard_all = submitting is not None and not (self.queued or self.duplicate)
            check_at = time.monotonic() + POLL_S * heard_all
            while not order.ended:
                if order.has_gap or (time.monotonic() >= check_at and not live.pending_msgs):
                    order.has_gap = False
                    async for recorded in self._recorded(order):
                        for event in order.add(recorded):
                            yield event
                    check_at = time.monotonic() + POLL_S
                    continue
                try:
                    message = await live.next_msg(max(check_at - time.monotonic(), 0.01))
                except errors.TimeoutError:
                    continue
                if (heard := from_json(message.data or b"{}")).get("run") != self.id or "type" not in heard:
                    continue  # as in `result`
                for event in order.add(heard):
                    if "seq" in event:
                        check_at = time.monotonic() + POLL_S
                    yield event

    async def _recorded(self, order: Ordering) -> AsyncIterator[Event]:
        """What the journal has beyond `order`, and then the run's status."""
        try:
            run = await self._poll()
            if run["status"] == "rejected":
                raise error_from(**run["result"]["error"])
            async for event in self.journal(order.after):
                yield event
        except Unavailable as error:
            run = {"status": "waiting", "reason": str(error), "result": None}
        order.ended |= run["result"] is not None  # also when the reader began past its end
        if not order.ended:
            yield live_event("status", self.id, status=run["status"], reason=run.get("reason"))

    async def _poll(self) -> dict[str, Any]:
        """`get`, for a caller that asks again: a request that died with its orchestrator is soon given up."""
        try:
            return await asyncio.wait_for(self.get(), POLL_PATIENCE_S)
        except TimeoutError:
            raise Unavailable(f"no answer from the stack at {self._api.where}") from None
        except FolkmootError as error:
            if self.queued and error.code == "not_found":
                raise Unavailable("the task is queued for an orchestrator") from None
            raise

    @asynccontextmanager
    async def _subscribed(
        self, subject: str, early: Subscription | None = None
    ) -> AsyncIterator[Subscription]:
        subscription = early or await self._subscribe(subject)
        try:
            yield subscription
        finally:
            await _unsubscribe(subscription)

    async def _subscribe(self, subject: str) -> Subscription:
        parse(_Id, {"id": self.id})  # it goes into a subject
        return await self._api.connection.subscribe(subject)


async def _unsubscribe(subscription: Subscription) -> None:
    with suppress(errors.Error):
        await subscription.unsubscribe()


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _trace_context() -> dict[str, str] | None:
    """Continue the caller's trace: its current span if its program traces at all, or else TRACEPARENT."""
    carrier: dict[str, str] = {}
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(carrier)
    if not carrier and re.fullmatch("[0-9a-f-]{55,512}", inherited := env("TRACEPARENT") or ""):
        carrier["traceparent"] = inherited
    return carrier or None
