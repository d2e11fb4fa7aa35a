"""Cancels the runs whose clients have gone away. When the gateway itself stops, its runs go on."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from nats import errors
from nats.aio.client import Client as Connection
from nats.aio.msg import Msg
from sse_starlette.sse import AppStatus

from folkmoot.errors import FolkmootError, Unavailable
from folkmoot_services.gateway.caller import Caller

SUBJECTS = "folkmoot.gateway.attending"
ROLL_CALL_S = 5
CANCEL_TRIES = 30


@asynccontextmanager
async def subscribed(
    connection: Connection, subject: str, hear: Callable[[Msg], Awaitable[None]]
) -> AsyncIterator[None]:
    subscription = await connection.subscribe(subject, cb=hear)
    try:
        yield
    finally:
        with suppress(errors.Error):
            await asyncio.shield(subscription.unsubscribe())


def subject_for(caller: Caller, name: str) -> str:
    """Where the gateways talk about something that this caller has under way."""
    return f"{SUBJECTS}.{hashlib.sha256(f'{caller.name} {name}'.encode()).hexdigest()[:32]}"


class Desertion:
    def __init__(self, connection: Connection, grace_s: float = 0) -> None:
        self._connection = connection
        self._grace_s = grace_s
        self._pending: set[asyncio.Task[None]] = set()

    def cancel_soon(self, caller: Caller, run: str, *, unless_attended: bool = False) -> None:
        if AppStatus.should_exit:  # it is the gateway that is leaving
            return
        task = asyncio.create_task(self._cancel(caller, run, unless_attended))
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)

    @asynccontextmanager
    async def attending(self, caller: Caller, run: str) -> AsyncIterator[None]:
        """If the block is broken off, the client has the grace period to come back, to any gateway."""

        async def present(message: Msg) -> None:
            await message.respond(b"")

        async with subscribed(self._connection, subject_for(caller, run), present):
            try:
                yield
            except BaseException:
                self.cancel_soon(caller, run, unless_attended=True)
                raise

    async def carry_out(self, patience_s: float) -> None:
        if self._pending:
            await asyncio.wait(self._pending, timeout=patience_s)

    def call_off(self) -> None:
        for task in self._pending:
            task.cancel()

    async def _cancel(self, caller: Caller, run: str, unless_attended: bool) -> None:
        await asyncio.sleep(self._grace_s)
        for _ in range(CANCEL_TRIES):
            try:
                if not (unless_attended and await self._is_wanted(caller, run)):
                    await caller.cancel(run)
                return
            except Unavailable:
                await asyncio.sleep(1)
            except FolkmootError:
                return

    async def _is_wanted(self, caller: Caller, run: str) -> bool:
        try:
            await self._connection.request(subject_for(caller, run), b"", ROLL_CALL_S)
        except errors.NoRespondersError:
            # The client may have come back and left with a question. Waiting for it costs nothing.
            return bool((await caller.get(run))["questions"])
        except errors.Error:
            pass  # in doubt, no work is thrown away
        return True
