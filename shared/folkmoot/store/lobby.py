"""Tasks that cannot be resolved yet, since they may name a tool of an MCP server that nobody has listed.

fm:lobby            hash  a task's id -> why it waits
fm:lobby:task:<id>  text  the task
fm:lobby:lock:<id>  text  held while it is admitted or cancelled, so that only one of the two happens
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import BaseModel

from folkmoot.store.pipe import Pipe

LOCK_S = 30


class Ticket(BaseModel):
    fingerprint: str
    traceparent: str | None
    labels: dict[str, str]
    unlisted: list[str]
    reason: str
    until: float


class Lobby:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe

    async def enter(self, id: str, task: bytes, ticket: Ticket) -> None:
        self._pipe.call("SET", f"fm:lobby:task:{id}", task)
        await self._pipe.call("HSET", "fm:lobby", id, ticket.model_dump_json())

    async def leave(self, id: str) -> None:
        self._pipe.call("HDEL", "fm:lobby", id)
        await self._pipe.call("UNLINK", f"fm:lobby:task:{id}")

    async def ticket(self, id: str) -> Ticket | None:
        stored = await self._pipe.call("HGET", "fm:lobby", id)
        return Ticket.model_validate_json(stored) if stored else None

    async def tickets(self) -> dict[str, Ticket]:
        stored = await self._pipe.read_hash("fm:lobby")
        return {id: Ticket.model_validate_json(ticket) for id, ticket in stored.items()}

    @asynccontextmanager
    async def holding(self, id: str) -> AsyncIterator[bytes | None]:
        """Gives the task, unless it has left or another process holds it."""
        if not await self._pipe.call("SET", f"fm:lobby:lock:{id}", "", "NX", "EX", LOCK_S):
            yield None
            return
        try:
            yield await self._pipe.call("GET", f"fm:lobby:task:{id}")
        finally:
            self._pipe.call("DEL", f"fm:lobby:lock:{id}")
