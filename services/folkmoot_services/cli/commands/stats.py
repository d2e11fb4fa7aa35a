from typing import Any

import click

from folkmoot.task import PRIORITIES
from folkmoot_services.cli import wording
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import one_line, print_json
from folkmoot_services.cli.stack import request
from folkmoot_services.cli.tables import print_table

Json = dict[str, Any]


@click.command()
@json_option("Print the reply of the verb `stats`.")
def command(as_json: bool) -> None:
    """Show runs by state, what waits in each queue, what budgets have left, and models that are cooling down.

    \b
    Example:
      folkmoot stats --json | jq .runs
    """
    found = request("read", "stats")
    if as_json:
        print_json(found)
        return
    runs = ", ".join(f"{count:,} {state}" for state, count in found["runs"].items() if count)
    click.echo(one_line(f"Runs: {runs or 'none'}"))
    click.echo(f"Tasks not yet accepted: {found['pending_tasks']:,}. Set aside: {found['set_aside']:,}.")
    lanes = [_lane(queue["name"], str(queue["workers"]), queue["depth"]) for queue in found["queues"]]
    tables: dict[tuple[str, ...], list[tuple[str, ...]]] = {
        ("QUEUE", "WORKERS", *map(str.upper, PRIORITIES)): [
            _lane("(runs)", "-", found["queued_runs"]),
            *lanes,
        ],
        ("BUDGET", "PER", "LIMIT", "MOST", "SPENT", "LEFT"): [_budget(row) for row in found["budgets"]],
        ("COOLING DOWN", "FOR"): [(row["model"], f"{row['left_s']:.1f} s") for row in found["cool_downs"]],
    }
    for headings, rows in tables.items():
        if rows:
            click.echo()
            print_table(headings, rows)


def _lane(name: str, workers: str, depth: dict[str, int]) -> tuple[str, ...]:
    return name, workers, *(f"{depth[priority]:,}" for priority in PRIORITIES)


def _budget(row: Json) -> tuple[str, ...]:
    shown = wording.cost if row["limit"] == "max_cost_usd" else "{:,}".format
    return row["name"], row["per"], row["limit"], *(shown(row[key]) for key in ("most", "spent", "left"))
