"""Carries out subtasks, each the moment that its own inputs are ready, within a budget of attempts."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from folkmoot.engine.branches import Promise
from folkmoot.team import Name, Names
from folkmoot.teamwork.plans.reports import PARTLY, Report, report
from folkmoot.teamwork.prompts import on_one_line, under
from folkmoot.teamwork.run import Run
from folkmoot.validation import Form


class Subtask(Form):
    id: Name
    description: str = Field(min_length=1)
    agent: Name
    depends_on: Names = Field([], description="Subtasks whose results it needs.")


class Progress(Subtask):
    status: Literal["pending", "running", "success", "partial", "failure", "skipped"] = "pending"
    attempts: int = 0
    result: Any = None
    confidence: float | None = None
    problem: str | None = None
    replaced: bool = False  # it was not done, and a later plan took its place

    @property
    def usable(self) -> bool:
        return self.status in ("success", "partial")

    def shown(self) -> list[Any]:
        title = f"{self.id} ({self.agent}: {self.description})"
        if not self.usable:
            return [on_one_line(f"{title} was NOT DONE: {self.problem}")]
        return under(f"Result of {title}{f', {PARTLY}' * (self.status == 'partial')}:", self.result)


class Schedule:
    def __init__(self, run: Run, *, attempts: int, retries: int, min_confidence: float) -> None:
        self._run = run
        self._retries = retries
        self._min_confidence = min_confidence
        self._ended: dict[str, Promise[None]] = {}
        self.attempts_left = attempts
        self.subtasks: dict[str, Progress] = {}
        self.failures: dict[str, Report] = {}
        self.results: dict[str, Any] = {}
        run.details.update(subtasks=[], attempts=0, failed=[])

    @property
    def undone(self) -> list[Progress]:
        return [subtask for subtask in self.subtasks.values() if not (subtask.usable or subtask.replaced)]

    @property
    def gaps(self) -> list[str]:
        return [
            f"{subtask.id} ({subtask.description}): {subtask.problem or PARTLY}"
            for subtask in self.subtasks.values()
            if subtask.status != "success" and not subtask.replaced
        ]

    def shown(self) -> list[Any]:
        return [
            part for subtask in self.subtasks.values() if not subtask.replaced for part in subtask.shown()
        ]

    async def carry_out(self, plan: Sequence[Subtask], *brief: Any) -> None:
        """The plan takes the place of all that earlier plans left undone."""
        for subtask in self.undone:
            subtask.replaced = True
        self._run.details["failed"] = []
        added = [Progress(**subtask.model_dump()) for subtask in plan]
        self._run.details["subtasks"] += added
        for subtask in added:
            self.subtasks[subtask.id] = subtask
            self._ended[subtask.id] = self._run.spawn(self._do(subtask, brief))
        for subtask in added:
            await self._ended[subtask.id]
        self._run.details["failed"] = [subtask.id for subtask in self.undone]

    async def _do(self, subtask: Progress, brief: Sequence[Any]) -> None:
        inputs: list[Any] = []
        for id in subtask.depends_on:
            await self._ended[id]
            if not self.subtasks[id].usable:
                subtask.status, subtask.problem = "skipped", f"it needs {id}, which was not done"
                return
            inputs += self.subtasks[id].shown()
        subtask.status, subtask.problem = "skipped", "no attempts were left for it"
        while subtask.attempts <= self._retries and self.attempts_left:
            again = [f"Your last try was not accepted: {subtask.problem}"] * bool(subtask.attempts)
            self.attempts_left -= 1
            self._run.details["attempts"] += 1
            subtask.attempts += 1
            subtask.status = "running"
            own = under("Your subtask, which is all that you should do:", subtask.description)
            done = await report(self._run, self._run.agent(subtask.agent), *brief, *inputs, *own, *again)
            subtask.result, subtask.confidence = done.result, done.confidence
            if done.usable and done.confidence is not None and done.confidence < self._min_confidence:
                done = done.turned_down(f"its confidence was only {done.confidence}")
            if done.usable:
                subtask.status, subtask.problem = done.status, None
                self.results[subtask.id] = done.result
                self.failures.pop(subtask.id, None)
                self._run.partial = self.results
                return
            subtask.status, subtask.problem = "failure", done.problem
            self.failures[subtask.id] = done
            if done.final:
                return
