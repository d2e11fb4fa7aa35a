from typing import Any

import click

from folkmoot_services.cli.options import json_object
from folkmoot_services.cli.steering import send, signal_parameters


@click.command()
@click.argument("run")
@click.argument("name")
@click.argument("data", default="{}")
@signal_parameters
def command(run: str, name: str, data: str, **options: Any) -> None:
    """Send a run any signal that its pattern listens for. DATA is a JSON object.

    \b
    Example:
      folkmoot signal order-42 restock '{"units": 3}'
    """
    fields = json_object(data, "DATA")
    options |= {name: fields.pop(name) for name in ("by", "key") if name in fields}
    send(run, name, fields, **options)
