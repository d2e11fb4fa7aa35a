"""What the Tab key offers for an argument."""

from contextlib import suppress
from glob import escape, glob

import click

from folkmoot.config.files import reading
from folkmoot.config.operator import DEFAULT_FILE
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput


def patterns(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from folkmoot.teamwork.pattern import known_patterns

    return [name for name in known_patterns() if name.startswith(typed)]


def teams(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """The operator's file is only read: a key press must not run the code of its modules."""
    from folkmoot.shipped import FILES

    names = [*FILES]
    with suppress(InvalidInput), reading(Settings.from_env().config or DEFAULT_FILE) as content:
        if isinstance(content, dict) and isinstance(content.get("teams"), dict):
            names += map(str, content["teams"])
    endings = ("*.yaml", "*.yml", "*.json", "*/*.yaml", "*/*.yml")
    names += [file for ending in endings for file in glob(escape(typed) + ending)]  # noqa: PTH207 keeps ./
    found = {name for name in names if name.startswith(typed) and name != DEFAULT_FILE.name}
    return sorted({*found, *patterns(ctx, parameter, typed)})
