"""The verbs by which people answer a run, steer it and stop it."""

import asyncio
import secrets
import time
from typing import Any

from folkmoot import codec
from folkmoot.contract.requests import Answer, Cancel, Envelope
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.journal.entries import Answered, Cancelled, Entry, LimitReached, Signal, to_record
from folkmoot.service.node import Node
from folkmoot.service.notifier import Notifier
from folkmoot.store.journals import Appended, patterns_in
from folkmoot.store.listing import find_run
from folkmoot.teamwork.people import check_answer
from folkmoot.validation import parse, unknown
from folkmoot_services.orchestrator.deferral import Deferral
from folkmoot_services.orchestrator.owner import Owner
from folkmoot_services.orchestrator.verbs.onlooker import Onlooker

Body = dict[str, Any]


class Steering:
    def __init__(self, node: Node, owner: Owner, deferral: Deferral, onlooker: Onlooker) -> None:
        self._node = node
        self._owner = owner
        self._deferral = deferral
        self._onlooker = onlooker
        self._notifier = Notifier(node, owner.holder)

    async def answer(self, body: Body) -> Body:
        given = parse(Answer, body)
        run = await find_run(self._node.pipe, given.id)
        question = next((asked for asked in run["questions"] if asked["id"] == given.question), None)
        if question:
            _check(given, question)
        entry = Answered(
            at=time.time(),
            step=given.question,
            agent=question["agent"] if question else "",
            **given.model_dump(include={"answer", "arguments", "reason", "by", "key"}),
        )
        verdict, appended = await self._node.journals.answer(given.id, entry, seen_open=question is not None)
        if verdict == "unknown":
            raise FolkmootError(
                "not_found", unknown("question", given.question, (q["id"] for q in run["questions"]))
            )
        if verdict == "conflict":
            raise FolkmootError(
                "conflict", f"the question {given.question} has had another answer, or is closed"
            )
        self._tell(given.id, appended, entry)
        return {"id": given.id, "question": given.question, "duplicate": verdict == "repeated"}

    async def cancel(self, body: Body) -> Body:
        asked = parse(Cancel, body)
        if asked.step is not None:
            return await self._cancel_team(asked)
        if await self._deferral.cancel(asked.id):
            return {"id": asked.id, "cancelled": True, "status": "cancelled"}
        return await self._stop(asked.id, "cancel", Cancelled(at=time.time()))

    async def _cancel_team(self, asked: Cancel) -> Body:
        """Stop the innermost nested team around a step. To its parent it is an agent that failed."""
        run = await find_run(self._node.pipe, asked.id)
        teams = {
            section.id
            for entry in await self._node.journals.read(asked.id)
            for section in getattr(entry, "within", ())
            if section.kind == "team" and f"{asked.step}.".startswith(f"{section.id}.")
        }
        if not teams:
            raise InvalidInput(f"{asked.step} is in no nested team that has begun", ("step",))
        team = max(teams, key=len)
        too_late = {"id": asked.id, "step": team, "cancelled": False, "status": run["status"]}
        if "ended_at" in run or await self._onlooker.ended_uncancelled(run, team):
            return too_late
        entry = LimitReached(at=time.time(), team=team, limit="cancelled")
        reply = await self._stop(asked.id, f"cancel {team}", entry) | {"step": team}
        # Its last step may have been journaled just before.
        return too_late if await self._onlooker.ended_uncancelled(run, team) else reply

    async def _stop(self, id: str, token: str, entry: Entry) -> Body:
        verdict = await self._append(id, token, entry)
        status = (await find_run(self._node.pipe, id))["status"]
        return {"id": id, "cancelled": verdict != "ended", "status": status}

    async def named_signal(self, body: Body) -> Body:
        return await self.signal(str(body.pop("name", "")), body)

    async def signal(self, name: str, body: Body) -> Body:
        envelope = parse(Envelope, {key: body.pop(key) for key in Envelope.model_fields if key in body})
        run, (needs,) = await asyncio.gather(
            find_run(self._node.pipe, envelope.id), self._node.journals.fields(envelope.id, "needs")
        )
        names = [run["pattern"], *patterns_in(needs or "")]  # the outermost has the first say
        patterns = [self._owner.patterns.get(pattern) for pattern in names]
        if form := next(
            (pattern.signals[name] for pattern in patterns if pattern and name in pattern.signals), None
        ):
            body = parse(form, body).model_dump(mode="json")
        elif all(patterns):  # a pattern that another program hosts checks its own
            taken = ", ".join(sorted({verb for pattern in patterns if pattern for verb in pattern.signals}))
            problem = f"a run of {run['pattern']} takes no {name or 'signal without a name'}"
            raise InvalidInput(f"{problem}; it takes {taken or 'no signal at all'}")
        entry = Signal(at=time.time(), name=name, data=body, by=envelope.by)
        verdict = await self._append(envelope.id, f"signal {envelope.key or secrets.token_hex(8)}", entry)
        if verdict == "ended":
            raise FolkmootError("conflict", f"the run {envelope.id!r} has ended; fork it to go on from there")
        return {"id": envelope.id, "duplicate": verdict == "repeated"}

    async def _append(self, id: str, token: str, entry: Entry) -> str:
        stops = isinstance(entry, Cancelled)
        verdict, appended = await self._node.journals.signal(id, token, entry, stops=stops)
        self._tell(id, appended, entry)
        return verdict

    def _tell(self, id: str, appended: Appended | None, entry: Entry) -> None:
        if appended and appended.owner:
            record = to_record(entry)  # or the owner would wait for it, and then read it
            self._notifier.tell(id, appended, record, len(codec.pack(record)))
        elif appended:
            self._owner.call_others()


def _check(given: Answer, question: Body) -> None:
    if question["kind"] == "key":
        if given.answer is not True or given.model_dump(
            exclude={"id", "question", "answer", "by"}, exclude_none=True
        ):
            raise InvalidInput(
                "answers are journaled, so give the key to a gateway instead: POST /v1/runs/{id}/keys",
                ("answer",),
            )
    else:
        check_answer(question, given.answer, given.arguments)
