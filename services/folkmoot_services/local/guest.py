"""A worker and an orchestrator inside a user's program, for that program's own runs.

They have a thread and a loop of their own, so nothing that the program does can stall their leases.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import structlog
from structlog.typing import EventDict

from folkmoot.config.operator import Config
from folkmoot.config.secrets import scrubber_for
from folkmoot.config.settings import Settings
from folkmoot.journal.entries import Accepted
from folkmoot.service.node import Node, new_holder
from folkmoot.service.tools import OwnTools
from folkmoot.service.worker import Worker
from folkmoot.store.leases import Offer, look
from folkmoot.store.offered import Catalog
from folkmoot.teamwork.pattern import Pattern
from folkmoot.tools.choosing import rule_for
from folkmoot.tools.hosting import Hosted, Outline
from folkmoot_services.local.mentions import Mentions
from folkmoot_services.orchestrator.owner import Owner
from folkmoot_services.orchestrator.tracer import Tracer

T = TypeVar("T")

THREAD = "folkmoot guest"
GRACE_S = 2
QUEUE_LIFE_S = 60


class Guest:
    """`offer` and `accepted` are for the program's loop, where its async tools run too."""

    def __init__(self, settings: Settings, callers_loop: asyncio.AbstractEventLoop) -> None:
        self._loop = asyncio.get_running_loop()
        self._node = node = Node(replace(settings, grace_s=GRACE_S), Config())
        self._worker = Worker(node, "host", {})
        self._owners_offer = Offer(holder=new_holder("host"), service="host", hosts=[])
        self._tracer = Tracer(node)
        self._owner = Owner(node, self._owners_offer, {}, self._tracer, partial(look, node.pipe))
        self._own = OwnTools(node, scrubber_for(settings, node.config), callers_loop)
        self._hosted: dict[str, Hosted] = {}
        self._offering = asyncio.Lock()
        self._leaving = asyncio.Event()

    @classmethod
    @asynccontextmanager
    async def visiting(cls, settings: Settings) -> AsyncIterator["Guest"]:
        _mute_logs()
        callers_loop, arrived, left = asyncio.get_running_loop(), Future[Guest](), Future[None]()
        left.set_running_or_notify_cancel()

        async def stay() -> None:
            guest = cls(settings, callers_loop)
            async with guest._node.serving([guest._worker, guest._owner]):
                if arrived.set_running_or_notify_cancel():
                    arrived.set_result(guest)
                    await guest._leaving.wait()

        def main() -> None:
            try:
                asyncio.run(stay())
            except Exception as error:
                if not arrived.done():
                    arrived.set_exception(error)
            finally:
                left.set_result(None)

        threading.Thread(target=main, name=THREAD, daemon=True).start()
        guest = await asyncio.wrap_future(arrived)
        try:
            yield guest
        finally:
            guest._loop.call_soon_threadsafe(guest._leaving.set)
            await asyncio.wrap_future(left)

    async def offer(self, host: str, mentions: Mentions) -> None:
        await self._at_home(self._offer(host, mentions))

    async def accepted(self, run: str) -> Accepted | None:
        entries = await self._at_home(self._node.journals.read(run, most=1))
        return next((entry for entry in entries if isinstance(entry, Accepted)), None)

    async def _at_home(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    async def _offer(self, host: str, mentions: Mentions) -> None:
        node = self._node
        async with self._offering:
            rules = await Catalog(node.pipe, node.retention_s).rules()
            node.retention_s = rules.retention_s or node.retention_s
            hosted = self._hosted.setdefault(host, Hosted())
            for name, tool in mentions.tools.items():
                queue = f"{name}-hosted-by-{host}"
                hosted.tools[name] = tool.info.model_copy(update={"queue": queue})
                ruled = tool.under(rule_for(name, rules.tools))
                await self._worker.serve(queue, self._own.capability(ruled, QUEUE_LIFE_S))
            if mentions.patterns:
                _outline(hosted, mentions.patterns, mentions.known_patterns)
                self._tracer.leaves_spans_due = rules.redacts
                self._owners_offer.hosts = sorted({host, *(self._owners_offer.hosts or ())})
                await self._owner.add_patterns(mentions.known_patterns)
            await Catalog(node.pipe, node.retention_s).host(host, hosted)


def _outline(hosted: Hosted, uses: Mapping[str, set[str]], known: Mapping[str, Pattern]) -> None:
    for name, tools in uses.items():
        earlier = hosted.patterns[name].uses if name in hosted.patterns else ()  # for a task on its way
        hosted.patterns[name] = Outline.of(known[name], sorted(tools.union(earlier)))
    hosted.can_run = list(known)


def _mute_logs() -> None:
    """Only the guest's: the program may use structlog itself."""
    processors = structlog.get_config()["processors"]
    if _unless_of_a_guest not in processors:
        if isinstance(processors, list):  # in place, so that the program's own set-up still comes first
            processors.insert(0, _unless_of_a_guest)
        else:
            structlog.configure([_unless_of_a_guest, *processors])


def _unless_of_a_guest(_logger: Any, _level: str, event: EventDict) -> EventDict:
    if threading.current_thread().name == THREAD:
        raise structlog.DropEvent
    return event
