"""Has teammates work off the board's task list: each claims what is free, until nothing is."""

from collections import Counter
from typing import Any

from folkmoot.engine.branches import Promise
from folkmoot.errors import StepError
from folkmoot.task import as_text
from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.dependencies import in_order
from folkmoot.teamwork.plans.planning import Planned
from folkmoot.teamwork.plans.reports import PARTLY, Report, report
from folkmoot.teamwork.prompts import on_one_line, under
from folkmoot.teamwork.run import Run
from folkmoot.work.changes import Todo

ANYONE = "(anyone)"
_MAY_WRITE = "Leave `messages` empty unless someone needs a question or a warning from you."


class SharedList:
    def __init__(self, run: Run, lead: Agent, retries: int) -> None:
        self._run = run
        self._lead = lead
        self._retries = retries
        self._board = run.board
        self._attempts: Counter[str] = Counter()
        self._freed = Promise[None]()  # ends when a task may have become free, or when none ever will
        self._idle = 0
        self._earlier: set[str] = set()
        self._partial: list[str] = []
        self._held: list[tuple[str, Agent]] = []
        self.todos: dict[str, Todo] = {}
        self.failures: dict[str, Report] = {}
        run.details.update(tasks=[], messages=[], failed={}, partial=self._partial)

    async def open(self) -> None:
        """Of the tasks that a named board has from other runs, only the pending ones are this run's."""
        if self._run.team.board:
            self._earlier = {
                id for id, todo in (await self._board.tasks()).items() if todo.status != "pending"
            }

    async def add(self, plan: list[Planned]) -> None:
        """The board gives the ids, as it may hold others' tasks."""
        planned, ids = {task.id: task for task in plan}, dict[str, str]()
        for task in (planned[id] for id in in_order({task.id: task.depends_on for task in plan})):
            to = None if task.fields["agent"] == ANYONE else task.fields["agent"]
            needs = [ids.get(id, id) for id in task.depends_on]
            todo = await self._board.add_task(task.description, depends_on=needs, to=to, by=self._lead)
            ids[task.id] = todo.id
        await self._look()

    async def work_off(self) -> None:
        self._idle = 0
        teammates = [self._run.spawn(self._take_part(agent)) for agent in self._run.agents]
        while teammates:  # the others would wait for ever for one that has broken down
            teammates.remove(ended := await self._run.first(teammates))
            ended.result()
        await self._look()

    async def close(self) -> None:
        """Tasks that were given up stayed claimed, so that no one took them again."""
        for id, agent in self._held:
            await self._board.release(id, by=agent)
        await self._look()

    async def mail_for(self, agent: Agent) -> list[str]:
        mails = [mail for mail in await self._board.inbox(agent) if mail.type != "task_result"]
        return [
            part
            for mail in mails
            for part in under(f"Message from {mail.sender} to {agent.name}:", mail.text)
        ]

    @property
    def gaps(self) -> list[str]:
        return [
            f"{id} ({todo.description}): {PARTLY if id in self._partial else self._problem_of(todo)}"
            for id, todo in self.todos.items()
            if todo.status != "completed" or id in self._partial
        ]

    def shown(self) -> list[Any]:
        return [part for todo in self.todos.values() for part in self._shown(todo)]

    def _shown(self, todo: Todo) -> list[Any]:
        title = f"{todo.id} ({todo.description})"
        if todo.status == "completed":
            partly = f", {PARTLY}" * (todo.id in self._partial)
            return under(f"Result of {title}, by {todo.owner}{partly}:", todo.result)
        return [on_one_line(f"{title} was NOT DONE: {self._problem_of(todo)}")]

    def _problem_of(self, todo: Todo) -> str:
        if todo.id in self.failures:
            return self.failures[todo.id].problem
        return f"it waits for {', '.join(todo.depends_on)}" if todo.depends_on else "no one completed it"

    async def _look(self) -> dict[str, Todo]:
        todos = await self._board.tasks()
        self.todos = {id: todo for id, todo in todos.items() if id not in self._earlier}
        self._publish()
        return todos

    def _publish(self) -> None:
        todos = self.todos.values()
        self._run.details["tasks"] = [
            todo.model_dump(exclude={"change"}) | {"attempts": self._attempts[todo.id]} for todo in todos
        ]
        self._run.details["failed"] = {id: done.problem for id, done in self.failures.items()}
        self._run.partial = {todo.id: todo.result for todo in todos if todo.result is not None} or None

    def _wake(self) -> None:
        freed, self._freed = self._freed, Promise()
        freed.settle()

    async def _take_part(self, agent: Agent) -> None:
        everyone = len(self._run.agents)
        while self._idle < everyone:
            freed = self._freed
            if todo := await self._board.claim(agent):
                await self._work(agent, todo)
            elif not freed.done:
                self._idle += 1
                if self._idle == everyone:
                    self._wake()
                await freed
                if self._idle < everyone:
                    self._idle -= 1

    async def _work(self, agent: Agent, todo: Todo) -> None:
        run, board = self._run, self._board
        self._attempts[todo.id] += 1
        todos = await self._look()
        prompt = ["The team's goal:", run.task]
        prompt += [part for id in todo.depends_on for part in self._shown(todos[id])]
        prompt += await self.mail_for(agent)
        if todo.id in self.failures:
            prompt.append(f"An earlier try at your task was not accepted: {self.failures[todo.id].problem}")
        prompt += under("Your task, which is all that you should do:", todo.description)
        prompt += [_MAY_WRITE] * (not (agent.team or agent.function))
        others = [other.name for other in (self._lead, *run.agents) if other is not agent]
        text = schemas.bounded(schemas.text(), run.room(agent, 0.12))
        message = schemas.record(to=schemas.choice(others), text=text)
        done = await report(run, agent, *prompt, messages=schemas.many(message, 0, 2))
        for sent in done.extras.get("messages", ()):
            await board.send(sent["text"], by=agent, to=sent["to"])
            run.details["messages"].append({"from": agent.name, **sent})
        try:
            await self._hand_in(agent, todo, done)
        except StepError as error:
            if error.code != "forbidden":  # an agent with the list's tools may have completed it itself
                raise
        self._wake()  # before the mail below, so that others get the first chance at a released task
        confidence = float(done.usable) if done.confidence is None else done.confidence
        notice = {"task_id": todo.id, "status": done.status, "confidence": confidence}
        await board.send(
            f"{todo.id}: {done.status}", by=agent, to=self._lead.name, type="task_result", data=notice
        )

    async def _hand_in(self, agent: Agent, todo: Todo, done: Report) -> None:
        if done.usable:
            self.failures.pop(todo.id, None)
            self._partial += [todo.id] * (done.status == "partial")
            result = as_text(done.result)
            await self._board.complete(todo.id, result, by=agent)
            update = {"status": "completed", "result": result}
            self.todos[todo.id] = todo.model_copy(update=update)
        else:
            self.failures[todo.id] = done
            if done.final or self._attempts[todo.id] > self._retries:
                self._held.append((todo.id, agent))
            else:
                await self._board.release(todo.id, by=agent)
        self._publish()
