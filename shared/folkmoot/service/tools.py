"""Performs the steps of Python tools and custom agents, in an agent worker or in a user's own program."""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from functools import partial

from folkmoot.journal.entries import BASIS
from folkmoot.models.keys import Scrubber
from folkmoot.service.job import Job
from folkmoot.service.node import Node
from folkmoot.service.worker import Capability
from folkmoot.store.vectors import StoredVectors
from folkmoot.task import Document
from folkmoot.tools.declaring import Tool
from folkmoot.tools.library import Library, Meaning
from folkmoot.work.done import Done
from folkmoot.work.records import Tally
from folkmoot.work.tool import call_own

KEPT_LIBRARIES = 64
KEPT_BYTES = 512 * 2**20


class OwnTools:
    """Async functions run on `loop`, if that is given."""

    def __init__(self, node: Node, scrubber: Scrubber, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._node = node
        self._scrubber = scrubber
        self._loop = loop
        self._home = asyncio.get_running_loop()
        self._libraries: dict[tuple[str, str | None], Library] = {}  # the latest to be used is last
        self._fetching = asyncio.Lock()

    def capability(self, tool: Tool, expires_s: float | None = None) -> Capability:
        return Capability(partial(self._perform, tool), tool.concurrency, expires_s=expires_s)

    async def _perform(self, tool: Tool, job: Job) -> None:
        run, claim = job.order.run, job.order.claim

        async def documents() -> Sequence[Document]:  # the tool asks from a loop of its own
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._library(run), self._home))

        async def vectors(basis: str, texts: Sequence[str]) -> list[bytes | None]:
            fetching = StoredVectors(self._node.pipe).fetch(basis, texts)
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(fetching, self._home))

        leave = partial(setattr, job, "leftover")
        meaning = Meaning(job.request[BASIS], vectors) if BASIS in job.request else None
        call = call_own(tool, job.request, run, claim, documents, self._loop, leave, meaning)
        await use(job, call, self._scrubber)

    async def _library(self, run: str) -> Library:
        journals, kept = self._node.journals, self._libraries
        # The rank holds the time of arrival, which tells apart two runs that have had one id in turn.
        key = run, (await journals.fields(run, "rank"))[0]
        async with self._fetching:
            if (library := kept.pop(key, None)) is None:
                (accepted,) = await journals.records(run, most=1)
                library = Library(Document.model_construct(**one) for one in accepted.get("documents", ()))
            kept[key] = library
            while len(kept) > KEPT_LIBRARIES or sum(one.size for one in kept.values()) > KEPT_BYTES:
                del kept[next(iter(kept))]
        return library


async def use(job: Job, call: Awaitable[Done], scrubber: Scrubber) -> None:
    """Commit what comes of a call, without keys, and add it to the tool's record."""
    began = time.monotonic()
    done = await call
    done.output = done.output and scrubber.value(done.output)
    if done.error:
        done.error.message = scrubber.text(done.error.message)
    name = f"{job.order.claim.kind} {job.request['tool']}"
    await job.commit(done, tally=Tally(name=name, succeeded=not done.error, seconds=time.monotonic() - began))
