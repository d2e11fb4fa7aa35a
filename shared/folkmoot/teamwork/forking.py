"""Works out the task and the inheritance of a fork or a retry."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from folkmoot.contract.requests import About
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.journal.entries import Accepted, Ended, Entry, Heirloom, Inheritance
from folkmoot.journal.past import Past, PastStep
from folkmoot.models.key_tickets import Ticket
from folkmoot.programs.moves import TOOL as PROGRAM
from folkmoot.programs.moves import Progress
from folkmoot.task import PriorityName, RunId, Task, as_text
from folkmoot.team import Agent, JudgeSettings, Limits, Name, Team
from folkmoot.teamwork.failures import FAILURE_KEYS
from folkmoot.teamwork.judge import shape_for
from folkmoot.validation import Form, parse, unknown


class _Again(Form):
    new_id: RunId | None = Field(None, description="The new run's id.")
    limits: Limits | None = Field(None, description="Those given replace the team's own.")
    keys: dict[Name, Ticket] = Field({}, max_length=32, description="As in a task. None is inherited.")
    budget: Name | None = Field(None, description="To spend from, in place of the first run's.")
    priority: PriorityName | None = Field(None, description="In place of the first run's.")


class Forking(_Again):
    step: str = Field(description="All that began before this step is kept.")
    answer: Any = Field(None, description="Stands in for the step's result.")
    instructions: str | None = Field(None, description="For the step's agent, from here on.")
    model: Name | None = Field(None, description="For the step's agent, from here on.")


class Retrying(_Again):
    rerun: list[str] = Field([], description="Steps to do again although they succeeded, or may have.")
    once: bool = Field(False, description="Refuse, if the run has been retried before.")


class Fork(Forking, About):
    """`id` is the run to start from."""


class Retry(Retrying, About):
    """`id` is the run to start from."""


@dataclass(frozen=True)
class Offspring:
    task: Task
    inherits: Inheritance
    seed: str
    overrules_hook: bool = False

    def born(self, accepted: Accepted) -> Accepted:
        return accepted.model_copy(update={"inherits": self.inherits, "seed": self.seed})


def fork(entries: Sequence[Entry], asked: Fork) -> Offspring:
    parent, past, task = _read(entries, asked)
    step = _step(past, asked.step, "step")
    inherits = past.before(parent.id, step.id)
    if asked.answer is not None:
        if PROGRAM in parent.tools and _is_a_program(step, past.request(step.id)):
            raise InvalidInput(
                "a program's step has no answer to change; give the lead's turn other code", ("answer",)
            )
        inherits.steps[step.id] = _with_answer(step, past.request(step.id), asked.answer)
    if asked.instructions is not None or asked.model:
        assert isinstance(task.team, Team)
        _recast(task.team, step, asked)
    return Offspring(task, inherits, parent.seed, asked.answer is not None and _is_a_check(parent.team, step))


def retry(entries: Sequence[Entry], asked: Retry) -> Offspring:
    parent, past, task = _read(entries, asked)
    result = entries[-1].result if isinstance(entries[-1], Ended) else None
    if result is None or (
        result.status == "completed" and not asked.rerun and not any(map(result.details.get, FAILURE_KEYS))
    ):
        state = "has not ended" if result is None else "completed; fork it to try something else"
        raise FolkmootError("conflict", f"the run {parent.id!r} {state}")
    rerun = {_step(past, id, "rerun").id for id in asked.rerun}
    return Offspring(
        task, past.sound(parent.id, rerun, " ".join(_texts_in(result.model_dump()))), parent.seed
    )


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _read(entries: Sequence[Entry], asked: _Again) -> tuple[Accepted, Past, Task]:
    parent = entries[0]
    assert isinstance(parent, Accepted)
    team = parent.team.model_copy(deep=True)
    if asked.limits:
        team.limits = team.limits.model_copy(update=asked.limits.model_dump(exclude_unset=True))
    fields = {
        name: getattr(parent, name)
        for name in ("input", "priority", "labels", "history", "documents", "host")
    }
    fields["priority"] = asked.priority or parent.priority
    budget = parent.budget[0] if parent.budget and parent.budget[1].per != "batch" else None
    return (
        parent,
        Past(entries, {name for name, tool in parent.tools.items() if tool.safe}),
        parse(Task, {"team": team, "budget": asked.budget or budget, "keys": asked.keys, **fields}),
    )


def _step(past: Past, id: str, field: str) -> PastStep:
    """A step by its id, or the first step of a turn or nested team by that one's."""
    found = past.steps.get(id) or next(
        (step for step in past.steps.values() if step.id.startswith(f"{id}.")), None
    )
    if found is None:
        raise InvalidInput(unknown("step", id, past.steps), (field,))
    return found


