"""The tasks of a conversation, and what feedback and people's words do to them. It takes no steps.

A task is `completed` only while all that it rests on is: whatever changes a result reopens its dependents.
"""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from folkmoot.engine.branches import Promise
from folkmoot.errors import InvalidInput, within
from folkmoot.task import PRIORITIES, PriorityName
from folkmoot.team import Name, Names
from folkmoot.teamwork.agendas.allocation import Allocator
from folkmoot.teamwork.dependencies import check_dependencies, reachable, reverse
from folkmoot.validation import Form, unknown

MAX_TASKS = 500


class _Work(Form):
    description: str = Field(min_length=1)
    priority: PriorityName = "medium"
    depends_on: Names = Field([], description="Tasks whose results it needs.")
    needs: Names = Field([], description="Capabilities that its agent must have.")
    agent: Name | None = Field(None, description="Who does it. Default: the best for it.")
    person: bool = Field(False, description="Only a person completes it.")

    @field_validator("priority", mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_doer(self) -> Self:
        if self.person and self.agent:
            raise ValueError("a task is for an `agent` or a `person`, not both")
        return self


class TaskSpec(_Work):
    id: Name


class AddTask(_Work):
    task: Name | None = Field(None, description="Its id. Default: the next free one.")


class Feedback(Form):
    task: Name
    text: str = Field(min_length=1)
    veto: bool = Field(False, description="Throw the result away, in place of revising it.")


class AssignTask(Form):
    task: Name
    agent: Name


class CompleteTask(Form):
    task: Name
    result: Any


SIGNALS: dict[str, type[Form]] = {
    "feedback": Feedback,
    "add_task": AddTask,
    "assign_task": AssignTask,
    "complete_task": CompleteTask,
}


class Item(TaskSpec):
    status: Literal["pending", "in_progress", "completed", "failed", "vetoed", "blocked"] = "pending"
    by: str | None = None  # who has it, or did it
    iterations: int = 1  # one more each time that feedback on it reopens it
    result: Any = None
    partial: bool = False
    confidence: float | None = None
    problem: str | None = None
    feedback: list[str] = Field(default_factory=list)
    failed_by: list[str] = Field(default_factory=list)
    _superseded: Promise[None] = PrivateAttr(default_factory=Promise)

    def start(self, by: str) -> Promise[None]:
        """Gives what ends once this piece of work is no longer wanted."""
        self.status, self.by, self._superseded = "in_progress", by, Promise()
        return self._superseded

    def reopen(self) -> None:
        self.status, self.problem, self.failed_by = "pending", None, []
        self._superseded.settle()


def check_tasks(tasks: Sequence[TaskSpec], allocator: Allocator, known: Sequence[str] = ()) -> None:
    if len(tasks) + len(known) > MAX_TASKS:
        raise InvalidInput(f"a conversation has at most {MAX_TASKS} tasks")
    check_dependencies(tasks, known)
    for index, task in enumerate(tasks):
        with within(index):
            allocator.check([] if task.person else task.needs, task.agent)


class Agenda:
    def __init__(self, allocator: Allocator, max_iterations: int, details: dict[str, Any]) -> None:
        self._allocator = allocator
        self._max_iterations = max_iterations
        self.items: dict[str, Item] = {}
        self.messages: list[dict[str, Any]] = []
        self.unresolved: list[dict[str, Any]] = []
        self._details = details
        details.update(tasks=[], messages=self.messages, unresolved=self.unresolved, refused=[])

    def add(self, tasks: Sequence[TaskSpec]) -> None:
        check_tasks(tasks, self._allocator, list(self.items))
        for task in tasks:
            self.items[task.id] = Item(**task.model_dump())
            self._details["tasks"].append(self.items[task.id])

    def ready(self) -> list[Item]:
        """Those that can start, the most urgent first."""
        ready = [
            item
            for item in self.items.values()
            if item.status == "pending"
            and (not item.depends_on or all(self.items[id].status == "completed" for id in item.depends_on))
        ]
        return sorted(ready, key=lambda item: PRIORITIES.index(item.priority))

    @property
    def at_rest(self) -> bool:
        return not (any(item.status == "in_progress" for item in self.items.values()) or self.ready())

    def beneath(self, item: Item) -> list[str]:
        """All that it rests on, the nearest first."""
        if not item.depends_on:
            return []
        return reachable({id: other.depends_on for id, other in self.items.items()}, item.depends_on)

    def say(self, type: str, by: str, item: Item, **more: Any) -> None:
        self.messages.append({"type": type, "by": by, "task": item.id, **more})

    def complete(self, item: Item, result: Any, by: str) -> None:
        self._reopen(item)
        item.status, item.result, item.by = "completed", result, by
        item.partial, item.confidence = False, None
        self.say("result", by, item)

    def give_feedback(self, feedback: Feedback, by: str) -> None:
        item = self._item(feedback.task)
        begun = item.status != "pending"  # else it is read when the task starts, and costs no iteration
        reopens = begun and item.iterations < self._max_iterations
        self.say("veto" if feedback.veto else "feedback", by, item, text=feedback.text, reopened=reopens)
        item.feedback.append(f"{by}{' (veto)' * feedback.veto}: {feedback.text}")
        if feedback.veto:
            item.result = None
        if reopens:
            item.iterations += 1
            self._reopen(item)
        elif begun:
            self.unresolved.append(self.messages[-1])
            if feedback.veto:
                self._reopen(item)
                item.status, item.problem = "vetoed", f"{by} vetoed its last iteration: {feedback.text}"

    def obey(self, word: Form, by: str) -> None:
        """Raises `InvalidInput` for what cannot be done, and then changes nothing."""
        match word:
            case Feedback():
                self.give_feedback(word, by)
            case AddTask():
                free = (
                    id for n in range(len(self.items), 2 * MAX_TASKS) if (id := f"T{n + 1}") not in self.items
                )
                id = word.task or next(free)
                self.add([TaskSpec(id=id, **word.model_dump(exclude={"task"}))])
                self.say("added", by, self.items[id])
            case AssignTask():
                item = self._item(word.task)
                self._allocator.check([], word.agent)
                if item.person or item.status in ("completed", "vetoed"):
                    raise InvalidInput(f"{item.id} is {'for a person' if item.person else item.status}")
                item.agent = word.agent
                if (item.status, item.by) != ("in_progress", word.agent):
                    item.reopen()
            case CompleteTask():
                item = self._item(word.task)
                if waits := [id for id in item.depends_on if self.items[id].status != "completed"]:
                    raise InvalidInput(f"{item.id} still waits for {', '.join(waits)}")
                self.complete(item, word.result, by)

    def summary(self) -> dict[str, Any]:
        items = self.items.values()
        return {
            "tasks": len(items),
            "completed": sum(item.status == "completed" for item in items),
            "messages": len(self.messages),
            "feedback_loops": sum(item.iterations - 1 for item in items),
            "mean_iterations": round(sum(item.iterations for item in items) / max(len(items), 1), 2),
            "participants": list(dict.fromkeys(item.by for item in items if item.by)),
        }

    def _reopen(self, item: Item) -> None:
        dependents = reverse({id: other.depends_on for id, other in self.items.items()})
        for id in reachable(dependents, [item.id]):
            if id == item.id or self.items[id].status != "vetoed":
                self.items[id].reopen()

    def _item(self, id: str) -> Item:
        if id not in self.items:
            raise InvalidInput(unknown("task", id, self.items))
        return self.items[id]
