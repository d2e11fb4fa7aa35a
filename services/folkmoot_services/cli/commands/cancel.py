import asyncio
from contextlib import suppress
from typing import Any

import click

from folkmoot.client.bulk import for_each, insist
from folkmoot_services.cli import wording
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import print_json
from folkmoot_services.cli.selecting import OPEN, check_selection, select, selectors
from folkmoot_services.cli.stack import connected

PATIENCE_S = 15


@click.command()
@click.argument("id", required=False)
@selectors(OPEN)
@json_option("Print `id`, `cancelled` and `status` as JSON; for many runs, a list.")
def command(id: str | None, status: str | None, labels: dict[str, str], as_json: bool) -> None:
    """Cancel a run, or many. Calls in flight are aborted, and partial work is kept.

    \b
    Examples:
      folkmoot cancel order-42
      folkmoot cancel --label customer=acme --status waiting
    """
    check_selection(id, status, labels)
    if id is None:
        replies = asyncio.run(_cancel_all(status, labels))
        if as_json:
            print_json(replies)
        else:
            click.echo(f"Cancelled {wording.count(sum(reply['cancelled'] for reply in replies), 'run')}.")
        return
    reply = asyncio.run(_cancel(id))
    if as_json:
        print_json(reply)
    elif not reply["cancelled"]:
        click.echo(f"{id} had already ended: {reply['status']}")
    else:
        click.echo(f"{id} " + ("is cancelled" if reply["status"] == "cancelled" else "has been told to stop"))


async def _cancel_all(status: str | None, labels: dict[str, str]) -> list[dict[str, Any]]:
    async with connected("read") as client:

        async def await_end(reply: dict[str, Any]) -> None:
            reply["status"] = (await client.handle(reply["id"]).result()).status

        # Newest first, so that those still queued do not start in the place of those that have stopped.
        runs = (await select(client, status, labels, OPEN))[::-1]
        replies = await for_each(runs, lambda run: insist(client, "cancel", {"id": run["id"]}))
        with suppress(TimeoutError):
            await asyncio.wait_for(for_each(replies, await_end), PATIENCE_S)
        return replies


async def _cancel(id: str) -> dict[str, Any]:
    async with connected("read") as client:
        reply: dict[str, Any] = await client.request("cancel", {"id": id})
        with suppress(TimeoutError):
            reply["status"] = (await asyncio.wait_for(client.handle(id).result(), PATIENCE_S)).status
        return reply
