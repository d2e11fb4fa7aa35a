"""Lets a function of the caller's answer a run's questions."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from functools import partial
from typing import Any

from folkmoot.client.answers import fields_of
from folkmoot.client.handle import POLL_S, Handle
from folkmoot.errors import FolkmootError, InvalidInput, Unavailable
from folkmoot.task import Result
from folkmoot.tools.threads import Call

Person = Callable[[dict[str, Any]], Any]


async def result_with(person: Person, handle: Handle) -> Result:
    """`person` is asked one question at a time. What it raises is raised here."""
    ending, asking = asyncio.create_task(handle.result()), asyncio.create_task(_attend(person, handle))
    try:
        await asyncio.wait([ending, asking], return_when=asyncio.FIRST_COMPLETED)
        if asking.done() and (raised := asking.result()):
            raise raised
        return await ending
    finally:
        ending.cancel()
        asking.cancel()
        await asyncio.gather(ending, asking, return_exceptions=True)


async def _attend(person: Person, handle: Handle) -> BaseException | None:
    async with aclosing(handle.events()) as events:
        async for event in events:
            if event["type"] != "question":
                continue
            # The journal also has questions that were answered long ago, or have expired.
            while question := _first((await _patiently(handle.get))["questions"]):
                call = Call(partial(person, question), asyncio.get_running_loop())
                try:
                    given, raised = await asyncio.shield(call.ended)
                finally:
                    call.interrupt()
                if raised:
                    return raised
                try:
                    await _patiently(partial(handle.answer, question["id"], **fields_of(given)))
                except InvalidInput as error:
                    problem = f"`person` returned {given!r:.200}, which was refused: {error}"
                    raise InvalidInput(problem, code=error.code) from None
                except FolkmootError as error:
                    if error.code not in ("conflict", "not_found"):  # or it was closed meanwhile
                        raise
    return None


def _first(questions: list[dict[str, Any]]) -> dict[str, Any] | None:
    """A key is for a gateway to give."""
    return next((question for question in questions if question["kind"] != "key"), None)


async def _patiently(request: Callable[[], Any]) -> Any:
    while True:
        try:
            return await request()
        except Unavailable:
            await asyncio.sleep(POLL_S)