def _is_a_check(team: Team, step: PastStep) -> bool:
    """Whether the step is a hook's: the judge's verdict, or anything that a guardian did."""
    guardians = {hook.guardian.name for inner in team.walk() for hook in inner.hooks if hook.guardian}
    verdict = step.heirloom.kind == "judge" and step.heirloom.shape == shape_for("approve")
    return verdict or any(section.name in guardians for section in step.within)


def _is_a_program(step: PastStep, request: dict[str, Any]) -> bool:
    """Its result is a sandbox's progress. Of a step that was itself taken over, only that is left."""
    if step.heirloom.kind != "tool":
        return False
    if request:
        return bool(request["tool"] == PROGRAM)
    data = (step.heirloom.output or {}).get("data")
    return isinstance(data, dict) and "state" in data and data.keys() <= Progress.model_fields.keys()


def _with_answer(step: PastStep, request: dict[str, Any], answer: Any) -> Heirloom:
    heirloom = step.heirloom.model_copy(update={"error": None})
    text = as_text(answer)
    # Of a question that was itself taken over only the answer is left, and an approval's is true or false.
    approval = request.get("tool") if request else isinstance((heirloom.output or {}).get("answer"), bool)
    match heirloom.kind:
        case "person" if request.get("key"):
            raise InvalidInput("this step asks for a key, which is never an answer", ("answer",))
        case "person" if approval and answer is not False:
            raise InvalidInput(
                "a fork cannot approve a call. Fork with no answer, and it will ask", ("answer",)
            )
        case "person" if request.get("choices") and answer not in request["choices"]:
            raise InvalidInput(unknown("choice", answer, request["choices"]), ("answer",))
        case "person":
            heirloom.output = {"how": "answered", "answer": answer, "by": "fork"}
        case "tool":
            heirloom.output = {"text": text, "data": None if answer == text else answer}
        case "model" | "agent":
            heirloom.digest, heirloom.output = None, {"text": text}
            if heirloom.shape:
                heirloom.output["data"] = _structured(answer, request.get("json_schema"), step)
        case "judge":
            heirloom.digest, heirloom.output = None, {"text": text, "data": _structured(answer, None, step)}
        case _:
            raise InvalidInput(
                f"{'a board' if heirloom.kind == 'board' else 'an embedding'} step has no answer to change; "
                "fork from the turn before it",
                ("answer",),
            )
    return heirloom


def _structured(answer: Any, schema: dict[str, Any] | None, step: PastStep) -> Any:
    from folkmoot.models.structured import read_structured

    if schema is None:  # the judge's own, or one that an earlier fork left behind: go by the recorded answer
        recorded = (step.heirloom.output or {}).get("data")
        schema = {"type": "object", "required": list(recorded)} if isinstance(recorded, dict) else {}
    data, problem = read_structured(as_text(answer), schema, truncated=False)
    if problem:
        raise InvalidInput(f"this step's answer is JSON. {problem}", ("answer",))
    return data


def _recast(team: Team, step: PastStep, asked: Fork) -> None:
    for section in step.within:
        if section.kind == "team":
            member = next((a for a in team.everyone if a.name == section.name and a.team), None)
            if section.id == asked.step:
                return _change(member, section.name, asked)
            team = (member and member.team) or team
    named = (agent for agent in team.everyone if agent.name == step.heirloom.agent)
    return _change(
        team.judge if step.heirloom.kind == "judge" else next(named, None), step.heirloom.agent, asked
    )


def _change(changed: Agent | JudgeSettings | None, name: str, asked: Fork) -> None:
    if changed is None:
        raise InvalidInput(f"{name!r} is not on the team's roster, so only its answer can be changed")
    if asked.model and isinstance(changed, Agent) and changed.team:
        _put_on(changed.team, asked.model)
    changed.model = asked.model or changed.model
    changed.instructions = changed.instructions if asked.instructions is None else asked.instructions


def _put_on(team: Team, model: str) -> None:
    """A resolved team names a model for each member. Guardians keep theirs."""
    team.model = team.judge.model = model
    for agent in team.agents:
        agent.model = model
        if agent.team:
            _put_on(agent.team, model)
