"""Finds the tasks of a goal: in the input, or by asking a planner."""

from typing import Any

from folkmoot.errors import within
from folkmoot.task import PRIORITIES, as_text
from folkmoot.teamwork import schemas
from folkmoot.teamwork.agendas.agenda import TaskSpec
from folkmoot.teamwork.agendas.allocation import Allocator
from folkmoot.teamwork.plans.planning import make_plan
from folkmoot.teamwork.run import Run
from folkmoot.validation import Form, as_data, parse

PLAN = "Split the goal into tasks. Give each a `priority`, and the one capability that it `needs`, of these:"


class _Brief(Form):
    goal: str
    tasks: list[TaskSpec]


async def plan_tasks(run: Run, goal: str, allocator: Allocator, most: int) -> list[TaskSpec]:
    prompt = "The goal:", goal, PLAN, ", ".join(allocator.capabilities)
    needs, priority = schemas.choice(allocator.capabilities), schemas.choice(PRIORITIES)
    plan = await make_plan(
        run, run.role("planner"), *prompt, least=1, most=most, needs=needs, priority=priority
    )
    return [TaskSpec(id=p.id, description=p.description, depends_on=p.depends_on, **p.fields) for p in plan]


def goal_and_tasks(input: Any) -> tuple[str, list[TaskSpec]]:
    given = as_data(input)
    if not (isinstance(given, dict) and {"goal", "tasks"} <= given.keys()):
        return as_text(input), []
    with within("input"):
        brief = parse(_Brief, given)
    return brief.goal, brief.tasks
