"""The verbs that read stored runs in bulk or whole, and the one that removes them."""

import asyncio
import base64
from typing import Any

from pydantic_core import from_json

from folkmoot.contract.requests import About, EntriesQuery, ProgressQuery
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.journal.entries import Accepted, check_format
from folkmoot.journal.export import Export, task_of
from folkmoot.service.node import Node
from folkmoot.store.formats import check_readable, format_in
from folkmoot.store.listing import read_summary
from folkmoot.validation import parse
from folkmoot_services.orchestrator.intake import Intake
from folkmoot_services.orchestrator.owner import Owner

LARGEST_EXPORT = 64 * 2**20  # as one reply, which waits in Redis
ENTRIES_A_PAGE = 200
Body = dict[str, Any]


class Archive:
    def __init__(self, node: Node, owner: Owner, intake: Intake) -> None:
        self._node = node
        self._owner = owner
        self._intake = intake

    async def progress(self, body: Body) -> Body:
        runs = parse(ProgressQuery, body).runs
        found = await asyncio.gather(*(self._progress(id, after) for id, after in runs.items()))
        return {"runs": dict(zip(runs, found, strict=True))}

    async def _progress(self, id: str, after: int) -> Body | None:
        state, summary, needs = await self._node.pipe.call(
            "HMGET", f"fm:run:{id}", "state", "summary", "needs"
        )
        check_format(format_in(needs))
        if summary or not state:
            return read_summary(summary) if summary else None
        records = await self._node.journals.records(id, after + 1, ENTRIES_A_PAGE)
        costs = [record["spend"].get("cost_usd") for record in records if record.get("spend")]
        cost = None if None in costs else sum(costs)
        return {"status": state.decode(), "seq": after + len(records), "cost_usd": cost}

    async def task(self, body: Body) -> Body:
        id = parse(About, body).id
        for entry in await self._node.journals.read(id, 0, 1):
            assert isinstance(entry, Accepted)
            return task_of(entry)
        raise _no_run(id)

    async def export(self, body: Body) -> Body:
        id = parse(About, body).id
        if not (records := await self._node.journals.records(id)):
            raise _no_run(id)
        return await asyncio.to_thread(_document, records)

    async def entries(self, body: Body) -> Body:
        """As they are stored, for a client that expands them itself."""
        query = parse(EntriesQuery, body)
        await self._owner.status(query.id)
        first = query.after + 1
        stored = await self._node.pipe.call("LRANGE", f"fm:log:{query.id}", first, first + ENTRIES_A_PAGE - 1)
        page: list[str] = []
        room = self._node.outbox.room - 100
        for packed in stored:
            text = base64.b64encode(packed).decode()
            if (room := room - len(text) - 3) < 0 and page:
                break
            page.append(text)
        return {"entries": page}

    async def delete(self, body: Body) -> Body:
        id, node = parse(About, body).id, self._node
        await check_readable(node.pipe, id)
        state, card = await node.pipe.call("HMGET", f"fm:run:{id}", "state", "card")
        if state == b"ended":
            await node.pipe.script("delete", run=id, card=card, lease=node.settings.lease_s)
        elif state or await self._intake.deferral.status(id):
            raise FolkmootError("conflict", f"the run {id!r} has not ended; cancel it first")
        elif await node.shelf.rejection(id):
            await node.shelf.drop_rejection(id)
        else:
            raise _no_run(id)
        await self._owner.publisher.withdraw(id)
        return {"id": id, "deleted": True}


def _no_run(id: str) -> FolkmootError:
    return FolkmootError("not_found", f"there is no run {id!r}")


def _document(records: list[Body]) -> Body:
    export, written = Export(), bytearray()
    for record in records:
        written += export.add(record)
        if len(written) > LARGEST_EXPORT:
            problem = f"this run is over {LARGEST_EXPORT // 2**20} MiB; `folkmoot export` takes any size"
            raise InvalidInput(problem, code="too_large")
    document: Body = from_json(written + export.end())
    return document
