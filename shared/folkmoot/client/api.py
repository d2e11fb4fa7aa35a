"""Requests and replies on `folkmoot.api.<verb>`."""

import asyncio
import base64
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Protocol, Self

import nats
from nats import errors
from nats.aio.client import Client as Connection
from nats.aio.msg import Msg
from pydantic import BaseModel
from pydantic_core import from_json, to_json

from folkmoot.bus import subjects
from folkmoot.bus.connection import Dialer, keep_reconnecting, room_in_message
from folkmoot.errors import FolkmootError, InvalidInput, Unavailable
from folkmoot.task import MAX_TASK_BYTES, Task

REQUEST_TIMEOUT_S = 35
FIRST_ANSWER_S = 2
_NOT_THE_INPUT = ("conflict", "not_found", "internal", "newer_format", "unknown_verb")


class NoOrchestrator(Unavailable):
    """NATS is there, and no orchestrator listens on it."""


class Host(Protocol):
    """Offers the stack this program's own tools, agents and patterns."""

    async def for_task(self, run: str, task: Task) -> str | None: ...
    async def for_fork_of(self, run: str) -> None: ...


class Api:
    def __init__(self, connection: Connection, where: str) -> None:
        self.connection = connection
        self.where = where
        self.host: Callable[[], Host | None] = lambda: None
        self._answered = False

    @classmethod
    @asynccontextmanager
    async def at(cls, url: str) -> AsyncIterator[Self]:
        dialer = Dialer(url)
        connection = await dialer.first_contact(
            lambda: nats.connect(dialer.servers, error_cb=dialer.note_error, **dialer.options)
        )
        watching = asyncio.create_task(keep_reconnecting(connection))
        try:
            yield cls(connection, dialer.where)
        finally:
            watching.cancel()
            await connection.close()

    async def request(self, verb: str, body: Any = None, headers: dict[str, str] | None = None) -> Any:
        """Any verb of the API. What is too large for one message goes as a blob, either way."""
        data = encode(body or {})
        if len(data) > room_in_message(self.connection):
            data = to_json({"blob": await self._upload(data)})
        reply = await self._exchange(verb, data, headers)
        if reply.keys() == {"blob"}:
            reply = from_json(await self._download(**reply["blob"]))
        return reply

    async def _exchange(self, verb: str, data: bytes, headers: dict[str, str] | None = None) -> Any:
        try:
            asking = self.connection.request(
                f"{subjects.API}.{verb}", data, REQUEST_TIMEOUT_S, headers=headers
            )
            message = await (asking if self._answered else self._unless_nobody_listens(asking))
            self._answered = True
        except errors.NoRespondersError:
            raise NoOrchestrator(f"no orchestrator is up on NATS at {self.where}") from None
        except errors.Error as error:
            self._answered = False
            raise Unavailable(f"no answer from the stack at {self.where}: {error}") from None
        reply = from_json(message.data)
        if reply.keys() == {"error"}:
            raise error_from(**reply["error"])
        return reply

    async def _unless_nobody_listens(self, asking: Awaitable[Msg]) -> Msg:
        """NATS may not say "no responders" across accounts. Silence at a quick verb then stands for it."""
        answer = asyncio.ensure_future(asking)
        try:
            await asyncio.wait([answer], timeout=FIRST_ANSWER_S)
            if not (answer.done() or self._answered):
                try:
                    await self.connection.request(f"{subjects.API}.patterns", b"", FIRST_ANSWER_S)
                except errors.TimeoutError:
                    if not (answer.done() or self._answered):
                        raise errors.NoRespondersError from None
            return await answer
        finally:
            answer.cancel()

    async def _upload(self, data: bytes) -> str:
        if len(data) > MAX_TASK_BYTES:
            raise InvalidInput(
                f"a task may hold {MAX_TASK_BYTES // 2**20} MiB, not {len(data):,} bytes", code="too_large"
            )
        id, size = secrets.token_hex(16), room_in_message(self.connection) // 2
        for offset in range(0, len(data), size):
            chunk = base64.b64encode(data[offset : offset + size]).decode()
            await self._exchange("blob_put", to_json({"id": id, "offset": offset, "data": chunk}))
        return id

    async def _download(self, id: str, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            chunk = await self._exchange("blob_get", to_json({"id": id, "offset": len(data)}))
            data += base64.b64decode(chunk["data"])
        return data


def _stand_in(value: Any) -> Any:
    """A pattern's options are checked by the stack, so a model or a tool in them arrives here as it is."""
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    if callable(value) and isinstance(name := getattr(value, "name", None), str):
        return name
    raise ValueError(f"{value!r:.80} is not text, a number, a list or a dict")


def encode(body: Any) -> bytes:
    try:
        return to_json(body, fallback=_stand_in)
    except ValueError as error:
        raise InvalidInput(f"cannot be sent as JSON: {error}") from None


def error_from(code: str, message: str, path: Sequence[str | int] = ()) -> FolkmootError:
    if code == "unavailable":
        return Unavailable(message)
    if code in _NOT_THE_INPUT:
        return FolkmootError(code, message)
    return InvalidInput(message.partition(": ")[2] if path else message, tuple(path), code)
