"""Turns a batch's file into tasks, and checks every one before any is submitted."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from folkmoot.client.api import Api
from folkmoot.client.batch import Item
from folkmoot.client.bulk import for_each
from folkmoot.client.documents import read_documents
from folkmoot.client.tasks import make_task, pointing_into
from folkmoot.datafiles import Row, about_file, read_objects, read_table
from folkmoot.datafiles.table import at_row
from folkmoot.errors import InvalidInput, within
from folkmoot.task import MAX_TASK_BYTES, Task
from folkmoot.validation import check_nesting, parse, parse_json
from folkmoot_services.cli import wording
from folkmoot_services.cli.printing import tell

LABEL = "batch_id"
MOST_FAULTS_SHOWN = 10
_ROOM_FOR_THE_REST = 2**16  # of a task: its id, labels and the names of its fields


@dataclass
class BatchFile:
    path: Path
    team: str | None  # None: each row is a whole task
    column: str | None
    sheet: str | None
    model: str | None
    documents: tuple[str, ...]
    priority: str | None
    budget: str | None
    labels: dict[str, str]
    json_input: bool

    def read(self) -> None:
        """Sets `rows`, an item for each, and the `id` that they all have as a label."""
        options = {"priority": self.priority, "budget": self.budget}
        self._common: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        if self.documents:
            self._common["documents"] = read_documents(self.documents)
        # A fault in the options or the team's file is no row's.
        labels = self.labels | {LABEL: "-"}
        self._team = make_task(self.team or "any", "-", model=self.model, labels=labels, **self._common).team
        if self.team is None:
            self.rows = read_objects(self.path)
        else:
            table = read_table(self.path, [] if self.column is None else [self.column], self.sheet)
            (self._column,), self.rows = table.columns, table.rows
            rows = wording.count(len(self.rows), "row")
            tell(f"Read {rows} of the column {self._column!r}{wording.skipping(table.skipped)}.")
        self.items = self._items()
        self.id = hashlib.sha256("".join(item.digest for item in self.items).encode()).hexdigest()[:12]
        for item in self.items:
            item.task.labels[LABEL] = self.id

    def _items(self) -> list[Item]:
        items: list[Item] = []
        faults: list[InvalidInput] = []
        named: dict[str, tuple[int, str]] = {}
        for row in self.rows:
            try:
                with at_row(row.number):
                    items.append(item := Item(self._task(row)))
                    if item.size > MAX_TASK_BYTES - _ROOM_FOR_THE_REST:
                        raise InvalidInput(f"a task may hold {MAX_TASK_BYTES // 2**20} MiB", code="too_large")
                    if id := item.task.id:
                        first, digest = named.setdefault(id, (row.number, item.digest))
                        if digest != item.digest:
                            raise InvalidInput(f"row {first} has the id {id!r} for another task")
            except InvalidInput as error:
                faults.append(error)
        self._refuse(faults)
        return items

    def _task(self, row: Row) -> Task:
        if self.team is None:
            own = parse(Task, row.cells)
            fields = row.cells | self._common | {"labels": own.labels | self.labels | {LABEL: "-"}}
            if self.documents:
                fields["documents"] = [*own.documents, *self._common["documents"]]
            if self.model:
                team = {"pattern": own.team} if isinstance(own.team, str) else row.cells["team"]
                fields["team"] = team | {"model": self.model}
            return parse(Task, fields)
        input = row.cells[self._column]
        with within(self._column):
            if self.json_input and isinstance(input, str):
                input = parse_json(input)
            check_nesting({"input": input})
        labels = self.labels | {LABEL: "-"}
        return parse(Task, {"team": self._team, "input": input, "labels": labels, **self._common})

    async def check_with(self, api: Api) -> None:
        """What only the stack can tell, once for each team."""
        firsts: dict[bytes, tuple[Row, Item]] = {}
        for row, item in zip(self.rows, self.items, strict=True):
            task = item.task
            kind = b"" if self.team else to_json([task.team, task.budget, task.host, bool(task.documents)])
            firsts.setdefault(kind, (row, item))
        if self.team:
            with pointing_into(self.team, self.model):
                await api.request("validate", _without_texts(self.items[0]))
            return

        async def fault_of(first: tuple[Row, Item]) -> InvalidInput | None:
            try:
                with at_row(first[0].number):
                    await api.request("validate", _without_texts(first[1]))
            except InvalidInput as error:
                return error
            return None

        self._refuse([fault for fault in await for_each(list(firsts.values()), fault_of) if fault])

    def _refuse(self, faults: Sequence[InvalidInput]) -> None:
        if not faults:
            return
        lines = [str(fault) for fault in faults[:MOST_FAULTS_SHOWN]]
        if more := len(faults) - len(lines):
            lines.append(f"and {wording.count(more, 'more row')}")
        with about_file(self.path):
            raise InvalidInput("\n  ".join(["nothing was submitted.", *lines]), code=faults[0].code)


def _without_texts(item: Item) -> dict[str, Any]:
    """Enough to check a task's team, and small."""
    documents = {document.name: "-" for document in item.task.documents[:1]}
    return item.body | {"input": "-", "history": [], "documents": documents}
