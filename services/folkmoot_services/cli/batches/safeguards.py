"""Keeps the work of a batch or comparison from being lost: a check before, and a word if it is left."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from folkmoot.datafiles import about_file
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot_services.cli.printing import tell


def check_outputs(data: Path, *outputs: Path | None) -> None:
    """Better to fail now than after the work."""
    taken = [data]
    for path in filter(None, outputs):
        with about_file(path):
            is_new = not path.exists()
            for other in taken:
                if path.resolve() == other.resolve() or (
                    not is_new and other.exists() and path.samefile(other)
                ):
                    raise InvalidInput(
                        f"it would overwrite {other}, which this command also uses; give another name"
                    )
            path.open("ab").close()
            if is_new:
                path.resolve().unlink()
        taken.append(path)


@contextmanager
def leaving_runs(selector: str, submitted: Callable[[], str], unless: tuple[str, ...] = ()) -> Iterator[None]:
    """On Ctrl-C or an error, say that runs go on. `unless` has codes that would only come again."""
    try:
        yield
    except (asyncio.CancelledError, FolkmootError) as error:
        if not (isinstance(error, FolkmootError) and error.code in unless):
            tell(f"{submitted()} The same command picks them up again.")
            tell(f"To stop them: folkmoot cancel {selector}")
        if isinstance(error, FolkmootError):
            raise
        raise click.exceptions.Exit(130) from None
