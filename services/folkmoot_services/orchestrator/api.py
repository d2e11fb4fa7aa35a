"""Answers `folkmoot.api.<verb>`, in JSON."""

import asyncio
import base64
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import structlog
from nats.aio.msg import Msg
from pydantic_core import to_json

from folkmoot.bus import subjects
from folkmoot.contract.requests import About, BlobChunk, BlobQuery, Draft, EventsQuery, ListQuery
from folkmoot.errors import FolkmootError, InvalidInput, Unavailable
from folkmoot.journal.events import to_event
from folkmoot.service.node import Node
from folkmoot.store.listing import describe_run, find_run, list_runs
from folkmoot.task import MAX_TASK_BYTES
from folkmoot.validation import parse, parse_object, unknown
from folkmoot_services.orchestrator.intake import Intake, Rejected, traceparent_of
from folkmoot_services.orchestrator.owner import Owner
from folkmoot_services.orchestrator.verbs.archive import Archive
from folkmoot_services.orchestrator.verbs.doctor import Doctor
from folkmoot_services.orchestrator.verbs.forks import Forks
from folkmoot_services.orchestrator.verbs.inventory import Inventory
from folkmoot_services.orchestrator.verbs.onlooker import Onlooker
from folkmoot_services.orchestrator.verbs.recovery import Recovery
from folkmoot_services.orchestrator.verbs.reuse import Reuse
from folkmoot_services.orchestrator.verbs.stats import Stats
from folkmoot_services.orchestrator.verbs.steering import Steering

log = structlog.get_logger()

AT_ONCE = 512
REDIS_PATIENCE_S = 3
LONGEST_WAIT_S = 30
NEEDS_ROOM = ("submit", "ensure", "fork", "retry", "resubmit", "blob_put")
Body = dict[str, Any]


