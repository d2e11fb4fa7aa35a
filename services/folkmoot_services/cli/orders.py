"""The arguments that describe a task, which `run` and `submit` share."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import click

from folkmoot.client.handle import Handle
from folkmoot.client.tasks import hosted_model, make_task, new_run_id, pointing_into
from folkmoot.errors import InvalidInput, within
from folkmoot.task import MAX_TASK_BYTES, Task
from folkmoot.validation import parse_json
from folkmoot_services.cli.options import (
    documents_option,
    label_option,
    model_option,
    priority_option,
    together,
)
from folkmoot_services.cli.stack import connected

# With a `team` and an `input`, the command gets the fields of an `Order`.
task_options = together(
    model_option("The team's default model: provider/name, local/..., or an alias."),
    documents_option("A text file, or a folder of them, for the agents to search and read. May be repeated."),
    priority_option("medium"),
    click.option("--budget", metavar="NAME", help="One of the operator's budgets, to spend from."),
    click.option("--id", metavar="ID", help="The run's id. The same task under the same id is the same run."),
    label_option("Keep this with the run. May be repeated."),
    click.option("--json-input", is_flag=True, help="Read INPUT as JSON, not as text."),
)


@dataclass
class Order:
    team: str
    input: str
    model: str | None
    documents: tuple[str, ...]
    priority: str
    budget: str | None
    id: str | None
    labels: dict[str, str]
    json_input: bool

    def __post_init__(self) -> None:
        self.run_id = new_run_id() if self.id is None else self.id

    def task(self) -> Task:
        text = _standard_input() if self.input == "-" else self.input
        with within("input"):
            input = parse_json(text.encode(errors="surrogateescape")) if self.json_input else text
        fields = {"id": self.run_id, "priority": self.priority, "labels": self.labels, "budget": self.budget}
        return make_task(self.team, input, model=self.model, documents=self.documents or None, **fields)

    @asynccontextmanager
    async def handle(self, task: Task) -> AsyncIterator[Handle]:
        async with connected("submit", self.model or hosted_model(task)) as client:
            with pointing_into(self.team, self.model):
                yield client.handle(self.run_id)


def _standard_input() -> str:
    data = sys.stdin.buffer.read(MAX_TASK_BYTES + 1)
    if len(data) > MAX_TASK_BYTES:
        raise InvalidInput(f"a task may hold {MAX_TASK_BYTES // 2**20} MiB", ("input",), "too_large")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"not UTF-8 text, at byte {error.start}", ("input",)) from None
