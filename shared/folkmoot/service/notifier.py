"""Tells a run's owner of new entries. If that is lost, renewing its lease tells it."""

import asyncio
from typing import Any

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.messages import AsOrdered
from folkmoot.bus.outbox import LINGER_S
from folkmoot.service.node import Node
from folkmoot.store.journals import Appended

INLINE_ENTRY_BYTES = 64 * 1024
LINGERING_CLAIMS = 16


class Notifier:
    """The entries of one turn of the event loop share a frame.

    Only a wide run waits for word of its claims, so a few of those linger, and often go with their result.
    """

    def __init__(self, node: Node, holder: str) -> None:
        self._node = node
        self._holder = holder
        self._waiting: dict[str, list[tuple[str, int, dict[str, Any] | None, AsOrdered | None]]] = {}
        self._bytes = 0
        self._due = self._lingering = False

    def tell(
        self,
        run: str,
        appended: Appended,
        record: dict[str, Any] | None = None,
        size: int = 0,
        claim: AsOrdered | None = None,
    ) -> None:
        if appended.owner is None:
            return
        size += 256
        inline = size < min(INLINE_ENTRY_BYTES, self._node.outbox.room // 4)
        notices = self._waiting.setdefault(appended.owner, [])
        notices.append((run, appended.seq, record if inline else None, claim))
        self._bytes += size if inline else 256
        if self._bytes > self._node.outbox.room // 2:
            self._flush()
        elif claim and len(notices) <= LINGERING_CLAIMS:
            if not self._lingering:
                self._lingering = True
                asyncio.get_running_loop().call_later(LINGER_S, self._stop_lingering)
        elif not self._due:
            self._due = True
            asyncio.get_running_loop().call_soon(self._flush)

    def _stop_lingering(self) -> None:
        self._lingering = False
        self._flush()

    def _flush(self) -> None:
        waiting, self._waiting, self._bytes, self._due = self._waiting, {}, 0, False
        for owner, notices in waiting.items():
            frame = codec.encode(
                codec.MessageType.RESULT, codec.Priority.HIGH, self._holder, (owner,), notices
            )
            self._node.outbox.send(subjects.owner(owner), frame)
