"""The verbs that read stored runs in bulk or whole, and the one that removes them."""

import asyncio
import base64
from typing import Any

from pydantic_core import from_json

from folkmoot.contract.requests import About, EntriesQuery, ProgressQuery
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.journal.entries import Accepted
from folkmoot.journal.export import Export, task_of
from folkmoot.service.node import Node
from folkmoot.store.listing import find_run, no_such_run, progress_of
from folkmoot.validation import parse
from folkmoot_services.orchestrator.deferral import Deferral
from folkmoot_services.orchestrator.publisher import Publisher

LARGEST_EXPORT = 64 * 2**20  # as one reply, which waits in Redis
ENTRIES_A_PAGE = 200
Body = dict[str, Any]


class Archive:
    def __init__(self, node: Node, deferral: Deferral) -> None:
        self._node = node
        self._deferral = deferral

    async def progress(self, body: Body) -> Body:
        runs = parse(ProgressQuery, body).runs
        found = await asyncio.gather(*(self._progress(id, after) for id, after in runs.items()))
        return {"runs": dict(zip(runs, found, strict=True))}

    async def _progress(self, id: str, after: int) -> Body | None:
        state, summary = await progress_of(self._node.pipe, id)
        if summary or not state:
            return summary
        records = await self._node.journals.records(id, after + 1, ENTRIES_A_PAGE)
        costs = [record["spend"].get("cost_usd") for record in records if record.get("spend")]
        cost = None if None in costs else sum(costs)
        return {"status": state, "seq": after + len(records), "cost_usd": cost}

    async def task(self, body: Body) -> Body:
        id = parse(About, body).id
        for entry in await self._node.journals.read(id, 0, 1):
            assert isinstance(entry, Accepted)
            return task_of(entry)
        raise no_such_run(id)

    async def export(self, body: Body) -> Body:
        id = parse(About, body).id
        if not (records := await self._node.journals.records(id)):
            raise no_such_run(id)
        return await asyncio.to_thread(_document, records)

    async def entries(self, body: Body) -> Body:
        """As they are stored, for a client that expands them itself."""
        query = parse(EntriesQuery, body)
        await find_run(self._node.pipe, query.id)
        stored = await self._node.journals.packed(query.id, query.after + 1, ENTRIES_A_PAGE)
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
        state = await node.journals.delete(id)
        if state != "ended":
            if state or await self._deferral.status(id):
                raise FolkmootError("conflict", f"the run {id!r} has not ended; cancel it first")
            if not await node.shelf.rejection(id):
                raise no_such_run(id)
            await node.shelf.drop_rejection(id)
        await Publisher(node).withdraw(id)
        return {"id": id, "deleted": True}


def _document(records: list[Body]) -> Body:
    export, written = Export(), bytearray()
    for record in records:
        written += export.add(record)
        if len(written) > LARGEST_EXPORT:
            problem = f"this run is over {LARGEST_EXPORT // 2**20} MiB; `folkmoot export` takes any size"
            raise InvalidInput(problem, code="too_large")
    document: Body = from_json(written + export.end())
    return document
