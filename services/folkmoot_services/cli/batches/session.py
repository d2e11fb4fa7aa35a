"""Submits a batch, shows its progress, and reports on it."""

import asyncio
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click
from pydantic_core import to_json

from folkmoot.client.batch import Batch
from folkmoot.client.tasks import hosted_model
from folkmoot.datafiles import about_file
from folkmoot_services.cli import wording
from folkmoot_services.cli.batches.bar import BatchBar
from folkmoot_services.cli.batches.file import LABEL, BatchFile
from folkmoot_services.cli.batches.safeguards import check_outputs, leaving_runs
from folkmoot_services.cli.printing import print_json, tell
from folkmoot_services.cli.stack import connected

_HOW = {"reused": "reused", "repeated": "the same as another row", "retried": "retried", "new": "new"}


def submit_batch(file: BatchFile, output: Path | None, *, wait: bool, as_json: bool) -> None:
    file.read()
    check_outputs(file.path, output)
    batch = asyncio.run(_carry_out(file, output, wait))
    _summarise(batch, file.id, wait, as_json)
    sys.exit(1 if wait and set(batch.statuses) != {"completed"} else 0)


async def _carry_out(file: BatchFile, output: Path | None, wait: bool) -> Batch:
    async with connected("submit", file.model or hosted_model(file.items[0].task)) as client:
        await file.check_with(client)
        batch, selector = Batch(client, file.items), f"--label {LABEL}={file.id}"
        rows = wording.count(len(file.items), "row")
        with leaving_runs(
            selector, lambda: f"Submitted {batch.statuses.total():,} of {rows}, whose runs go on."
        ):
            with BatchBar(selector, len(batch.items)) as bar:
                bar.follow(batch)
                await batch.submit(bar.submitted)
                if wait:
                    await batch.wait(bar.looked)
            if output:
                await _write_results(batch, file, output)
        return batch


async def _write_results(batch: Batch, file: BatchFile, output: Path) -> None:
    rows = zip(file.rows, file.items, strict=True)
    with about_file(output), output.open("wb") as lines:
        async for result in batch.results():
            row, item = next(rows)
            if result["status"] != "completed":  # so that a script cannot take it for an answer
                result |= {"output": None, "partial_output": result["output"]}
            line = {"row": row.number, "input": item.task.input, **result, "how": item.how}
            cells = row.cells if file.team else {"id": item.task.id, "labels": row.cells.get("labels", {})}
            lines.write(to_json(line | {"columns": cells}) + b"\n")


def _summarise(batch: Batch, id: str, waited: bool, as_json: bool) -> None:
    statuses, hows = batch.statuses, Counter(str(item.how) for item in batch.items)
    if as_json:
        summary: dict[str, Any] = {LABEL: id, "rows": len(batch.items), "statuses": statuses}
        summary |= {how: hows[how] for how in _HOW} | {"cost_usd": batch.cost_usd if waited else None}
        print_json(summary | {"ids": [item.run.id for item in batch.items if item.run]})
        return
    by_status = ", ".join(f"{n:,} {status}" for status, n in statuses.most_common())
    by_origin = ", ".join(
        f"{hows[how]:,} {words}" for how, words in _HOW.items() if hows[how] or how == "reused"
    )
    cost = f" · {wording.cost(batch.cost_usd)}" if waited else ""
    click.echo(f"{wording.count(len(batch.items), 'row')}: {by_status} · {by_origin}{cost}")
    tell(f"To list them: folkmoot ls --label {LABEL}={id}")
    if statuses["failed"] or statuses["cancelled"]:
        tell("The same command retries the rows that failed or were cancelled, and keeps their good steps.")
    if statuses["exhausted"]:
        tell(f"To go past a limit: folkmoot retry --status exhausted --label {LABEL}={id}")
