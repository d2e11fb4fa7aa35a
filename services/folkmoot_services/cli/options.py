"""Options that several commands have."""

import getpass
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from folkmoot.errors import InvalidInput, within
from folkmoot.task import PRIORITIES
from folkmoot.validation import parse_json
from folkmoot_services.cli import completing

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


FILE = click.Path(dir_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)


class Amount(click.FloatRange):
    """A range alone lets `nan` and `inf` through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number", param, ctx)
        return number


def together(*parameters: Decorator) -> Decorator:
    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        for parameter in reversed(parameters):
            command = parameter(command)
        return command

    return add


def model_option(help: str) -> Decorator:
    return click.option("--model", "-m", metavar="MODEL", shell_complete=completing.models, help=help)


def documents_option(help: str) -> Decorator:
    path = click.Path(readable=False)  # for the Tab key: whoever reads it says what is wrong
    return click.option("--doc", "documents", multiple=True, type=path, help=help)


def priority_option(default: str | None) -> Decorator:
    return click.option(
        "--priority",
        default=default,
        show_default=True,
        metavar="P",
        shell_complete=completing.among(lambda: PRIORITIES),
        help=f"One of {', '.join(PRIORITIES)}.",
    )


def json_option(help: str) -> Decorator:
    def remember(ctx: click.Context, _: click.Parameter, value: bool) -> bool:
        ctx.meta["json"] = value  # errors follow it too
        return value

    return click.option("--json", "as_json", is_flag=True, callback=remember, help=help)


def label_option(help: str) -> Decorator:
    def split(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
        if wrong := [pair for pair in pairs if "=" not in pair]:
            raise click.BadParameter(f"write KEY=VALUE, not {wrong[0]!r}")
        labels: dict[str, str] = {}
        for key, value in (pair.split("=", 1) for pair in pairs):
            if labels.setdefault(key, value) != value:
                raise click.BadParameter(f"{key!r} is given two values")
        return labels

    return click.option("--label", "labels", multiple=True, metavar="KEY=VALUE", callback=split, help=help)


def os_user() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None


by_option = click.option(
    "--by", metavar="NAME", default=os_user, help="Who you are. By default, your user name."
)
watch_option = click.option("--watch", "-w", is_flag=True, help="Then follow the run, as `watch` does.")


def json_object(text: str, name: str) -> dict[str, Any]:
    with within(name):
        if not isinstance(value := parse_json(text.encode(errors="surrogateescape")), dict):
            raise InvalidInput("must be a JSON object")
    return value
