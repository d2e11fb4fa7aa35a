import asyncio
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from folkmoot.client.handle import Handle
from folkmoot.task import Task
from folkmoot_services.cli import completing
from folkmoot_services.cli.options import FILE, json_option
from folkmoot_services.cli.orders import Order, task_options
from folkmoot_services.cli.printing import print_json, tell


@click.command()
@click.argument("team", required=False, shell_complete=completing.teams)
@click.argument("input", required=False)
@task_options
@click.option("--batch", type=FILE, help="Run each row of this .jsonl, .csv or .xlsx file.")
@click.option("--input", "column", metavar="COLUMN", help="The batch's column of inputs.")
@click.option("--sheet", metavar="NAME", help="The batch's sheet, if its workbook has several.")
@click.option("--output", "-o", type=FILE, help="Write the batch's results here, as JSON Lines.")
@click.option("--no-wait", is_flag=True, help="Leave once the batch is submitted.")
@json_option("Print the id and the trace's id, or a batch's summary, as JSON.")
def command(
    batch: Path | None,
    column: str | None,
    sheet: str | None,
    output: Path | None,
    no_wait: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    """Start a task, print its id, and leave it running. A local stack stays up until the run ends.

    TEAM is a pattern, a named team or a team file. INPUT is text, or - for standard input.

    With --batch, run a task for each row and wait for them all. Rows that an earlier batch has done are
    reused. With no TEAM, each row is a whole task in JSON.

    \b
    Examples:
      folkmoot submit vote --batch questions.csv --input question --output answers.jsonl
      folkmoot watch $(folkmoot submit debate "Tabs or spaces?" --label topic=style)
    """
    if batch:
        from folkmoot_services.cli.batches.file import BatchFile
        from folkmoot_services.cli.batches.session import submit_batch

        if fields.pop("input") is not None or fields.pop("id") is not None:
            raise click.UsageError("a batch takes no INPUT or --id; its rows are the inputs")
        if fields["team"] is None and (column or sheet or fields["json_input"]):
            raise click.UsageError("--input, --sheet and --json-input need a TEAM")
        if output and (no_wait or output == Path("-")):
            raise click.UsageError("--output takes a file's name, and cannot go with --no-wait")
        if output and output.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            raise click.UsageError(f"--output writes JSON Lines, so name it {output.with_suffix('.jsonl')}")
        if click.get_current_context().get_parameter_source("priority") is ParameterSource.DEFAULT:
            fields["priority"] = None  # a whole task keeps its own
        submit_batch(
            BatchFile(batch, column=column, sheet=sheet, **fields), output, wait=not no_wait, as_json=as_json
        )
        return
    if column or sheet or output or no_wait:
        raise click.UsageError("--input, --sheet, --output and --no-wait need --batch")
    if fields["input"] is None:
        raise click.UsageError("give TEAM and INPUT, or --batch FILE")
    order = Order(**fields)
    handle = asyncio.run(_submit(order, order.task()))
    if handle.queued:
        tell("No orchestrator is up. The task waits in NATS, and has not been checked yet.")
    if as_json:
        print_json({name: getattr(handle, name) for name in ("id", "trace_id", "duplicate", "queued")})
    else:
        click.echo(handle.id)


async def _submit(order: Order, task: Task) -> Handle:
    async with order.handle(task) as handle:
        await handle.submit(task)
        return handle
