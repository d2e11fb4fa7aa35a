import asyncio
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import click
from nats.aio.msg import Msg

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.connection import settle
from folkmoot.errors import InvalidInput
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import print_json, tell
from folkmoot_services.cli.stack import connected

LONGEST_JSON = 8 * codec.MAX_SIZE  # escapes make a frame's JSON form longer than the frame

_file = click.argument("file", type=click.File("rb"), default="-")


@click.group()
def command() -> None:
    """Turn a frame into JSON and back, or tail the frames on the live bus.

    \b
    Example:
      folkmoot codec decode frame.bin | folkmoot codec encode > same.bin
    """


@command.command()
@_file
@json_option("Print errors as JSON too.")
def decode(file: BinaryIO, as_json: bool) -> None:
    """Print the frame in FILE, or on standard input, as JSON.

    \b
    Example:
      folkmoot codec decode frame.bin
    """
    with _as_bad_input():
        print_json(json.loads(codec.to_json(_read(file, codec.MAX_SIZE))))


@command.command()
@_file
@json_option("Print errors as JSON too.")
def encode(file: BinaryIO, as_json: bool) -> None:
    """Write the frame for the JSON in FILE, or on standard input.

    \b
    Example:
      folkmoot codec encode frame.json > frame.bin
    """
    if sys.stdout.isatty():
        raise InvalidInput("a frame is binary; send it to a file or a pipe")
    with _as_bad_input():
        click.echo(codec.from_json(_read(file, LONGEST_JSON)), nl=False)


@command.command(short_help="Print each message between the services.")
@click.option("--count", "-n", type=click.IntRange(min=1), help="Stop after this many messages.")
@json_option("One line for each message, also on a terminal.")
def tail(count: int | None, as_json: bool) -> None:
    """Print each message between the services as its `subject` and `frame`, until Ctrl-C.

    It only listens: it takes no message from a worker, and answers none.

    \b
    Example:
      folkmoot codec tail | jq .frame.payload
    """
    with suppress(KeyboardInterrupt):
        asyncio.run(_tail(count, None if as_json else 2))


async def _tail(count: int | None, indent: int | None) -> None:
    async with connected("follow") as client:
        subscription = await client.connection.subscribe(f"{subjects.BUS}.>")
        await settle(client.connection)
        if "permissions violation" in str(client.connection.last_error):
            raise InvalidInput("only the services' NATS user may listen to the bus")
        tell(f"Listening to {subjects.BUS}.> at {client.where}")
        seen = 0
        async for message in subscription.messages:
            print_json({"subject": message.subject, **_content(message)}, indent=indent)
            if (seen := seen + 1) == count:
                return


def _content(message: Msg) -> dict[str, object]:
    try:
        return {"frame": json.loads(codec.to_json(message.data))}
    except codec.CodecError as error:
        return {"error": str(error), "bytes": len(message.data)}


def _read(file: BinaryIO, most: int) -> bytes:
    if len(data := file.read(most + 1)) > most:
        raise InvalidInput(f"larger than {most:,} bytes", code="too_large")
    return data


@contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except codec.CodecError as error:
        raise InvalidInput(str(error), code="bad_frame") from None
