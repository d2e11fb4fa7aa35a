import click

from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import print_json
from folkmoot_services.cli.stack import request


@click.command()
@click.argument("id")
@json_option("Print `id` and `deleted` as JSON.")
def command(id: str, as_json: bool) -> None:
    """Remove a run that has ended, for good. Its forks and named boards stay, and its id is free again.

    \b
    Example:
      folkmoot export order-42 --output order-42.json && folkmoot delete order-42
    """
    reply = request("read", "delete", {"id": id})
    if as_json:
        print_json(reply)
    else:
        click.echo(f"{id} is deleted")