class Api:
    def __init__(self, node: Node, owner: Owner, intake: Intake) -> None:
        self._node = node
        self._intake = intake
        onlooker = Onlooker(node, owner.patterns)
        forks, steering = Forks(node, intake), Steering(node, owner, intake.deferral, onlooker)
        recovery, self._stats = Recovery(node, owner, intake), Stats(node, owner.holder)
        archive, inventory = (
            Archive(node, intake.deferral),
            Inventory(node, intake.offerings, intake.describer),
        )
        self._verbs: dict[str, Callable[[Body], Awaitable[Body]]] = {
            "get": self._get,
            "events": self._events,
            "list": self._list,
            "cancel": steering.cancel,
            "ensure": Reuse(node, owner, intake).ensure,
            "progress": archive.progress,
            "task": archive.task,
            "details": onlooker.details,
            "export": archive.export,
            "entries": archive.entries,
            "delete": archive.delete,
            "answer": steering.answer,
            "fork": forks.fork,
            "retry": forks.retry,
            **{
                verb: partial(steering.signal, verb)
                for verb in ("feedback", "add_task", "assign_task", "complete_task")
            },
            "signal": steering.named_signal,
            "validate": self._validate,
            "patterns": inventory.patterns,
            "agents": inventory.agents,
            "teams": inventory.teams,
            "models": inventory.models,
            "set_aside": recovery.set_aside,
            "resubmit": recovery.resubmit,
            "discard": recovery.discard,
            "unpark": recovery.unpark,
            "stats": self._stats.answer,
            "doctor": Doctor(node, owner.holder, intake).answer,
            "blob_put": self._blob_put,
            "blob_get": self._blob_get,
        }
        self._in_hand: dict[asyncio.Timeout, float] = {}  # each request's limit, and when it came
        self._stop_answering = node.subscribe(f"{subjects.API}.>", self._answer, "orchestrator", AT_ONCE)

    def start(self) -> None:
        self._stats.start()
        self._node.every(REDIS_PATIENCE_S / 12, self._give_up_on_redis)

    async def stop(self) -> None:
        await self._stop_answering()

    async def _answer(self, message: Msg) -> bytes:
        try:
            async with self._patience():
                answer, run = await self._dispatch(message)
                if len(reply := to_json(answer)) > self._node.outbox.room:
                    id = secrets.token_hex(16)
                    size = await self._node.shelf.write_blob(id, 0, reply)
                    await self._node.shelf.tie_blob(id, run)
                    reply = to_json({"blob": {"id": id, "size": size}})
        except FolkmootError as error:
            if not message.reply and not isinstance(error, Rejected | Unavailable):
                with suppress(Unavailable):
                    async with self._patience():
                        await self._node.shelf.set_aside(message.subject, message.data, str(error))
            where = {"path": error.path} if isinstance(error, InvalidInput) and error.path else {}
            reply = to_json({"error": {"code": error.code, "message": error.message[:4000], **where}})
        except Exception as error:
            log.exception("could not answer a request", subject=message.subject)
            reply = to_json({"error": {"code": "internal", "message": type(error).__name__}})
        return reply

    @asynccontextmanager
    async def _patience(self) -> AsyncIterator[None]:
        """Rather a clear refusal than silence while Redis is away. Every verb is safe to send again."""
        try:
            async with asyncio.timeout(LONGEST_WAIT_S) as limit:
                self._in_hand[limit] = time.monotonic()
                try:
                    yield
                finally:
                    del self._in_hand[limit]
        except TimeoutError:
            raise self._unavailable() from None

    async def _give_up_on_redis(self) -> None:
        if self._node.pipe.trouble:
            for limit, since in self._in_hand.items():
                if time.monotonic() - since > REDIS_PATIENCE_S and not limit.expired():
                    limit.reschedule(0)

    def _unavailable(self) -> Unavailable:
        pipe = self._node.pipe
        return Unavailable(f"Redis at {pipe.where} is not taking commands: {pipe.trouble or 'no answer'}")

    async def _dispatch(self, message: Msg) -> tuple[Body, str | None]:
        """Gives the reply, and the run that it is about, if any."""
        verb = message.subject.removeprefix(f"{subjects.API}.")
        if verb != "submit" and verb not in self._verbs:
            raise FolkmootError("unknown_verb", unknown("verb", verb, ["submit", *self._verbs]))
        if verb in NEEDS_ROOM and not await self._node.pipe.has_room():
            raise self._unavailable()  # at once, or a flood of these would keep the reads waiting
        body = parse_object(message.data.strip() or b"{}")
        if blob := parse(About, {"id": body["blob"]}).id if body.keys() == {"blob"} else None:
            body = parse_object(await self._node.shelf.read_blob(blob, 0, MAX_TASK_BYTES))
        if verb == "submit":
            reply = await self._intake.submit(body, traceparent_of(message))
        else:
            reply = await self._verbs[verb](body)
        run = reply.get("id") or body.get("id")
        if blob:
            await self._node.shelf.tie_blob(blob, run)
        return reply, run

    async def _get(self, body: Body) -> Body:
        id = parse(About, body).id
        if not (run := await describe_run(self._node.pipe, id)):
            if held := await self._intake.deferral.status(id):
                return held
            if result := await self._node.shelf.rejection(id):
                return {"id": id, "status": result.status, "result": result, "questions": []}
            run = await find_run(self._node.pipe, id)  # it may just have been let in
        ended = await self._node.journals.ending(id) if "ended_at" in run else None
        return run | {"result": ended and ended.result}

    async def _events(self, body: Body) -> Body:
        query = parse(EventsQuery, body)
        entries = await self._node.journals.read(query.id, query.after + 1, query.limit + 1)
        if not entries:
            await self._get({"id": query.id})
        events = [
            to_event(query.id, seq, entry)
            for seq, entry in enumerate(entries[: query.limit], query.after + 1)
        ]
        return {"events": events, "more": len(entries) > query.limit}

    async def _list(self, body: Body) -> Body:
        query = parse(ListQuery, body)
        runs, next = await list_runs(
            self._node.pipe, query.limit, query.before, query.status, query.labels, query.search
        )
        return {"runs": runs, "next": next}

    async def _validate(self, body: Body) -> Body:
        accepted = await self._intake.check(parse(Draft, body), "validate", team_only=True)
        return {"valid": True, "team": accepted.team.model_dump(exclude_defaults=True)}

    async def _blob_put(self, body: Body) -> Body:
        chunk = parse(BlobChunk, body)
        if chunk.offset + len(chunk.data) > MAX_TASK_BYTES:
            raise InvalidInput(f"a request may hold {MAX_TASK_BYTES // 2**20} MiB", code="too_large")
        id = chunk.id or secrets.token_hex(16)
        return {"id": id, "size": await self._node.shelf.write_blob(id, chunk.offset, chunk.data)}

    async def _blob_get(self, body: Body) -> Body:
        query = parse(BlobQuery, body)
        data = await self._node.shelf.read_blob(query.id, query.offset, self._node.outbox.room // 2)
        if not data:
            raise FolkmootError("not_found", f"the blob {query.id!r} has nothing at offset {query.offset}")
        return {"data": base64.b64encode(data).decode()}
