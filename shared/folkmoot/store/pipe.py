"""One Redis connection that all tasks of a process share.

Commands issued while a batch is out go together in the next one, so under load many share one fsync.
After a crowded batch the next waits a moment for more, as a database's group commit does.
A command waits for as long as Redis is away, and is then sent again: callers that cannot wait set a
timeout, and every command must be safe to repeat.

A full Redis takes no new work, and those commands wait aside. All else goes on: reads, leases, the results
of calls that are paid for, the ends of runs, and the retention that makes room.
"""

import asyncio
from typing import Any

import hiredis
import structlog
from redis import exceptions
from redis.asyncio import ConnectionPool
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from folkmoot.bus import faults
from folkmoot.config.credentials import Access, without_credentials
from folkmoot.errors import InvalidInput, Unavailable
from folkmoot.store.scripts import read_scripts

log = structlog.get_logger()

BATCH_TIMEOUT_S = 10
RETRY_PAUSE_S = 0.1
CROWD = 4
GATHER_S_EACH = 0.00025  # for each command of the batch before
LONGEST_GATHER_S = 0.005
_PASSING = (exceptions.ReadOnlyError, exceptions.NoScriptError)
_ROOM_PROBE = ("SETNX", "fm:room", "")

Command = tuple[tuple[Any, ...], asyncio.Future[Any], bytes]  # its words, its reply, and its wire form


class Pipe:
    def __init__(self, url: str) -> None:
        self.where = without_credentials(url)
        self._access = Access.parse("REDIS", url)
        self._access.tls()  # redis-py makes its own, and would not say which file is wrong
        try:
            pool = ConnectionPool.from_url(
                url, protocol=2, socket_timeout=None, socket_connect_timeout=3, retry=Retry(NoBackoff(), 0)
            )
            self._connection = pool.make_connection()
        except (ValueError, TypeError):
            raise InvalidInput("FOLKMOOT_REDIS_URL has a query that redis-py does not take") from None
        self._scripts = read_scripts()
        self._waiting: list[Command] = []
        self._wake = asyncio.Event()
        self._away: str | None = None
        self._full = False
        self._without_room: list[Command] = []
        self._prober: asyncio.Task[None] | None = None

    @property
    def trouble(self) -> str | None:
        return self._away or ("it is full; raise its maxmemory, or keep fewer runs" if self._full else None)

    async def open(self) -> None:
        try:
            async with asyncio.timeout(4):
                await self._load_scripts()
        except (exceptions.RedisError, OSError) as error:
            cause = self._access.advice(str(error) or "no answer")
            raise Unavailable(f"cannot use Redis at {self.where}: {cause}") from None
        self._sender = asyncio.create_task(self._send_forever())

    async def close(self) -> None:
        if self._prober:
            self._prober.cancel()
        self._sender.cancel()
        await asyncio.wait([self._sender])
        await self._connection.disconnect(nowait=True)

    def call(self, *command: Any) -> asyncio.Future[Any]:
        reply = self._sender.get_loop().create_future()
        self._waiting.append((command, reply, hiredis.pack_command(command)))
        self._wake.set()
        return reply

    def script(self, name: str, /, *rest: Any, **named: Any) -> asyncio.Future[Any]:
        """The script finds `rest` in ARGV after the arguments that it names."""
        _, digest, parameters = self._scripts[name]
        return self.call("EVALSHA", digest, 0, *map(named.__getitem__, parameters), *rest)

    async def read_hash(self, key: str) -> dict[str, bytes]:
        flat = await self.call("HGETALL", key)
        return dict(zip(map(bytes.decode, flat[::2]), flat[1::2], strict=True))

    async def has_room(self) -> bool:
        """Asks Redis only if it was full when last heard."""
        if self._full and await self.call(*_ROOM_PROBE) is not None and self._full:
            log.info("Redis has room again", redis=self.where)
            self._waiting[:0] = _wanted(self._without_room)  # one that was refused meanwhile stays refused
            self._without_room, self._full = [], False
            self._wake.set()
        return not self._full

    def _wait_for_room(self, command: Command) -> None:
        if command[0] == _ROOM_PROBE:
            if not command[1].done():
                command[1].set_result(None)
            return
        if not self._full:
            log.warning("Redis is full; new work waits", redis=self.where)
        self._full = True
        self._without_room.append(command)
        if not self._prober or self._prober.done():
            self._prober = asyncio.create_task(self._probe())

    async def _probe(self) -> None:
        while self._full:
            await asyncio.sleep(RETRY_PAUSE_S)
            self._without_room = _wanted(self._without_room)
            await self.has_room()

    def _reach(self, side: str, args: tuple[Any, ...]) -> None:
        scripts = {script.digest: name for name, script in self._scripts.items()}
        faults.reach(side, scripts[args[1]] if args[0] == "EVALSHA" else args[0])

    async def _load_scripts(self) -> None:
        for script in self._scripts.values():
            await self._connection.send_command("SCRIPT", "LOAD", script.source)
        for _ in self._scripts:
            await self._connection.read_response()

    async def _send_forever(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            batch, self._waiting = self._waiting, []
            trouble = await self._send(batch)
            if trouble:
                if not self._away:
                    log.warning("Redis is not taking commands; waiting", redis=self.where, cause=trouble)
                aside = {reply for _, reply, _ in self._without_room}
                self._waiting = _wanted([sent for sent in batch if sent[1] not in aside] + self._waiting)
                self._wake.set()
                await asyncio.sleep(RETRY_PAUSE_S)
            elif self._away:
                log.info("Redis is back", redis=self.where)
            self._away = trouble
            if len(batch) >= CROWD:
                await asyncio.sleep(min(len(batch) * GATHER_S_EACH, LONGEST_GATHER_S))

    async def _send(self, batch: list[Command]) -> str | None:
        connection, trouble = self._connection, None
        try:
            async with asyncio.timeout(BATCH_TIMEOUT_S):
                if self._away:
                    await self._load_scripts()
                if faults.watcher:
                    for args, _, _ in batch:
                        self._reach("before", args)
                await connection.send_packed_command(b"".join([wire for _, _, wire in batch]))
                for args, reply, wire in batch:
                    try:
                        value = await connection.read_response()
                    except exceptions.OutOfMemoryError:
                        self._wait_for_room((args, reply, wire))
                    except exceptions.ResponseError as error:
                        if isinstance(error, _PASSING) or str(error).startswith(("MISCONF", "BUSY")):
                            trouble = str(error)
                        elif not reply.done():
                            reply.set_exception(error)
                    else:
                        if faults.watcher:
                            self._reach("after", args)
                        if not reply.done():
                            reply.set_result(value)
        except (exceptions.RedisError, OSError) as error:
            await connection.disconnect(nowait=True)
            return str(error) or "no answer"
        return trouble


def _wanted(commands: list[Command]) -> list[Command]:
    return [command for command in commands if not command[1].done()]
