import asyncio
import sys
from functools import partial
from typing import Any

import click

from folkmoot.client.bulk import for_each, insist
from folkmoot.client.handle import Handle
from folkmoot.errors import FolkmootError, Unavailable
from folkmoot_services.cli import wording
from folkmoot_services.cli.forking import new_run_parameters, start_from
from folkmoot_services.cli.printing import print_json, tell
from folkmoot_services.cli.selecting import UNFINISHED, check_selection, select, selectors
from folkmoot_services.cli.stack import carrying_on, connected


@click.command()
@click.argument("run", required=False)
@selectors(UNFINISHED)
@click.option(
    "--rerun",
    multiple=True,
    metavar="STEP",
    help="Do this step again although it succeeded, or may have. May be repeated.",
)
@new_run_parameters
def command(
    run: str | None, status: str | None, labels: dict[str, str], rerun: tuple[str, ...], **options: Any
) -> None:
    """Start a new run from one that did not complete, and print its id. It keeps the steps that succeeded.

    With --label or --status, do so for each such run that has not been retried yet.

    \b
    Examples:
      folkmoot retry order-42 --max-calls 400 --watch
      folkmoot retry --label customer=acme --status failed
    """
    check_selection(run, status, labels)
    if run is not None:
        start_from(run, partial(Handle.retry, rerun=rerun), **options)
        return
    as_json = options.pop("as_json")
    if rerun or options.pop("id") is not None or options.pop("watch"):
        raise click.UsageError("--rerun, --id and --watch are for one run")
    limits = {name: most for name, most in options.items() if most}
    replies, before = asyncio.run(_retry_all(status, labels, limits))
    started = [reply["id"] for reply in replies if "id" in reply]
    refused = [reply for reply in replies if "error" in reply]
    if as_json:
        print_json(replies)
    elif started:
        click.echo("\n".join(started))
    for reply in refused:
        tell(f"{reply['forked_from']} cannot be retried: {reply['error']['message']}")
    tell(
        f"Retried {wording.count(len(started), 'run')}."
        + f" {before:,} had been retried before." * bool(before)
    )
    sys.exit(1 if refused else 0)


async def _retry_all(
    status: str | None, labels: dict[str, str], limits: dict[str, float]
) -> tuple[list[dict[str, Any]], int]:
    """Gives the new runs and the refusals, and how many had been retried before."""
    async with connected("read") as client:
        runs = await select(client, status, labels, UNFINISHED)
    if not (ids := [run["id"] for run in runs if "retried_as" not in run]):
        return [], len(runs)
    async with carrying_on(ids[-1]), connected("follow") as client:

        async def retry(id: str) -> dict[str, Any] | None:
            try:
                return dict(await insist(client, "retry", {"id": id, "once": True, "limits": limits or None}))
            except Unavailable:
                raise
            except FolkmootError as error:
                refusal = {"forked_from": id, "error": {"code": error.code, "message": error.message}}
                return None if error.code == "conflict" else refusal

        replies = list(filter(None, await for_each(ids, retry)))
    return replies, len(runs) - len(replies)
