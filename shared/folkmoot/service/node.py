"""One process's connections, which all the services in it share."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import structlog
from faststream.nats import NatsBroker
from nats import errors
from nats.aio.msg import Msg
from pydantic import ValidationError

from folkmoot import codec
from folkmoot.bus.connection import OPTIONS, Dialer, keep_reconnecting, settle
from folkmoot.bus.outbox import Outbox
from folkmoot.bus.puller import Lane, Puller
from folkmoot.bus.streams import is_clustered, provision, provision_at_start
from folkmoot.config.operator import Config
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput, Unavailable
from folkmoot.models.catalog import Models
from folkmoot.store.journals import Journals
from folkmoot.store.pipe import Pipe
from folkmoot.store.shelf import Shelf

if TYPE_CHECKING:
    from folkmoot.telemetry.metrics import Metrics

log = structlog.get_logger()

GRACE_S = 2  # for the requests in hand


class Service(Protocol):
    """Made from a `Node` before it connects, which is when it declares its subscribers."""

    async def start(self) -> None: ...
    async def stop(self) -> None: ...


def new_holder(service: str) -> str:
    return f"{service}-{secrets.token_hex(4)}"


async def _stop_together(services: list[Service]) -> None:
    """In turn, one would take on new steps while another finished its own, and the grace would add up."""
    for failure in await asyncio.gather(*(service.stop() for service in services), return_exceptions=True):
        if failure:
            log.error("a service did not stop cleanly", exc_info=failure)


class Node:
    def __init__(self, settings: Settings, config: Config) -> None:
        if not (settings.nats_url and settings.redis_url):
            raise InvalidInput("a service needs both FOLKMOOT_NATS_URL and FOLKMOOT_REDIS_URL")
        self.settings = settings
        self.config = config
        self.retention_s = config.retention_days * 86400
        self.pipe = Pipe(settings.redis_url)
        self.journals = Journals(self.pipe, settings.lease_s)
        self.shelf = Shelf(self.pipe)
        self.metrics: Metrics | None = None
        self.on_reconnect: list[Callable[[], None]] = []
        self._dialer = Dialer(settings.nats_url)
        self._tasks: set[asyncio.Task[None]] = set()
        self._serving = False
        self.broker = NatsBroker(
            self._dialer.servers,
            security=self._dialer.security,
            error_cb=self._dialer.note_error,
            disconnected_cb=self._disconnected,
            reconnected_cb=self._reconnected,
            logger=None,
            apply_types=False,
            graceful_timeout=GRACE_S,
            drain_timeout=2,
            **OPTIONS,
        )

    @cached_property
    def models(self) -> Models:
        return Models(self.config.models, own_keys_only=self.config.own_keys_only)

    @property
    def trouble(self) -> str | None:
        """Why the process is not ready for work, if it is not."""
        if not self._serving:
            return "starting or stopping"
        if not self.connection.is_connected:
            return f"NATS at {self._dialer.where} is away: {self._dialer.last_error}"
        return self.pipe.trouble and f"Redis at {self.pipe.where}: {self.pipe.trouble}"

    def check_not_shut_out(self) -> None:
        """After some errors, such as a limit of the server, nats-py gives up, and may call no callback."""
        if self.connection.is_closed:
            cause = self.connection.last_error
            raise Unavailable(f"NATS at {self._dialer.where} closed the connection: {cause}")

    @asynccontextmanager
    async def serving(self, services: Iterable[Service]) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await self.pipe.open()
            stack.push_async_callback(self.pipe.close)
            self.connection = await self._dialer.first_contact(self.broker.connect)
            # FastStream's own callback raises at a refused password, which ends reconnecting without a word.
            self.connection._error_cb = self._note_error
            self.spawn(keep_reconnecting(self.connection))
            self.outbox = Outbox(self.connection)
            stack.push_async_callback(self._close)
            await provision_at_start(self.connection, self.provision, self._dialer.where)
            started: list[Service] = []
            stack.push_async_callback(_stop_together, started)
            for service in services:
                await service.start()
                started.append(service)
            await self.broker.start()
            await settle(self.connection)
            self._serving = True
            try:
                yield
            finally:
                self._serving = False

    async def provision(self) -> None:
        await provision(self.connection, self.retention_s, self.settings.nats_replicas)

    async def provision_if_possible(self) -> None:
        with suppress(errors.Error, TimeoutError):
            await self.provision()

    def subscribe(
        self,
        subject: str,
        handle: Callable[[Msg], Awaitable[bytes | None]],
        queue: str = "",
        at_once: int = 1,
    ) -> Callable[[], Awaitable[None]]:
        """Route a subject through FastStream. What `handle` returns is the reply. Gives a way to stop."""
        room, running = asyncio.Semaphore(at_once), set[asyncio.Task[None]]()

        async def as_it_came(message: Any) -> Any:
            return message.raw_message

        # FastStream's own `max_workers` and replies would cost as much as accepting a task does.
        async def handler(message: Msg) -> None:
            await room.acquire()
            running.add(task := self.spawn(self._answer(handle, message)))
            task.add_done_callback(finished)

        def finished(task: asyncio.Task[None]) -> None:
            running.discard(task)
            room.release()

        async def stop() -> None:
            await subscriber.stop()
            if running:
                await asyncio.wait(running, timeout=GRACE_S)

        subscriber = self.broker.subscriber(subject, queue=queue, decoder=as_it_came, no_reply=True)
        subscriber(handler)
        return stop

    async def _answer(self, handle: Callable[[Msg], Awaitable[bytes | None]], message: Msg) -> None:
        try:
            reply = await handle(message)
        except (codec.CodecError, ValidationError) as error:
            reply = await self._refuse(message, f"{type(error).__name__}: {error}")
        except Exception:
            log.exception("could not handle a message", subject=message.subject)
            return
        if message.reply:
            with suppress(errors.Error):  # whoever asked will ask again
                await self.connection.publish(message.reply, reply or b"")

    async def pull(
        self, lanes: Iterable[Lane], capacity: int, handle: Callable[[Msg], Coroutine[Any, Any, None]]
    ) -> Puller:
        puller = Puller(self.connection, lanes, capacity, handle, self.settings.lease_s, self.provision)
        if is_clustered(self.connection):  # each consumer has an election of its own
            await provision_at_start(self.connection, puller.start, self._dialer.where)
        else:
            await puller.start()
        self.on_reconnect.append(puller.reset)
        return puller

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def every(self, seconds: float, chore: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                try:
                    await chore()
                except Exception:
                    log.exception("a periodic chore failed")

        return self.spawn(repeat())

    async def _refuse(self, message: Msg, reason: str) -> bytes | None:
        if message.reply:
            payload = {"error": {"code": "bad_frame", "message": reason}}
            return codec.encode(codec.MessageType.ERROR, codec.Priority.HIGH, "folkmoot", (), payload)
        self.spawn(self.shelf.set_aside(message.subject, message.data, reason))
        return None

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("a background task failed", exc_info=error)

    async def _note_error(self, error: Exception) -> None:
        if str(error) != str(self._dialer.last_error):
            log.warning("trouble with NATS", nats=self._dialer.where, cause=str(error) or repr(error))
        await self._dialer.note_error(error)

    async def _disconnected(self) -> None:
        if self._serving and not self.connection.is_closed:
            log.warning("NATS is away; reconnecting", nats=self._dialer.where)

    async def _reconnected(self) -> None:
        log.info("NATS is back", nats=self._dialer.where)
        for callback in self.on_reconnect:
            callback()

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.outbox.close()
        if "models" in vars(self):
            await self.models.close()
        with suppress(errors.Error, TimeoutError):
            await self.broker.stop()
        await self.connection.close()
