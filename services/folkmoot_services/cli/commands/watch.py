import asyncio
import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

import click

from folkmoot.errors import Unavailable
from folkmoot.journal.events import Event
from folkmoot_services.cli.live.following import exit_status, follow, leaving_on_ctrl_c
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import print_json
from folkmoot_services.cli.stack import connected, following


@click.command()
@click.argument("id")
@json_option("Print each event as a line of JSON.")
def command(id: str, as_json: bool) -> None:
    """Follow a run from its start until it ends, and exit as `run` would. Ctrl-C leaves it running.

    Its questions are asked at the terminal, except with --json.

    \b
    Example:
      folkmoot watch order-42
    """
    sys.exit(asyncio.run(_watch(id, as_json)))


async def _watch(id: str, as_json: bool) -> int:
    with leaving_on_ctrl_c(id):
        run, recorded = await _look_up(id)
        if recorded:
            events = _replay(recorded)
            return await (_as_json(events) if as_json else follow(None, events))
        async with following(id, run.get("accepted_at")) as handle:
            return await (_as_json(handle.events()) if as_json else follow(handle, handle.events()))


async def _look_up(id: str) -> tuple[dict[str, Any], list[Event]]:
    """The run, and all its events if it has ended. That needs no workers, and so no model."""
    async with connected("read") as client:
        handle = client.handle(id)
        with suppress(Unavailable):  # `events` waits for an orchestrator
            run = await handle.get()
            return run, [event async for event in handle.events()] if run["result"] else []
    return {}, []


async def _replay(events: list[Event]) -> AsyncGenerator[Event, None]:
    for event in events:
        yield event


async def _as_json(events: AsyncGenerator[Event, None]) -> int:
    async with aclosing(events):
        async for event in events:
            print_json(event, indent=None)
    return exit_status(event["result"])
