"""Looks into an open run, for `details` and for cancelling a nested team, by a replay that takes no step.

Any replica can answer, and a run that nobody asks about costs nothing. A replay is kept for a short while,
so that a client which asks again and again has each entry applied once.
"""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from folkmoot.contract.requests import About
from folkmoot.errors import FolkmootError
from folkmoot.journal.entries import Accepted
from folkmoot.service.node import Node
from folkmoot.store.listing import find_run
from folkmoot.teamwork.execution import Execution
from folkmoot.teamwork.pattern import Pattern
from folkmoot.validation import parse

MOST_KEPT = 32
KEPT_S = 60
ENTRIES_A_PAGE = 200  # other runs get their turn between pages
Body = dict[str, Any]
T = TypeVar("T")
Key = tuple[str, float]  # an id can be used again once its run is deleted, so also when it was accepted


@dataclass
class _Replay:
    expiry: asyncio.TimerHandle
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    execution: Execution | None = None
    applied: int = 0


class Onlooker:
    def __init__(self, node: Node, patterns: Mapping[str, Pattern]) -> None:
        self._node = node
        self._patterns = patterns
        self._replays: dict[Key, _Replay] = {}

    async def details(self, body: Body) -> Body:
        id = parse(About, body).id
        run = await find_run(self._node.pipe, id)
        so_far = None if "ended_at" in run else await self._look(run, Execution.details_so_far)
        ended = await self._node.journals.ending(id)  # it may have ended meanwhile
        return {"id": id, "details": ended.result.details if ended else so_far}

    async def ended_uncancelled(self, run: Body, team: str) -> bool:
        """False also where the run cannot be replayed here."""
        return bool(await self._look(run, lambda execution: execution.engine.ended_uncancelled(team)))

    async def _look(self, run: Body, see: Callable[[Execution], T]) -> T | None:
        if run["status"] == "parked":  # its replay may be what kills orchestrators
            return None
        replay = self._replay(key := (run["id"], run["accepted_at"]))
        async with replay.lock:
            try:
                await self._catch_up(run["id"], replay)
                return see(replay.execution) if replay.execution else None
            except (FolkmootError, ValueError):  # the pattern is elsewhere, or notes no JSON
                self._drop(key)
                return None

    async def _catch_up(self, id: str, replay: _Replay) -> None:
        while True:
            entries = await self._node.journals.read(id, replay.applied, ENTRIES_A_PAGE)
            for entry in entries:
                if isinstance(entry, Accepted):
                    replay.execution = Execution(entry, self._patterns)
                elif replay.execution:
                    replay.execution.apply(entry)
                replay.applied += 1
            if len(entries) < ENTRIES_A_PAGE:
                return

    def _replay(self, key: Key) -> _Replay:
        expiry = asyncio.get_running_loop().call_later(KEPT_S, self._drop, key)
        if replay := self._replays.pop(key, None):
            replay.expiry.cancel()
            replay.expiry = expiry
        elif len(self._replays) >= MOST_KEPT:
            self._drop(next(iter(self._replays)))
        self._replays[key] = replay = replay or _Replay(expiry)
        return replay

    def _drop(self, key: Key) -> None:
        if replay := self._replays.pop(key, None):
            replay.expiry.cancel()
            self._node.spawn(_close(replay))


async def _close(replay: _Replay) -> None:
    async with replay.lock:  # so that nobody reads a halted pattern's details
        if replay.execution:
            replay.execution.close()
        replay.execution, replay.applied = None, 0
