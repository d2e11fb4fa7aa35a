"""Writes the manual's reference tables from the models. `make docs` runs it.

A table stands under `<!-- table NAME -->`. Its rows and its first columns come from the code. Any further
column is written in the page, and is kept by the name that begins each row.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from folkmoot.config.operator import Config
from folkmoot.config.tokens import Token
from folkmoot.models.types import ModelSpec
from folkmoot.task import Task
from folkmoot.team import Agent, Hook, JudgeSettings, Limits, Team
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.tools.a2a_spec import A2aAgent
from folkmoot.tools.info import ToolRule
from folkmoot.tools.mcp_spec import McpServer
from folkmoot_services import cli

DOCS = Path(__file__).parents[1] / "docs"
_A_TASKS = (Task, Team, Agent, JudgeSettings, Limits, Hook)
_THE_OPERATORS = (Config, ModelSpec, McpServer, A2aAgent, ToolRule, Token)
FORMS: dict[str, type[BaseModel]] = {form.__name__: form for form in (*_A_TASKS, *_THE_OPERATORS)}
MARKED = re.compile(r"^<!-- table (\w+) -->\n\n((?:\|.*\n)*)", re.MULTILINE)


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def rewritten(page: str) -> str:
    return MARKED.sub(lambda mark: f"<!-- table {mark[1]} -->\n\n{_merged(_table(mark[1]), mark[2])}", page)


def _table(name: str) -> Table:
    if name == "commands":
        return Table(["Command", "Does"], list(_commands()))
    form = FORMS.get(name) or known_patterns()[name].options
    if form is None:
        raise LookupError(f"the pattern {name} has no options")
    schemas = form.model_json_schema()
    properties = schemas.get("properties") or schemas["$defs"][form.__name__]["properties"]
    rows = [
        [f"`{key}`", _default(field), _meaning(field, properties[key])]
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
    return row[0].strip("`").split()[0]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def _line(cells: list[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells) + "\n"


if __name__ == "__main__":
    for file in DOCS.rglob("*.md"):
        file.write_text(rewritten(file.read_text()))
