"""Publishes from code that cannot await. Whatever goes through here may be lost, and is made up for.

A step makes five messages, and nats-py's `publish` checks and queues each by itself. So they are put into
its wire form here, and handed to it together. Subjects must be made of checked ids.
"""

import asyncio
from collections.abc import Mapping

import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.protocol.command import hpub_cmd, pub_cmd
from pydantic_core import to_json

from folkmoot.bus import faults, subjects
from folkmoot.bus.connection import OPTIONS, room_in_message
from folkmoot.journal.events import Event

log = structlog.get_logger()

LINGER_S = 0.002  # how long a message that holds nothing up waits for others to share a write with
_ALWAYS_SENT = ("type", "run", "step", "agent", "seq", "at")


def header_block(headers: Mapping[str, str]) -> bytes:
    """Of Folkmoot's own values, which hold no line break."""
    return "\r\n".join(
        ["NATS/1.0", *(f"{name}: {value}" for name, value in headers.items()), "\r\n"]
    ).encode()


class Outbox:
    def __init__(self, connection: Client) -> None:
        self._connection = connection
        self._waiting: list[bytes] = []
        self._watched: list[str] = []  # the fault points of what is waiting
        self._wake = asyncio.Event()
        self._lingering = False
        self._sender = asyncio.create_task(self._send_forever())

    @property
    def room(self) -> int:
        return room_in_message(self._connection)

    def send(self, subject: str, data: bytes = b"", headers: bytes = b"") -> None:
        """`headers` is a `header_block`."""
        if len(data) + len(headers) > self._connection.max_payload:  # the server would drop the connection
            log.debug("could not publish", subject=subject, cause="it is too large")
            return
        self._waiting.append(hpub_cmd(subject, "", headers, data) if headers else pub_cmd(subject, "", data))
        if faults.watcher and subject.startswith(subjects.BUS):
            self._watched.append(f"send {subject.split('.')[2]}")
        self._wake.set()

    def acknowledge(self, order: Msg) -> None:
        self._waiting.append(pub_cmd(order.reply, "", b""))
        if faults.watcher:
            self._watched.append("ack order")
        if not self._lingering:
            self._lingering = True
            self._sender.get_loop().call_later(LINGER_S, self._stop_lingering)

    def announce(self, event: Event) -> None:
        data = to_json(event)
        if len(data) > self.room:
            data = to_json({key: event[key] for key in _ALWAYS_SENT if key in event} | {"truncated": True})
        self.send(subjects.events(event["run"]), data)

    async def close(self) -> None:
        self._sender.cancel()
        await self._send()

    def _stop_lingering(self) -> None:
        self._lingering = False
        if self._waiting:
            self._wake.set()

    async def _send_forever(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            await self._send()

    async def _send(self) -> None:
        connection, wire, watched = self._connection, b"".join(self._waiting), self._watched
        self._waiting, self._watched = [], []
        fits = connection.pending_data_size + len(wire) <= OPTIONS["pending_size"]
        if not (connection.is_connected or (connection.is_reconnecting and fits)):
            log.debug("could not publish", cause="NATS is away")
            return
        for point in watched:
            faults.reach("before", point)
        await connection._send_command(wire)
        if connection._flush_queue and connection._flush_queue.empty():
            await connection._flush_pending()
        await faults.reach_once_sent(connection, *(f"after {point}" for point in watched))
