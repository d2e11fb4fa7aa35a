from typing import Any

import click

from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import print_json, tell
from folkmoot_services.cli.stack import request
from folkmoot_services.cli.tables import print_table

Json = dict[str, Any]

_RECORD = ("LOAD", "OK", "FAILED", "MEAN")


@click.command()
@json_option("Print `services`, `tools`, `agents`, `members`, `patterns` and `warnings` as JSON.")
def command(as_json: bool) -> None:
    """List the workers, the tools and custom agents that they offer, and team members, with load and record.

    \b
    Example:
      folkmoot agents --json | jq '.tools[].name'
    """
    found = request("follow", "agents")  # only workers know what they offer
    if as_json:
        print_json(found)
        return
    offered = ("WORKERS", *_RECORD, "SOURCE", "NOTES")
    tables: dict[tuple[str, ...], list[tuple[str, ...]]] = {
        ("SERVICE", "LOAD", "PROCESS"): [(s["name"], str(s["load"]), s["holder"]) for s in found["services"]],
        ("TOOL", *offered): [_offer(tool) for tool in found["tools"]],
        ("CUSTOM AGENT", *offered): [_offer(agent) for agent in found["agents"]],
        ("MEMBER", *_RECORD): [(member["name"], *_record(member)) for member in found["members"]],
    }
    for headings, rows in tables.items():
        if rows:
            print_table(headings, rows)
            click.echo()
    for warning in found["warnings"]:
        tell(f"Warning: {warning}")


def _offer(row: Json) -> tuple[str, ...]:
    notes = ". ".join(filter(None, [row["approval"] and "Needs approval", row["description"]]))
    return row["name"], str(len(row["workers"]) or "none"), *_record(row), row["source"], notes


def _record(row: Json) -> tuple[str, ...]:
    record = row["record"]
    mean = "-" if record["mean_s"] is None else f"{record['mean_s']:.2f} s"
    return str(row["load"]), f"{record['successes']:,}", f"{record['failures']:,}", mean
