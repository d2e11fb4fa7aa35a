"""The short way in from Python. This is the one module that may load the local stack."""

import asyncio
import hashlib
import secrets
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from folkmoot.client.api import Host
from folkmoot.client.handle import Handle
from folkmoot.client.person import Person, result_with
from folkmoot.client.tasks import Client, TeamLike, hosted_model, make_task, new_run_id, pointing_into
from folkmoot.client.waiting import warn_of_waits
from folkmoot.config.settings import Settings, server_url
from folkmoot.errors import FolkmootError
from folkmoot.task import Result

CANCEL_PATIENCE_S = 3
# A program that has loaded neither has no code of its own to host.
_DECLARING = {"folkmoot.tools.declaring", "folkmoot.teamwork.pattern"}


@asynccontextmanager
async def connect(url: str | None = None, *, model: str | None = None) -> AsyncIterator[Client]:
    """A client of the stack at `url` or FOLKMOOT_NATS_URL, or else of the local stack, started if need be.

    A local stack that this starts offers `model`, so that it may be a `local/` one. While it is open,
    this program hosts those of its own tools, agents and patterns that its tasks mention.
    """
    async with _connected(url, model, secrets.token_hex(8)) as client:
        yield client


@asynccontextmanager
async def _connected(url: str | None, model: str | None, host: str) -> AsyncIterator[Client]:
    settings = Settings.from_env()
    async with AsyncExitStack() as stack:
        if not (url := server_url("NATS", url)):
            from folkmoot_services.local.joining import joined

            local = await stack.enter_async_context(joined(settings, model))
            url, settings = local.nats_url, replace(settings, redis_url=local.redis_url)
        client = await stack.enter_async_context(Client.at(url))
        hosting: Host | None = None

        def host_if_need_be() -> Host | None:
            nonlocal hosting
            if not hosting and sys.modules.keys() & _DECLARING:
                from folkmoot_services.local.hosting import Hosting

                hosting = Hosting(client, replace(settings, nats_url=url), host, stack)
            return hosting

        client.host = host_if_need_be
        yield client


async def arun(
    team: TeamLike, input: Any, *, model: str | None = None, person: Person | None = None, **fields: Any
) -> Result:
    """Run a task and give its result. `fields` are `id`, `priority`, `labels`, `history` and `documents`.

    `person` is given each question, and returns the answer, or a dict with `answer` and other such fields.
    Raises `InvalidInput` for a rejected task. Cancelling this, or a failing `person`, cancels the run.
    """
    task = make_task(team, input, model=model, **fields)
    id = task.id or new_run_id()
    host = hashlib.sha256(id.encode()).hexdigest()[:16]  # so that a program that is started again goes on
    this = asyncio.current_task()
    assert this
    cancels = this.cancelling()
    async with _connected(None, model or hosted_model(task), host) as client:
        handle, submitted = client.handle(id), False
        try:
            with pointing_into(team, model):
                await handle.submit(task)
            submitted = True
            # On Python 3.11, `wait_for` swallows a cancellation that comes together with a reply.
            if this.cancelling() > cancels:
                raise asyncio.CancelledError
            watching = asyncio.create_task(warn_of_waits(handle, answers=person is not None))
            try:
                return await (result_with(person, handle) if person else _result(handle))
            finally:
                watching.cancel()
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError) or (submitted and person):
                with suppress(FolkmootError, TimeoutError):
                    await asyncio.wait_for(handle.cancel(), CANCEL_PATIENCE_S)
            raise


async def _result(handle: Handle) -> Result:
    """In a task of its own, so that no `wait_for` in it can swallow the caller's cancellation."""
    ending = asyncio.create_task(handle.result())
    try:
        return await asyncio.shield(ending)
    finally:
        ending.cancel()


def run(
    team: TeamLike, input: Any, *, model: str | None = None, person: Person | None = None, **fields: Any
) -> Result:
    """`arun` for code that does not await, in a script or in a notebook. Ctrl-C cancels the run."""
    loop = asyncio.new_event_loop()
    running = loop.create_task(arun(team, input, model=model, person=person, **fields))
    try:
        with ThreadPoolExecutor(1) as thread:  # this thread may have a running loop of its own
            try:
                return thread.submit(loop.run_until_complete, running).result()
            except KeyboardInterrupt:
                loop.call_soon_threadsafe(running.cancel)
                raise
    finally:
        if not loop.is_running():  # as it is after a second Ctrl-C
            loop.close()
