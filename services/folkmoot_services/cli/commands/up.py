import time
from contextlib import suppress

import click

from folkmoot.config.settings import Settings
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import harmless, one_line, print_json, tell
from folkmoot_services.local.foreground import up
from folkmoot_services.local.joining import Addresses
from folkmoot_services.local.service_process import Record

_COLOURS = {"warning": "yellow", "error": "red", "critical": "red"}


@click.command()
@json_option("Print the addresses and the logs as lines of JSON.")
def command(as_json: bool) -> None:
    """Run the local stack in the foreground: NATS, Redis, and each service in its own process.

    Whatever dies is started again. Other commands join it. Ctrl-C stops it gracefully, and a second
    Ctrl-C at once. Its data is in FOLKMOOT_DATA_DIR, and its gateway listens on FOLKMOOT_HTTP_PORT.

    \b
    Example:
      FOLKMOOT_MODEL=openai/gpt-5.4-mini folkmoot up
    """

    def on_ready(addresses: Addresses, url: str) -> None:
        if as_json:
            print_json({"event": "up", **vars(addresses), "http_url": url}, indent=None)
        else:
            tell("The local stack is up. Ctrl-C stops it. Other clients and services reach it with:")
            click.echo(f"FOLKMOOT_NATS_URL={addresses.nats_url}\nFOLKMOOT_REDIS_URL={addresses.redis_url}")
            tell(f"The console and the HTTP API are at {url}")

    def on_log(name: str, record: Record) -> None:
        with suppress(OSError):  # a closed terminal must not keep the stack from stopping in order
            if as_json:
                print_json({"service": name, **record}, indent=None)
            else:
                click.echo(_readable(name, dict(record)), err=True)

    up(Settings.from_env(), on_ready, on_log)


def _readable(name: str, record: Record) -> str:
    record.pop("timestamp", None)
    event = click.style(
        one_line(str(record.pop("event", ""))), _COLOURS.get(record.pop("level", "")), bold=True
    )
    traceback = harmless(str(record.pop("exception", "")))
    fields = one_line(" ".join(f"{key}={value}" for key, value in record.items()))
    return f"{time.strftime('%H:%M:%S')} {name:<12} {event} {fields}".rstrip() + (
        traceback and f"\n{traceback}"
    )
