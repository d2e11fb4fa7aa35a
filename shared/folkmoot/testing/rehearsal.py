"""Runs a task to its end on a stage, and forks or retries what came of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from folkmoot.client.tasks import TeamLike, make_task
from folkmoot.config.operator import Config, load_config
from folkmoot.config.settings import Settings
from folkmoot.journal.entries import Entry
from folkmoot.journal.events import Event, to_event
from folkmoot.journal.opening import accept
from folkmoot.models.types import ModelInfo
from folkmoot.resolving.resolver import Resolver
from folkmoot.task import Result, Task
from folkmoot.teamwork import forking
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.testing.scripted import ScriptedModel
from folkmoot.testing.stage import Directions, Stage
from folkmoot.tools.declaring import known_tools
from folkmoot.validation import check_keywords, parse

START = 1_800_000_000.0


@dataclass(frozen=True)
class Rehearsal:
    result: Result
    journal: list[Entry]

    @property
    def events(self) -> list[Event]:
        return [to_event(self.result.id, seq, entry) for seq, entry in enumerate(self.journal)]

    def fork(
        self, model: ScriptedModel, changes: dict[str, Any], **directions: Unpack[Directions]
    ) -> "Rehearsal":
        """`changes` are those of the verb `fork`: `step`, with `answer`, `instructions` or `model`."""
        offspring = forking.fork(self.journal, parse(forking.Fork, {"id": self.result.id, **changes}))
        return _play(offspring.task, model, directions, offspring)

    def retry(
        self, model: ScriptedModel, changes: dict[str, Any] | None = None, **directions: Unpack[Directions]
    ) -> "Rehearsal":
        """`changes` are those of the verb `retry`: `limits` and `rerun`."""
        offspring = forking.retry(
            self.journal, parse(forking.Retry, {"id": self.result.id, **(changes or {})})
        )
        return _play(offspring.task, model, directions, offspring)


def rehearse(
    team: TeamLike,
    input: Any,
    model: ScriptedModel,
    task: dict[str, Any] | None = None,
    **directions: Unpack[Directions],
) -> Rehearsal:
    """Run a task to its end. `task` has its further fields, such as `history` and `documents`.

    Every line of the script must be used, unless a limit or a cancellation stops the run.
    """
    return _play(make_task(team, input, **(task or {})), model, directions, None)


def _play(
    task: Task, model: ScriptedModel, directions: Directions, offspring: forking.Offspring | None
) -> Rehearsal:
    check_keywords("direction", directions, Directions)
    given = directions.get("config") or Config()
    config = given if isinstance(given, Config) else load_config(Settings(config=Path(given)))
    patterns, tools = known_patterns(), known_tools()  # with those of its modules
    config = config.model_copy(update={"default_model": config.default_model or "scripted"})
    resolver = Resolver(patterns, config, documents=task.documents)
    team = resolver.resolve(task.team, config.budget(task.budget))
    info = ModelInfo(price=model.price, tools=model.takes_tools, cache_markers=model.cache_markers)
    models = {name: config.routed(name, info) for name in resolver.models}
    versions = {name: pattern.version for name, pattern in patterns.items()}
    accepted = accept(task, task.id or "rehearsal", team, versions, models, resolver.tools, START)
    accepted.seed = f"{directions.get('shuffle', 0):016x}"
    stage = Stage(offspring.born(accepted) if offspring else accepted, patterns, tools, model, directions)
    result = stage.play()
    if result.status not in ("cancelled", "exhausted"):
        model.check_used_up()
    return Rehearsal(result, stage.journal)
