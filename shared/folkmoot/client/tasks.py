"""Submits tasks and lists runs."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeAlias

from folkmoot.client.api import Api
from folkmoot.client.documents import Documents, read_documents
from folkmoot.client.handle import Handle
from folkmoot.errors import InvalidInput
from folkmoot.models.names import open_to_tasks
from folkmoot.task import PriorityName, Task
from folkmoot.team import Team
from folkmoot.validation import parse

if TYPE_CHECKING:
    from folkmoot.teamwork.pattern import Pattern
    from folkmoot.tools.declaring import Tool

TeamLike: TypeAlias = "str | Path | Team | Mapping[str, Any] | Pattern | Tool"


def team_file(team: TeamLike) -> Path | None:
    if isinstance(team, Path) or (
        isinstance(team, str) and team.lower().endswith((".yaml", ".yml", ".json"))
    ):
        return Path(team).expanduser()
    return None


@contextmanager
def pointing_into(team: TeamLike, model: str | None = None) -> Iterator[None]:
    """If the team is a file, a fault that the stack finds in it gains the file and the line."""
    try:
        yield
    except InvalidInput as error:
        path = team_file(team)
        if not path or error.path[:1] != ("team",) or (model and error.path == ("team", "model")):
            raise
        from folkmoot.config.files import reading

        with reading(path):
            raise InvalidInput(error.problem, error.path[1:], error.code) from None


def make_task(team: TeamLike, input: Any, *, model: str | None = None, **fields: Any) -> Task:
    """`team` is a pattern's or team's name, a team, the path of a team file, a pattern or a custom agent."""
    if isinstance(input, Path):  # or the team would be paid to read the file's name
        raise InvalidInput("is a path; give the file's text, or give the path as `documents`", ("input",))
    if path := team_file(team):
        from folkmoot.config.operator import load_team

        team = load_team(path)
    if isinstance(team, Team):
        team = team.model_dump(exclude_unset=True)
    elif isinstance(team, FunctionType):
        raise InvalidInput(f"declare {team.__name__} with @folkmoot.pattern or @folkmoot.agent", ("team",))
    elif name := getattr(team, "name", None):
        alone = {"pattern": "single", "agents": [{"name": name, "function": name}]}
        team = alone if callable(team) else name
    if model:
        team = {**team, "model": model} if isinstance(team, Mapping) else {"pattern": team, "model": model}
    if (documents := fields.pop("documents", None)) is not None:
        fields["documents"] = read_documents(documents)
    return parse(Task, {"team": team, "input": input, **fields})


def hosted_model(task: Task) -> str | None:
    """The provider's model that the team names, if it does. A local stack then needs no model of its own."""
    model = task.team.model if isinstance(task.team, Team) else None
    return model if model and open_to_tasks(model) else None


def new_run_id() -> str:
    return f"run-{secrets.token_hex(6)}"


class Client(Api):
    async def submit(
        self,
        team: TeamLike,
        input: Any,
        *,
        model: str | None = None,
        id: str | None = None,
        priority: PriorityName = "medium",
        labels: Mapping[str, str] | None = None,
        history: Sequence[Mapping[str, str]] | None = None,
        documents: Documents | None = None,
        budget: str | None = None,
    ) -> Handle:
        """Raises `InvalidInput` if the task is rejected."""
        task = make_task(
            team,
            input,
            model=model,
            id=id,
            priority=priority,
            labels=labels,
            history=history,
            documents=documents,
            budget=budget,
        )
        handle = self.handle(task.id or new_run_id())
        with pointing_into(team, model):
            await handle.submit_and_listen(task)
        return handle

    def handle(self, id: str) -> Handle:
        return Handle(self, id)

    async def list(
        self,
        *,
        status: str | None = None,
        labels: Mapping[str, str] | None = None,
        search: str | None = None,
        limit: int = 50,
    ) -> list[dict[str, Any]]:
        """Runs, newest first."""
        runs: list[dict[str, Any]] = []
        query = {"status": status, "labels": labels, "search": search, "before": None}
        while len(runs) < limit:
            page = await self.request("list", query | {"limit": min(limit - len(runs), 1000)})
            runs += page["runs"]
            if not (before := page["next"]):
                break
            query["before"] = before
        return runs
