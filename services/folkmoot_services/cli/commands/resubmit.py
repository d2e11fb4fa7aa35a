from typing import IO

import click

from folkmoot_services.cli.options import json_object, json_option
from folkmoot_services.cli.printing import print_json, tell
from folkmoot_services.cli.stack import request


@click.command()
@click.argument("message")
@click.option(
    "--task",
    type=click.File(encoding="utf-8-sig", errors="surrogateescape"),
    metavar="FILE",
    help="A mended task in JSON, to take the message's place. - is standard input.",
)
@click.option("--discard", is_flag=True, help="Remove the message, and start nothing.")
@json_option("Print `id`, and for a new run `status`, `trace_id` and `duplicate`, as JSON.")
def command(message: str, task: IO[str] | None, discard: bool, as_json: bool) -> None:
    """Submit a task that was set aside, and print its run's id. The message goes once the task is accepted.

    \b
    Example:
      folkmoot ls --set-aside
      folkmoot resubmit 5f1c0a9e77b2 --task mended.json
    """
    if task and discard:
        raise click.UsageError("give --task or --discard, not both")
    mended = {"task": json_object(task.read(), "--task")} if task else {}
    body = {"id": message, **mended}
    reply = request("read", "discard", body) if discard else request("submit", "resubmit", body)
    if as_json:
        print_json(reply)
    elif discard:
        tell(f"Discarded {reply['id']}.")
    else:
        click.echo(reply["id"])
