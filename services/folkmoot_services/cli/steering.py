"""What the commands that steer a run share."""

import asyncio
from typing import Any

import click

from folkmoot_services.cli.options import by_option, json_option, together
from folkmoot_services.cli.printing import print_json
from folkmoot_services.cli.stack import carrying_on

# The command passes them on to `send`.
signal_parameters = together(
    by_option,
    click.option("--key", metavar="KEY", help="Sending the same key again does nothing."),
    json_option("Print `id` and `duplicate` as JSON."),
)


def send(
    run: str, name: str, data: dict[str, Any], *, by: str | None, key: str | None, as_json: bool
) -> None:
    async def go() -> bool:
        async with carrying_on(run) as handle:
            return await handle.signal(name, by=by, key=key, **data)

    is_new = asyncio.run(go())
    if as_json:
        print_json({"id": run, "duplicate": not is_new})
    else:
        click.echo(f"Sent to {run}." if is_new else f"{run} had this already.")


def given(**fields: Any) -> dict[str, Any]:
    """Without the options that were left out, so that the pattern's own defaults hold."""
    return {name: value for name, value in fields.items() if value not in (None, False, ())}
