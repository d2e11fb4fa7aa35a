"""Writes the manual's reference tables from the models. `make docs` runs it.

A table stands under `<!-- table NAME -->`. Its rows and its first columns come from the code. Any further
column is written in the page, and is kept by the name that begins each row.
"""

import dataclasses
import inspect
import json
import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

import click
from fastapi import APIRouter, FastAPI
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

import folkmoot
from folkmoot.config.operator import Config
from folkmoot.config.settings import Settings
from folkmoot.config.tokens import Token
from folkmoot.contract.events import Event
from folkmoot.contract.replies import Row
from folkmoot.contract.verbs import VERBS
from folkmoot.models.types import ModelSpec
from folkmoot.task import Task
from folkmoot.team import Agent, Hook, JudgeSettings, Limits, Team
from folkmoot.teamwork.boards.board import Board
from folkmoot.teamwork.graphs.spec import Edge, Node
from folkmoot.teamwork.judge import Judge
from folkmoot.teamwork.pattern import Pattern, known_patterns
from folkmoot.teamwork.people import Person
from folkmoot.teamwork.run import Run
from folkmoot.testing import rehearse
from folkmoot.tools.a2a_spec import A2aAgent
from folkmoot.tools.declaring import Tool
from folkmoot.tools.info import ToolRule
from folkmoot.tools.mcp_spec import McpServer
from folkmoot_services import cli
from folkmoot_services.gateway.app import PARTS
from folkmoot_services.gateway.site import Site

ROOT = Path(__file__).parents[1]
_A_TASKS = (Task, Team, Agent, JudgeSettings, Limits, Hook, Node, Edge)
_THE_OPERATORS = (Config, ModelSpec, McpServer, A2aAgent, ToolRule, Token)
FORMS: dict[str, type[BaseModel]] = {form.__name__: form for form in (*_A_TASKS, *_THE_OPERATORS)}
_SITE = {
    "host": "FOLKMOOT_HTTP_HOST",
    "port": "FOLKMOOT_HTTP_PORT",
    "urls": "FOLKMOOT_HTTP_URL",
    "trace_url": "FOLKMOOT_TRACE_URL",
}
_KNOWN_SHAPES = {Task: "[A task](#the-task)", Row: "[A row](#a-runs-row)"}
# What patterns of one's own are meant to call. The classes have more, for the engine's use.
_CALLS: dict[type, tuple[str, str]] = {
    Run: (
        "run",
        "agent role cast ask chat choose ask_in_latent_space takes_tools room sees_documents use "
        "gather settle spawn first sleep random new_id lasting_board search_board board_view",
    ),
    Judge: ("run.judge", "rule select score approve decide vote"),
    Board: (
        "run.board",
        "write read history subscribe changed send inbox tasks add_task claim complete release records tally",
    ),
    Person: ("run.person", "ask signal"),
}
_FOR_THE_ENGINE = {"change", "extra", "record", "last_calls", "kept", "inherited"}
MARKED = re.compile(r"^<!-- table (\w+) -->\n\n((?:\|.*\n)*)", re.MULTILINE)


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def rewritten(page: str) -> str:
    return MARKED.sub(lambda mark: f"<!-- table {mark[1]} -->\n\n{_merged(_table(mark[1]), mark[2])}", page)


def _table(name: str) -> Table:
    if name in LISTINGS:
        header, rows_of = LISTINGS[name]
        return Table(header, list(rows_of()))
    form = FORMS.get(name) or known_patterns()[name].options
    if form is None:
        raise LookupError(f"the pattern {name} has no options")
    schemas = form.model_json_schema()
    properties = schemas.get("properties") or schemas["$defs"][form.__name__]["properties"]
    rows = [
        [f"`{field.alias or key}`", _default(field), _meaning(field, properties[field.alias or key])]
        for key, field in form.model_fields.items()
    ]
    return Table(["Field" if name in FORMS else "Option", "Default", "Meaning"], rows)


