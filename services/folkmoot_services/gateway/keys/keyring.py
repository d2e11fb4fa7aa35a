"""Holds callers' keys in memory while their runs go on, and seals them to the workers that ask.

NATS decides who may ask: in infra/nats/accounts.conf, only the services reach a handle's subject.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from nats import errors
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from folkmoot.bus import subjects
from folkmoot.bus.connection import settle
from folkmoot.bus.sealing import seal
from folkmoot.client.api import Api
from folkmoot.errors import FolkmootError, Unavailable
from folkmoot.models.key_tickets import handle_for, ticket_for
from folkmoot_services.gateway.keys.header import MOST_KEYS
from folkmoot_services.gateway.refusals import RateLimited

MOST_RUNS = 10_000  # of one space
FIRST_LOOK_S, LONGEST_LOOK_S = 1, 30  # for an end that was not heard, and for a fetch that went missing
Body = dict[str, Any]


@dataclass
class _Holding:
    space: str
    handles: set[str] = field(default_factory=set)
    requests: int = 0  # in flight, so the run may be yet to come
    stirred: asyncio.Event = field(default_factory=asyncio.Event)


class Keyring:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._keys: dict[str, str] = {}  # by handle
        self._runs: dict[str, _Holding] = {}
        self._by_space = Counter[str]()
        self._watchers: set[asyncio.Task[None]] = set()
        self._listening: Subscription | None = None
        self._first = asyncio.Lock()

    async def close(self) -> None:
        for watcher in self._watchers:
            watcher.cancel()
        await asyncio.gather(*self._watchers, return_exceptions=True)

    @asynccontextmanager
    async def holding(self, space: str, run: str, keys: Mapping[str, str]) -> AsyncIterator[dict[str, str]]:
        """Gives the tickets for a task. Past the block, the keys stay while there is such a run at work."""
        await self._listen()
        tickets = {name: ticket_for(run, name, key) for name, key in keys.items()}
        by_handle = {handle_for(run, tickets[name]): key for name, key in keys.items()}
        holding = self._runs.get(run) or self._begin(space, run)
        if len(holding.handles | by_handle.keys()) > 2 * MOST_KEYS:
            raise FolkmootError("conflict", "too many different keys have been given for this run")
        holding.handles |= by_handle.keys()
        self._keys |= by_handle
        holding.requests += 1
        try:
            yield tickets
        finally:
            holding.requests -= 1
            holding.stirred.set()

    async def give_again(
        self, space: str, run: str, keys: Mapping[str, str], questions: list[Body]
    ) -> list[str]:
        """Gives the names of the keys that the run still asks for."""
        for asked in questions:
            key = keys.get(name := asked.get("key", ""))
            if key and handle_for(run, ticket_for(run, name, key)) != asked["handle"]:
                raise FolkmootError(
                    "conflict",
                    f"the run began with another key for {name}. To change it, cancel the run and retry it",
                )
        async with self.holding(space, run, keys):
            return await self._answer(run, questions)

    async def _listen(self) -> None:
        async with self._first:
            if self._listening:
                return
            connection, subject = self._api.connection, subjects.key("*")
            earlier = connection.last_error
            try:
                listening = await connection.subscribe(subject, cb=self._on_request)
                await settle(connection)
            except errors.Error as error:
                raise Unavailable(f"no answer from NATS at {self._api.where}: {error}") from None
            if connection.last_error is not earlier and subject in str(connection.last_error):
                await listening.unsubscribe()
                raise Unavailable("to take callers' keys, the gateway must use NATS as the user `gateway`")
            self._listening = listening

    async def _on_request(self, message: Msg) -> None:
        handle = message.subject.rpartition(".")[2]
        if key := self._keys.get(handle):  # or another replica has it
            with suppress(ValueError, errors.Error):
                await self._api.connection.publish(message.reply, seal(key, handle, message.data))

    def _begin(self, space: str, run: str) -> _Holding:
        if self._by_space[space] >= MOST_RUNS:
            raise RateLimited(f"this gateway holds keys for {MOST_RUNS:,} of your runs", LONGEST_LOOK_S)
        self._by_space[space] += 1
        holding = self._runs[run] = _Holding(space)
        self._watchers.add(watcher := asyncio.create_task(self._hold(run, holding)))
        watcher.add_done_callback(self._watchers.discard)
        return holding

    async def _hold(self, run: str, holding: _Holding) -> None:
        async def on_result(_: Msg) -> None:
            holding.stirred.set()

        ending = None
        try:
            ending = await self._api.connection.subscribe(subjects.result(run), cb=on_result)
            await self._watch(run, holding)
        finally:
            del self._runs[run]
            self._by_space[holding.space] -= 1
            for handle in holding.handles:
                del self._keys[handle]
            if ending:
                with suppress(errors.Error):
                    await ending.unsubscribe()

    async def _watch(self, run: str, holding: _Holding) -> None:
        pause_s = FIRST_LOOK_S
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(holding.stirred.wait(), pause_s)
            pause_s = FIRST_LOOK_S if holding.stirred.is_set() else min(2 * pause_s, LONGEST_LOOK_S)
            holding.stirred.clear()
            if await self._is_over(run) and not (holding.requests or holding.stirred.is_set()):
                return

    async def _is_over(self, run: str) -> bool:
        try:
            found = await self._api.request("get", {"id": run})
            await self._answer(run, found["questions"])
        except FolkmootError as error:
            return error.code == "not_found"
        return found["result"] is not None

    async def _answer(self, run: str, questions: list[Body]) -> list[str]:
        """Tell the run of each key that it misses and that is here. Gives the names of the others."""
        missing = []
        for asked in (asked for asked in questions if asked["kind"] == "key"):
            if asked["handle"] not in self._keys:
                missing.append(asked["key"])
                continue
            try:
                await self._api.request(
                    "answer", {"id": run, "question": asked["id"], "answer": True, "by": "gateway"}
                )
            except FolkmootError as error:
                if error.code not in ("conflict", "not_found"):  # or it was closed meanwhile
                    raise
        return missing
