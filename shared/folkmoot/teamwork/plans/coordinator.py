"""A coordinator's own turns: its plans, and its choice of what comes next."""

from typing import Any

from folkmoot.teamwork import schemas
from folkmoot.teamwork.plans.planning import make_plan
from folkmoot.teamwork.plans.schedule import Schedule, Subtask
from folkmoot.teamwork.prompts import roster
from folkmoot.teamwork.run import Run

MAY_ASK = "Choose `ask_user` only if you cannot go on without the user's answer, and give the `question`."


class Coordinator:
    def __init__(self, run: Run, schedule: Schedule, max_subtasks: int, may_ask: bool) -> None:
        self._run = run
        self._schedule = schedule
        self._max_subtasks = max_subtasks
        self._may_ask = may_ask
        self.agent = run.role("coordinator")
        self.brief: list[Any] = ["The overall task:", run.task]  # the user's answers are added to it

    async def goes_on(self, *prompt: Any, moves: list[str]) -> bool:
        """Has it choose a move, and puts its question to the user if it has one."""
        run = self._run
        fields = {"next": schemas.choice(moves + ["ask_user"] * self._may_ask)}
        if self._may_ask:
            fields["question"] = schemas.bounded(schemas.text(least=0), run.room(self.agent, 0.5))
        asking = [MAY_ASK] * self._may_ask
        move = (
            await run.ask(self.agent, *self.brief, *prompt, *asking, schema=schemas.record(**fields))
        ).data
        if move["next"] == "ask_user" and move["question"].strip():
            answer = (await run.person.ask(move["question"], by=self.agent.name)).answer
            run.details.setdefault("questions", []).append({"question": move["question"], "answer": answer})
            self.brief.extend([f"The user was asked: {move['question']}", "The user's answer:", answer])
        return bool(move["next"] != "finish")

    async def plan(self, *prompt: Any, least: int) -> list[Subtask]:
        run, schedule = self._run, self._schedule
        most = min(self._max_subtasks, schedule.attempts_left)
        planned = await make_plan(
            run,
            self.agent,
            *self.brief,
            *prompt,
            roster(run.agents),
            least=min(least, most),
            most=most,
            taken=list(schedule.subtasks),
            usable=list(schedule.results),
            agent=schemas.choice(agent.name for agent in run.agents),
        )
        return [
            Subtask(id=p.id, description=p.description, depends_on=p.depends_on, **p.fields) for p in planned
        ]
