"""Errors, split by whose fault they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class FolkmootError(Exception):
    """`code` is short and stable, for programs. The message is for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class InvalidInput(FolkmootError):
    """A task, team, file or setting is wrong. `path` leads to the field, where there is one."""

    def __init__(self, message: str, path: tuple[str | int, ...] = (), code: str = "invalid") -> None:
        where = "".join(map(_step_to, path)).lstrip(".")
        super().__init__(code, f"{where}: {message}" if where else message)
        self.problem = message
        self.path = path

    def under(self, *path: str | int) -> "InvalidInput":
        return InvalidInput(self.problem, (*path, *self.path), self.code)


def _step_to(key: str | int) -> str:
    return f".{key}" if isinstance(key, str) and key and key.isprintable() else f"[{key!r}]"


@contextmanager
def within(*path: str | int) -> Iterator[None]:
    """An `InvalidInput` raised in the block is about a field below this path."""
    try:
        yield
    except InvalidInput as error:
        raise error.under(*path) from None


class Unavailable(FolkmootError):
    """A server or service cannot be reached."""

    def __init__(self, message: str) -> None:
        super().__init__("unavailable", message)


class NewerFormat(FolkmootError):
    """A newer Folkmoot wrote the journal, so nothing of it may be read or added to here."""

    def __init__(self, found: int, known: int) -> None:
        message = f"its journal has format {found}, and this Folkmoot reads up to {known}: upgrade it"
        super().__init__("newer_format", message)


class StepError(FolkmootError):
    """An agent, the judge, the board or a nested team failed for good. A pattern may catch it."""

    def __init__(self, code: str, message: str, *, partial: Any = None, exhausted: bool = False) -> None:
        super().__init__(code, message)
        self.partial = partial
        self.exhausted = exhausted  # a nested team reached one of its own limits


class PatternError(FolkmootError):
    """A pattern broke the engine's rules."""

    def __init__(self, message: str) -> None:
        super().__init__("pattern_error", message)


class ReplayMismatch(FolkmootError):
    """The journal is not what this code would have written, so its answers must not be applied."""

    def __init__(self, message: str) -> None:
        super().__init__("replay_mismatch", message)
