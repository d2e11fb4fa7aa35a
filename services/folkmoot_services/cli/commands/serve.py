import click

from folkmoot_services.cli import completing
from folkmoot_services.cli.options import json_option
from folkmoot_services.serve import GATEWAY, SERVICES, serve


@click.command(
    help=f"""Run any of the services in this process: {", ".join(SERVICES)}, {GATEWAY}.

    They use the servers at FOLKMOOT_NATS_URL and FOLKMOOT_REDIS_URL; the gateway needs only the first,
    and listens on FOLKMOOT_HTTP_PORT. Ctrl-C or SIGTERM stops them
    gracefully, and a second one at once. Logs go to standard error: JSON, or text on a terminal.

    \b
    Example:
      FOLKMOOT_MODEL=openai/gpt-5.4-mini folkmoot serve agent-worker judge
    """
)
@click.argument(
    "names",
    nargs=-1,
    required=True,
    metavar="NAME...",
    shell_complete=completing.among(lambda: [*SERVICES, GATEWAY]),
)
@json_option("Print an error at start as JSON too.")
def command(names: tuple[str, ...], as_json: bool) -> None:
    serve(names)
