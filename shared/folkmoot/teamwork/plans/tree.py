"""A tree of agents that grows as each creates sub-agents, and whose results roll up."""

from typing import Any

from folkmoot.errors import StepError
from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.members import worker_for
from folkmoot.teamwork.plans.reports import PARTLY, Report, report
from folkmoot.teamwork.prompts import under
from folkmoot.teamwork.run import Run

SPLIT = (
    "Create sub-agents to do separate parts of your task side by side, as few as will do. Give each a "
    "`name` (its job title) and a `task`: an order that starts with a verb, and needs no other's result."
)
MAY_KEEP = "If you can do your task well alone, as is usual, leave the list empty."
ROLL_UP = "Join these results into one complete answer to your task. Say so where something is missing."


class Tree:
    def __init__(self, run: Run, lead: Agent, max_depth: int, max_width: int) -> None:
        self._run = run
        self._max_depth = max_depth
        self._max_width = max_width
        self._template = worker_for(run, lead)
        self._results: dict[str, Any] = {}
        self._gaps: dict[tuple[int, ...], str] = {}
        self.root: dict[str, Any] = {"agent": lead.name, "children": []}
        run.details.update(tree=self.root, nodes=1, failed=[])

    @property
    def gaps(self) -> list[str]:
        return [self._gaps[path] for path in sorted(self._gaps)]

    async def delegate(
        self, agent: Agent, brief: list[Any], node: dict[str, Any], path: tuple[int, ...], spare: int
    ) -> dict[str, Report]:
        """`spare` nodes may be made below it. Each child gets a fixed share, so none races for them."""
        run = self._run
        most = min(self._max_width, spare)
        child = schemas.record(
            name=schemas.bounded(schemas.text(), 60),
            task=schemas.bounded(schemas.text(), run.room(agent, 0.8 / most)),
        )
        schema = schemas.record(agents=schemas.many(child, 0 if path else 1, most))
        made = (await run.ask(agent, *brief, SPLIT, MAY_KEEP * bool(path), schema=schema)).data["agents"]
        run.details["nodes"] += len(made)
        share, odd = divmod(spare - len(made), len(made) or 1)
        reports = await run.gather(
            self._work(**given, parent=node, path=(*path, index + 1), spare=share + (index < odd))
            for index, given in enumerate(made)
        )
        return {child["agent"]: done for child, done in zip(node["children"], reports, strict=True)}

    async def _work(
        self, name: str, task: str, parent: dict[str, Any], path: tuple[int, ...], spare: int
    ) -> Report:
        run = self._run
        name = " ".join([*name.split(), ".".join(map(str, path))])
        instructions = (
            f"You are {name}, an expert who does one part of a larger task. {self._template.instructions}"
        )
        agent = self._template.model_copy(update={"name": name, "instructions": instructions.strip()})
        node = {"agent": name, "task": task, "status": "running", "children": []}
        parent["children"].append(node)
        brief = ["The larger task:", run.task, *under("Your task, which is all that you should do:", task)]
        splits = spare and len(path) < self._max_depth and not (agent.team or agent.function)
        try:
            reports = await self.delegate(agent, brief, node, path, spare) if splits else {}
            if reports and not any(done.usable for done in reports.values()):
                done = next(iter(reports.values()))
            else:
                done = await report(run, agent, *brief, *to_roll_up(reports))
        except StepError as error:
            note_failure(run, error, agent=name)
            done = Report.of_error(error)
        node.update(done.model_dump())
        if done.usable:
            self._results[name] = done.result
            run.partial = self._results
        else:
            run.details["failed"].append(name)
        if done.status != "success":
            self._gaps[path] = f"{name} ({task}): {PARTLY if done.usable else done.problem}"
        return done


def to_roll_up(reports: dict[str, Report]) -> list[Any]:
    parts = [part for name, done in reports.items() for part in done.shown(f"The work of {name}")]
    return [*parts, ROLL_UP] if parts else []