def _commands() -> Iterator[list[str]]:
    for name, about in cli.COMMANDS.items():
        context = click.Context(cli.main)
        command = cli.main.get_command(context, name)
        assert command is not None
        if isinstance(command, click.Group):
            arguments = ["{" + ",".join(command.commands) + "}"]
        else:
            arguments = [piece.replace("|", ",") for piece in command.collect_usage_pieces(context)[1:]]
        yield [f"`{' '.join([name, *arguments])}`", about]


def _variables(settings: type, variable: Callable[[str], str]) -> Iterator[list[str]]:
    for field in dataclasses.fields(settings):
        default = f"`{field.default}`" if isinstance(field.default, str | int | float) else ""
        yield [f"`{variable(field.name)}`", default, get_args(field.type)[1]]


def _compose_variables() -> Iterator[list[str]]:
    """Those that only the compose file reads."""
    found = re.findall(
        r"\$\{(FOLKMOOT_\w+_(?:PORT|IMAGE)):-([^}]+)\}", (ROOT / "docker-compose.yml").read_text()
    )
    for name, default in sorted(set(found), key=lambda pair: (pair[0].endswith("IMAGE"), pair)):
        yield [f"`{name}`", f"`{default}`"]


def _verbs() -> Iterator[list[str]]:
    for name, verb in VERBS.items():
        yield [f"`{name}`", verb.summary, _shape(verb.request), _shape(verb.reply)]


def _shape(model: type[BaseModel]) -> str:
    known = [shape for shape in _KNOWN_SHAPES if issubclass(model, shape)]
    own = _fields(model, but=[key for shape in known for key in shape.model_fields])
    return ", ".join([*(_KNOWN_SHAPES[shape] for shape in known), *own])


def _events() -> Iterator[list[str]]:
    for event in get_args(Event):
        further = ", ".join(_fields(event, but=("type", "run", "step", "agent", "seq", "at")))
        for name in get_args(event.model_fields["type"].annotation):
            yield [f"`{name}`", "yes" if "seq" in event.model_fields else "no", further]


def _fields(model: type[BaseModel], but: Iterable[str]) -> list[str]:
    """The required ones first."""
    fields = {key: field for key, field in model.model_fields.items() if key not in but}
    return [f"`{key}`" for key in sorted(fields, key=lambda key: not fields[key].is_required())]


def _calls(owner: type) -> Iterator[list[str]]:
    prefix, names = _CALLS[owner]
    for name in names.split():
        method = getattr(owner, name)
        signature = inspect.signature(method)
        _, *parameters = (one.replace(annotation=one.empty) for one in signature.parameters.values())
        call = (
            "await " * inspect.iscoroutinefunction(method) + f"{prefix}.{name}{inspect.Signature(parameters)}"
        )
        gives = re.sub(
            r"(?:\w+\.)+|~|(?<=None)Type", "", inspect.formatannotation(signature.return_annotation)
        )
        gives = re.sub(r"Union\[(\w+), (\w+)\]", r"\1 | \2", gives)  # as Python 3.14 writes it
        yield [f"`{call}`", "" if gives == "None" else "`" + gives.replace("|", r"\|") + "`"]


def _values() -> Iterator[list[str]]:
    methods = [getattr(owner, name) for owner, (_, names) in _CALLS.items() for name in names.split()]
    hints = [get_type_hints(method)["return"] for method in methods]
    for value in dict.fromkeys(one for hint in hints for one in get_args(hint) or [hint]):
        fields = getattr(value, "__dataclass_fields__", None) or getattr(value, "model_fields", ())
        if fields and value is not Agent:
            yield [
                f"`{value.__name__}`",
                ", ".join(f"`{key}`" for key in fields if key not in _FOR_THE_ENGINE),
            ]


def _routes() -> Iterator[list[str]]:
    """Those of `/v1` and those that need no token. The other protocols have a page of their own."""
    app = FastAPI()
    for name in PARTS:
        part = pkgutil.resolve_name(f"folkmoot_services.gateway.{name}")
        if isinstance(part, APIRouter):
            app.include_router(part)
    paths = app.openapi()["paths"]
    for path in sorted(paths, key=lambda path: (not path.startswith("/v1/runs"), not path.startswith("/v1"))):
        for method, route in paths[path].items():
            query = [f"`{one['name']}`" for one in route.get("parameters", ()) if one["in"] == "query"]
            yield [f"`{method.upper()} {path}`", route["description"], ", ".join(query)]


