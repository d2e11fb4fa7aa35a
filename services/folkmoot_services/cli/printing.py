"""Writes what users and models said so that it stays text on a terminal."""

import json
import sys
from typing import TYPE_CHECKING, Any

import click

from folkmoot.telemetry.terminal import harmless as harmless

if TYPE_CHECKING:
    from rich.console import Console


def new_console(*, stderr: bool = False) -> "Console":
    from rich.console import Console  # slow to load, and a pipe seldom needs it

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def one_line(text: str) -> str:
    return harmless(" ".join(text.split()))


def tell(message: str) -> None:
    click.echo(harmless(message), err=True)


def print_json(value: Any, *, indent: int | None = 2) -> None:
    """One line, unless a person is reading."""
    click.echo(
        harmless(json.dumps(value, ensure_ascii=False, indent=indent if sys.stdout.isatty() else None))
    )


def print_output(output: Any) -> None:
    """A pipe gets text exactly as it is."""
    if isinstance(output, str):
        print(harmless(output) if sys.stdout.isatty() else output, flush=True)
    elif output is not None:
        print_json(output)
