"""Follows a run to its end, in the way that suits standard output."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Iterator
from contextlib import AsyncExitStack, aclosing, contextmanager
from typing import TYPE_CHECKING, Any

import click

from folkmoot.client.handle import Handle
from folkmoot.client.waiting import on_a_missing_tool
from folkmoot.journal.events import Event
from folkmoot.telemetry.switches import trace_link
from folkmoot_services.cli import wording
from folkmoot_services.cli.live.passages import Passage
from folkmoot_services.cli.printing import print_json, print_output, tell

if TYPE_CHECKING:  # these load rich, which a pipe seldom needs
    from folkmoot_services.cli.live.screen import Screen


async def follow(handle: Handle | None, events: AsyncGenerator[Event, None], *, as_json: bool = False) -> int:
    """Gives the exit status. Questions are put to the person, unless there is no `handle` to answer by."""
    if sys.stdout.isatty() and not as_json:
        from folkmoot_services.cli.live.screen import Screen

        screen = Screen()
        with screen.live():
            result = await _read(handle, events, screen)
        screen.finish(result)
        return exit_status(result)
    result = await _read(handle, events, None)
    if as_json:
        print_json(result)
        return exit_status(result)
    print_output(result["output"])
    if result["status"] != "completed":
        tell(f"{result['id']} {wording.ending(result)}")
    if link := trace_link(result["trace_id"]):
        tell(f"Trace: {link}")
    return exit_status(result)


async def _read(
    handle: Handle | None, events: AsyncGenerator[Event, None], screen: "Screen | None"
) -> dict[str, Any]:
    interview, status = None, "running"
    async with aclosing(events), AsyncExitStack() as ending:
        async for event in events:
            if handle and not interview and event["type"] == "question":
                from folkmoot_services.cli.live.interview import Interview

                interview = Interview(handle, screen)
                ending.push_async_callback(interview.end)
            if reader := interview or screen:
                reader.read(event)
            if not screen and event["type"] == "status" and wording.is_news(event, status):
                status, reason = event["status"], event["reason"]
                tell(f"{event['run']} is {status}" + (f": {reason}" if reason else ""))
            if event["type"] == "status" and (advice := on_a_missing_tool(event["reason"])):
                _say_where_tools_are(screen, advice)
    result: dict[str, Any] = event["result"]
    return result


def _say_where_tools_are(screen: "Screen | None", otherwise: str) -> None:
    """A stack accepts a tool that it has once had, also when it was started without the tool's project."""
    from folkmoot_services.cli.advice import on_a_missing_project

    advice = on_a_missing_project() or otherwise
    if screen:
        screen.print(Passage("Missing tool", "yellow", texts=((advice, ""),)))
    else:
        tell(advice)


@contextmanager
def leaving_on_ctrl_c(id: str) -> Iterator[None]:
    """For use in the main task, which asyncio cancels on Ctrl-C."""
    try:
        yield
    except asyncio.CancelledError:
        tell(f"The run goes on. To stop it: folkmoot cancel {id}")
        raise click.exceptions.Exit(130) from None


def exit_status(result: dict[str, Any]) -> int:
    return {"completed": 0, "rejected": 2}.get(result["status"], 1)
