"""Performs board steps. A change and its step's result are one write, so a crash never makes it twice."""

import asyncio
from dataclasses import dataclass, field

from folkmoot import codec
from folkmoot.service.job import Job
from folkmoot.service.node import Node
from folkmoot.service.worker import Capability, Worker
from folkmoot.store.journals import BoardWrite
from folkmoot.store.records import read_records
from folkmoot.store.vectors import StoredVectors
from folkmoot.work.board import BoardCall, BoardState
from folkmoot.work.board_search import BoardSearch, SearchCall
from folkmoot.work.changes import Remainder, to_change
from folkmoot.work.done import Done
from folkmoot.work.records import RecordsCall, Tally

BOARDS_IN_MEMORY = 1000


@dataclass
class _Copy:
    """A board as last seen. Until its oldest history goes, catching up is reading its end."""

    key: str
    state: BoardState = field(default_factory=BoardState)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Blackboard(Worker):
    def __init__(self, node: Node) -> None:
        super().__init__(node, "blackboard", {"board": Capability(self._access, node.settings.concurrency)})
        self._copies: dict[str, _Copy] = {}
        self._search = BoardSearch(StoredVectors(node.pipe))

    async def _access(self, job: Job) -> Done | None:
        if job.request["op"] == "tally":
            await job.commit(Done({}), tally=Tally.model_validate(job.request))
            return None
        if job.request["op"] == "records":
            records = await read_records(self._node.pipe, RecordsCall.model_validate(job.request).names)
            return Done({"records": {name: record.model_dump() for name, record in records.items()}})
        if job.request["op"] == "search":
            return await self._find(SearchCall.model_validate(job.request))
        call = BoardCall.model_validate(job.request)
        copy = self._copy(call.board)
        async with copy.lock:
            await self._catch_up(copy, call.lasting)
            while True:
                done, change = copy.state.decide(call)
                if change is None:
                    return done
                packed, replaces = codec.pack(change.model_dump()), isinstance(change, Remainder)
                write = BoardWrite(copy.key, copy.state.length, packed, call.lasting, replaces)
                if await job.commit(done, write):
                    return None
                await self._catch_up(copy, call.lasting)
                if copy.state.length == write.length:  # nobody else wrote, so Redis has lost changes
                    copy.state = BoardState()
                    await self._catch_up(copy, call.lasting)

    async def _catch_up(self, copy: _Copy, lasting: bool) -> None:
        pipe, key, first = self._node.pipe, copy.key, copy.state.first_stored
        start = copy.state.length - first
        while True:
            news = await pipe.call("LRANGE", key, start, -1)
            # It only rises, so if it stands where it did, so did the list when that was read.
            found = int(await pipe.call("HGET", "fm:boards:first", key) or 0) if lasting else 0
            if found == first:
                break
            if found < first:  # Redis has lost changes
                copy.state = BoardState()
            first, start = found, 0
        for packed in news:
            copy.state.add(to_change(codec.unpack(packed)))

    async def _find(self, call: SearchCall) -> Done:
        copy = self._copy(call.board)
        async with copy.lock:
            await self._catch_up(copy, call.lasting)
        return await self._search.find(call, copy.state.sections)

    def _copy(self, board: str) -> _Copy:
        copy = self._copies[board] = self._copies.pop(board, _Copy(f"fm:board:{board}"))
        if len(self._copies) > BOARDS_IN_MEMORY:
            del self._copies[next(iter(self._copies))]
        return copy
