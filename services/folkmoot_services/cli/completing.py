"""What the Tab key offers. It imports late, since every command with such a parameter loads it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from glob import escape, glob

import click

from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def among(names: Callable[[], Iterable[str]]) -> Completer:
    return lambda _, __, typed: [name for name in names() if name.startswith(typed)]


@among
def patterns() -> Iterable[str]:
    from folkmoot.teamwork.pattern import known_patterns

    return known_patterns()


@among
def models() -> Iterable[str]:
    return _operators("models")


@among
def scorers() -> Iterable[str]:
    from folkmoot.comparing.scorers import names

    return names()


def teams(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from folkmoot.config.operator import DEFAULT_FILE
    from folkmoot.shipped import FILES

    endings = ("*", "*/*.yaml", "*/*.yml")
    paths = [path for ending in endings for path in glob(escape(typed) + ending)]  # noqa: PTH207 keeps ./
    files = [path for path in paths if path.endswith((".yaml", ".yml", ".json"))]
    found = {name for name in (*FILES, *_operators("teams"), *files) if name.startswith(typed)}
    return sorted({*found, *patterns(ctx, parameter, typed)} - {DEFAULT_FILE.name})


def _operators(key: str) -> list[str]:
    """The operator's file is only read: a key press must not run the code of its modules."""
    from folkmoot.config.files import reading
    from folkmoot.config.operator import operators_file

    with suppress(InvalidInput):
        if path := operators_file(Settings.from_env()):
            with reading(path) as content:
                if isinstance(content, dict) and isinstance(content.get(key), dict):
                    return list(map(str, content[key]))
    return []