def _keywords(function: Callable[..., Any]) -> Iterator[str]:
    """Its optional arguments, with those that it takes as `**Unpack[...]`."""
    for name, one in inspect.signature(function).parameters.items():
        if one.kind is one.VAR_KEYWORD:
            yield from get_args(one.annotation)[0].__annotations__
        elif one.kind is not one.POSITIONAL_ONLY and one.default is not one.empty:
            yield name


def _options(decorator: Callable[..., Any], defaults: dict[str, Any]) -> Iterator[list[str]]:
    for name in _keywords(decorator):
        default = defaults.get(name)
        yield [f"`{name}`", f"`{default}`" if isinstance(default, int | float) else ""]


def _plain() -> None: ...


_A_TOOL = Tool(_plain, "tool")
_A_TOOLS_DEFAULTS = vars(_A_TOOL.info) | vars(_A_TOOL) | {"approval": bool(_A_TOOL.info.approval)}

LISTINGS: dict[str, tuple[list[str], Callable[[], Iterator[list[str]]]]] = {
    "commands": (["Command", "Does"], _commands),
    "verbs": (["Verb", "Does", "Request", "Reply"], _verbs),
    "events": (["`type`", "Journaled", "Further fields"], _events),
    **{owner.__name__: (["Call", "Gives"], partial(_calls, owner)) for owner in _CALLS},
    "values": (["Value", "Fields"], _values),
    "routes": (["Route", "Does", "Query"], _routes),
    "tool": (["Option", "Default"], partial(_options, folkmoot.tool, _A_TOOLS_DEFAULTS)),
    "agent": (["Option", "Default"], partial(_options, folkmoot.agent, _A_TOOLS_DEFAULTS)),
    "pattern": (["Option", "Default"], partial(_options, folkmoot.pattern, dict(vars(Pattern)))),
    "rehearse": (["Argument"], lambda: ([f"`{name}`"] for name in _keywords(rehearse))),
    "compose": (["Variable", "Default"], _compose_variables),
    "Site": (["Variable", "Default", "Meaning"], lambda: _variables(Site, _SITE.__getitem__)),
    "Settings": (
        ["Variable", "Default", "Meaning"],
        lambda: _variables(Settings, lambda name: f"FOLKMOOT_{name.upper()}"),
    ),
}


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, BaseModel | Path) or field.default in (None, "", [], {}):
        return ""
    return "`" + json.dumps(to_jsonable_python(field.default)).replace('"', "") + "`"


def _meaning(field: FieldInfo, schema: dict[str, Any]) -> str:
    if not field.description:
        raise ValueError(f"give {schema['title']} a description")
    words = [field.description]
    for kind in schema.get("anyOf", [schema]):
        choices = [f"`{choice}`" for choice in kind.get("enum", [])]
        if any(choice not in field.description for choice in choices):
            words.append(f"One of {', '.join(choices)}.")
        if most := kind.get("maximum") or kind.get("maxItems") or kind.get("maxProperties"):
            words.append(f"At most {most:,}.")
    return " ".join(words)


def _merged(table: Table, old: str) -> str:
    width = len(table.header)
    header, _, *rows = [_cells(line) for line in old.splitlines()] or [[], []]
    own = {_name(row): row[width:] for row in rows}
    blank = [""] * len(header[width:])
    first = table.header + header[width:]
    lines = [_line(row + own.get(_name(row), blank)) for row in table.rows]
    return "".join([_line(first), "|---" * len(first) + "|\n", *lines])


def _name(row: list[str]) -> str:
    """It ends at a call's or a command's arguments, but a route's path is part of it."""
    return re.split(r" (?!/)|\(", row[0].strip("`").removeprefix("await "))[0]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def _line(cells: list[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells) + "\n"


if __name__ == "__main__":
    for file in (ROOT / "docs").rglob("*.md"):
        file.write_text(rewritten(file.read_text()))
