"""Has an agent split work into tasks with dependencies, and makes sure that the plan can be carried out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from folkmoot.errors import InvalidInput
from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.dependencies import check_dependencies
from folkmoot.teamwork.run import Run


@dataclass(frozen=True)
class Planned:
    id: str
    description: str
    depends_on: list[str]
    fields: dict[str, Any]


async def make_plan(
    run: Run,
    planner: Agent,
    *prompt: Any,
    least: int,
    most: int,
    taken: Sequence[str] = (),
    usable: Sequence[str] = (),
    **fields: schemas.Schema,
) -> list[Planned]:
    """`taken` are the ids of earlier tasks, and `usable` those of them that a new one may depend on.

    A plan that cannot be run goes back once. If it is still wrong it is mended here, and
    `details.plan_repairs` says so.
    """
    ids = [id for n in range(1, most + len(taken) + 1) if (id := f"T{n}") not in taken][:most]
    task = schemas.record(
        id=schemas.choice(ids),
        description=schemas.bounded(schemas.text(), run.room(planner, 0.6 / most)),
        **fields,
        depends_on=schemas.many(schemas.choice([*usable, *ids]), 0, min(len(usable) + most - 1, 6)),
    )
    schema = schemas.record(tasks=schemas.many(task, least, most))
    rules = (
        f"List {least} to {most} tasks, as few as will do, with the ids {', '.join(ids[:3])} and so on. Each "
        "`description` is a short order that starts with a verb, such as Find, Write or Check. "
        "`depends_on` names the earlier tasks whose results it needs; "
        "leave it empty where it needs none, so that tasks can run side by side."
    )
    objection: list[Any] = []
    while True:
        reply = await run.ask(planner, *prompt, rules, *objection, schema=schema)
        plan = [_planned(**given) for given in reply.data["tasks"]]
        try:
            check_dependencies(plan, usable)
            return plan
        except InvalidInput as error:
            problem = error.problem
        mend = "renumbered, and dependencies on later tasks dropped" if objection else "sent back"
        run.details.setdefault("plan_repairs", []).append({"problem": problem, "action": mend})
        if objection:
            return _mended(plan, ids, usable)
        objection = ["Your last plan:", reply.text, f"It cannot be run: {problem}. Correct it."]


def _planned(id: str, description: str, depends_on: list[str], **fields: Any) -> Planned:
    return Planned(id, description, list(dict.fromkeys(depends_on)), fields)


def _mended(plan: list[Planned], ids: list[str], usable: Sequence[str]) -> list[Planned]:
    renamed = {id: id for id in usable}
    mended = []
    for task, id in zip(plan, ids, strict=False):
        needs = [renamed[needed] for needed in task.depends_on if needed in renamed]
        mended.append(replace(task, id=id, depends_on=needs))
        renamed.setdefault(task.id, id)
    return mended
