"""How services and clients connect to NATS."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from nats import errors
from nats.aio.client import Client

from folkmoot.config.credentials import Access, without_credentials
from folkmoot.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from faststream.nats.security import NatsSecurity

T = TypeVar("T")

FIRST_CONTACT_S = 3
STUCK_CHECK_S = 1
HEADER_ROOM = 4096  # nats-py leaves headers out of its size check, and the server then drops the client
_CREDS_PARTS = (b"BEGIN NATS USER JWT", b"BEGIN USER NKEY SEED")

# Never give up on a server that was once there, and notice a silent one in seconds.
OPTIONS: dict[str, Any] = {
    "max_reconnect_attempts": -1,
    "reconnect_time_wait": 0.25,
    "ping_interval": 5,
    "max_outstanding_pings": 3,
    "pending_size": 32 * 2**20,
}


class Dialer:
    """Names the server and the cause if the first connection fails, which nats-py would retry for ever."""

    def __init__(self, url: str) -> None:
        self._access = access = Access.parse("NATS", url)
        self.servers = [f"{scheme}://{at}" for scheme, at in access.places]
        self._tls = access.tls()
        self._creds, self._nkey = access.file("CREDS"), access.file("NKEY")
        # nats-py reads a credentials file that lacks either part for ever.
        if self._creds and not all(part in Path(self._creds).read_bytes() for part in _CREDS_PARTS):
            raise InvalidInput("FOLKMOOT_NATS_CREDS_FILE must hold a user's JWT and seed")
        self._seed = self._nkey and _seed_in(self._nkey)
        self.where = without_credentials(url)
        self.last_error: Exception | None = None
        self._patience: asyncio.Timeout | None = None

    @property
    def options(self) -> dict[str, Any]:
        """For nats-py, which would not decode the credentials in a URL."""
        user, password = self._access.user, self._access.password
        login = {"user": user, "password": password} if password else {"token": user}
        return (
            OPTIONS
            | login
            | {"tls": self._tls, "user_credentials": self._creds, "nkeys_seed_str": self._seed}
        )

    @property
    def security(self) -> "NatsSecurity":
        """The same for FastStream, which clients do not load."""
        from faststream.nats import security

        user, password = self._access.user, self._access.password
        if self._creds:
            return security.NatsCredentials(self._creds, ssl_context=self._tls)
        if self._seed:
            return security.NatsNKey.from_seed(self._seed, ssl_context=self._tls)
        if password:
            return security.NatsUserPassword(user or "", password, ssl_context=self._tls)
        if user:
            return security.NatsToken(user, ssl_context=self._tls)
        return security.NatsSecurity(ssl_context=self._tls)

    async def note_error(self, error: Exception) -> None:
        self.last_error = error
        # One server that turns us away will do so again. Of several, another may let us in.
        turned_away = re.search("(?i)authoriz|certificate|secure connection", str(error))
        if self._patience and not self._patience.expired() and turned_away and len(self.servers) == 1:
            self._patience.reschedule(0)

    async def first_contact(self, connect: Callable[[], Awaitable[T]]) -> T:
        try:
            async with asyncio.timeout(FIRST_CONTACT_S) as self._patience:
                return await connect()
        except (errors.Error, OSError, ValueError) as error:
            cause = self._access.advice(str(self.last_error or error) or "no answer")
            raise Unavailable(f"cannot use NATS at {self.where}: {cause}") from None
        finally:
            self._patience = None


def _seed_in(path: str) -> str:
    if not (seed := re.search(rb"\bSU[A-Z2-7]{56}\b", Path(path).read_bytes())):
        raise InvalidInput("FOLKMOOT_NATS_NKEY_FILE must hold a user's seed, which begins with SU")
    return seed[0].decode()


async def keep_reconnecting(connection: Client) -> None:
    """Runs beside a connection. Before it reconnects, nats-py waits for the old socket to send what it
    holds, which on a dead one takes until TCP gives up.
    """
    while True:
        await asyncio.sleep(STUCK_CHECK_S)
        writer = getattr(connection._transport, "_io_writer", None)  # a WebSocket has none
        if connection.is_reconnecting and writer and writer.is_closing():
            writer.transport.abort()


async def settle(connection: Client) -> None:
    """Returns once the server has handled all that was sent, and its refusals have come back.

    nats-py writes a ping ahead of what it has buffered, so the first only gets that on its way.
    """
    await connection.flush()
    await connection.flush()


def room_in_message(connection: Client) -> int:
    return connection.max_payload - HEADER_ROOM
