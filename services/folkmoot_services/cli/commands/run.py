import asyncio
import os
import signal
import sys
from typing import Any

import click

from folkmoot.client.handle import Handle
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.task import Failure, Result, Task
from folkmoot_services.cli import completing
from folkmoot_services.cli.live.following import follow
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.orders import Order, task_options
from folkmoot_services.cli.printing import print_json, tell

CANCEL_RETRY_S = 0.2


@click.command()
@click.argument("team", shell_complete=completing.teams)
@click.argument("input")
@task_options
@json_option("Print only the result, as JSON.")
def command(as_json: bool, **fields: Any) -> None:
    """Run a task, and show it live. Piped, it prints only the output. Ctrl-C cancels the run.

    Questions and approvals are asked at the terminal. Without one, it waits for `folkmoot answer`.

    TEAM is a pattern, a named team or a team file. INPUT is text, or - for standard input.
    Exits 0 if the run completed, 1 for any other ending, and 2 for bad input.

    \b
    Examples:
      folkmoot run debate "Monolith or microservices?"
      git diff | folkmoot run review.yaml - --model openai/gpt-5.4-mini
    """
    order = Order(**fields)
    try:
        sys.exit(asyncio.run(_run(order, order.task(), as_json)))
    except InvalidInput as error:
        if not as_json:
            raise
        failure = Failure(code=error.code, message=error.message)
        rejected = Result(
            id=order.run_id, status="rejected", stop_reason=error.code, error=failure, labels=order.labels
        )
        print_json(rejected.model_dump())
        tell(f"Error: {error}")
        sys.exit(2)


async def _run(order: Order, task: Task, as_json: bool) -> int:
    async with order.handle(task) as handle:
        following = asyncio.create_task(follow(handle, handle.events(submitting=task), as_json=as_json))
        cancelling: list[asyncio.Task[None]] = []

        def on_signal() -> None:
            if cancelling:
                following.cancel()
            else:
                cancelling.append(asyncio.create_task(_cancel(handle)))

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, on_signal)
        await asyncio.wait([following])
        if following.cancelled():
            tell(f"Left before the run ended. To make sure that it stops: folkmoot cancel {handle.id}")
            os._exit(130)  # asked twice, so without waiting for the local stack, which stops by itself
        return following.result()


async def _cancel(handle: Handle) -> None:
    """The task may not have been accepted yet, or the stack may be away."""
    while True:
        try:
            await handle.cancel()
        except FolkmootError:
            await asyncio.sleep(CANCEL_RETRY_S)
        else:
            return
