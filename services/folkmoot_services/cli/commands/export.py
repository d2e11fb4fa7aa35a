import asyncio
import sys
from pathlib import Path
from typing import Any

import click

from folkmoot.errors import InvalidInput
from folkmoot.journal.export import Export
from folkmoot_services.cli.options import FILE, json_option
from folkmoot_services.cli.printing import harmless
from folkmoot_services.cli.stack import connected


@click.command()
@click.argument("id")
@click.option("--output", "-o", type=FILE, help="Write to this file.")
@json_option("Print an error as JSON too.")
def command(id: str, output: Path | None, as_json: bool) -> None:
    """Print a run as one JSON document: its task, every entry with its request in full, and its result.

    \b
    Example:
      folkmoot export order-42 --output order-42.json
    """
    journal = asyncio.run(_fetch(id))
    try:
        with click.open_file(str(output or "-"), "wb") as file:
            export, on_screen = Export(), not output and sys.stdout.isatty()
            for record in [*journal, None]:
                piece = export.add(record) if record else export.end()
                file.write(harmless(piece.decode()).encode() if on_screen else piece)
    except OSError as error:
        if not output:
            raise
        raise InvalidInput(f"{output}: {error.strerror}") from None


async def _fetch(id: str) -> list[dict[str, Any]]:
    async with connected("read") as client:
        return await client.handle(id).records()
