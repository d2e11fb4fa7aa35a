"""Works through an agenda: hands out what is ready, and hears results, feedback and people."""

from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from folkmoot.engine.branches import Promise
from folkmoot.errors import InvalidInput, StepError
from folkmoot.journal.entries import Signal
from folkmoot.task import as_text
from folkmoot.teamwork import schemas
from folkmoot.teamwork.agendas.agenda import SIGNALS, Agenda, Feedback, Item
from folkmoot.teamwork.agendas.allocation import Allocator
from folkmoot.teamwork.lanes import Lanes, Work
from folkmoot.teamwork.plans.reports import Report, give_up, report
from folkmoot.teamwork.prompts import under
from folkmoot.teamwork.run import Run
from folkmoot.validation import parse

_MAY_OBJECT = (
    "Leave `feedback` empty unless an earlier task has a fault that must be mended first. Then name that "
    "task and say what to change. Its `kind` is veto only if it must be thrown away and done anew."
)
_CLOSE = "Nothing is left to do. Send feedback or further tasks, or close the conversation."


class Chair:
    def __init__(self, run: Run, goal: str, agenda: Agenda, allocator: Allocator, retries: int) -> None:
        self._run = run
        self._goal = goal
        self._agenda = agenda
        self._allocator = allocator
        self._retries = retries
        self._branches: list[Promise[Any]] = []
        self._tallies: list[Promise[None]] = []
        self._heard = Promise[None]()
        self._lanes = Lanes(run)
        self._closed = False
        self._failures: dict[str, Report] = {}

    async def work_through(self, hold_open: bool, hold_open_s: float | None) -> None:
        run, agenda = self._run, self._agenda
        self._branches.append(self._heard)
        self._spawn(self._listen())
        closing: Promise[Any] | None = None
        while True:
            self._lanes.open(agenda.items)
            has_room = self._allocator.has_any_room
            for item in agenda.ready():
                if has_room or item.person:
                    self._hand_out(item)
                    has_room = self._allocator.has_any_room
            run.details["summary"] = agenda.summary()
            run.partial = {id: i.result for id, i in agenda.items.items() if i.result is not None} or None
            if agenda.at_rest:
                if hold_open and not closing:
                    closing = self._spawn(run.person.ask(_CLOSE, choices=["close"], timeout_s=hold_open_s))
                if not closing or closing.done:
                    break
            await run.first(self._branches)
            for branch in [branch for branch in self._branches if branch.done]:
                self._branches.remove(branch)
                branch.result()
        self._closed = True
        for tally in self._tallies:
            await tally

    def done_items(self) -> list[Item]:
        """The whole agenda, once it has been worked through. Raises if a task failed or was vetoed."""
        items = list(self._agenda.items.values())
        for item in items:
            if item.status == "pending":
                item.status = "blocked"
        if failed := {item.id: self._failures[item.id] for item in items if item.status == "failed"}:
            raise give_up(failed)
        if vetoed := next((item for item in items if item.status == "vetoed"), None):
            raise StepError("vetoed", f"{vetoed.id} was not done: {vetoed.problem}", exhausted=True)
        return items

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> Promise[Any]:
        self._branches.append(self._run.spawn(work))
        return self._branches[-1]

    def _start(self, item: Item, work: Work) -> None:
        self._branches.append(self._lanes.start(item.id, work))

    async def _listen(self) -> None:
        while True:
            self._hear(await self._run.person.signal())
            heard, self._heard = self._heard, Promise()
            self._branches.append(self._heard)
            heard.settle()

    def _hear(self, signal: Signal) -> None:
        try:
            if self._closed:
                raise InvalidInput("the conversation had closed")
            if signal.name in SIGNALS:
                self._agenda.obey(parse(SIGNALS[signal.name], signal.data), signal.by or "person")
        except InvalidInput as error:
            refusal = {"verb": signal.name, "task": signal.data.get("task"), "reason": error.problem}
            self._run.details["refused"].append({**refusal, "by": signal.by})

    def _hand_out(self, item: Item) -> None:
        allocator = self._allocator
        if item.person:
            self._start(item, partial(self._ask_person, item, item.start("person")))
            return
        author = item.by if item.by in allocator.agents and not item.failed_by else None
        name = item.agent or author or allocator.best(item.needs, item.failed_by)
        if name and allocator.has_room(name):
            allocator.load[name] += 1
            self._agenda.say("task", "Chair", item, to=name)
            self._start(item, partial(self._work, item, name, item.start(name), self._brief(item)))

    def _brief(self, item: Item) -> list[Any]:
        parts: list[Any] = ["The team's goal:", self._goal]
        for other in (self._agenda.items[id] for id in reversed(self._agenda.beneath(item))):
            parts += under(f"Result of {other.id} ({other.by}: {other.description}):", other.result)
        if item.result is not None:
            parts += ["The last version of your work, which you should bring up to date:", item.result]
        if item.feedback:
            parts += ["Feedback that your work must meet:", *item.feedback]
        if item.problem:
            parts.append(f"The last try was not accepted: {item.problem}")
        return [*parts, *under("Your task, which is all that you should do:", item.description)]

    async def _ask_person(self, item: Item, superseded: Promise[None]) -> None:
        text = "\n\n".join([f"Task {item.id}", *map(as_text, self._brief(item))])
        with suppress(StepError):  # taken back
            answer = await self._run.person.ask(text, until=superseded)
            self._agenda.complete(item, answer.answer, answer.by or "person")

    async def _work(self, item: Item, name: str, superseded: Promise[None], brief: list[Any]) -> None:
        run, agenda, agent = self._run, self._agenda, self._allocator.agents[name]
        extras, began = {}, run.now
        if beneath := agenda.beneath(item):
            text = schemas.bounded(schemas.text(), run.room(agent, 0.25))
            kind = schemas.choice(["revise", "veto"])
            objection = schemas.record(task=schemas.choice(beneath), text=text, kind=kind)
            extras["feedback"] = schemas.many(objection, 0, 1)
        may_object = [_MAY_OBJECT] * bool(beneath and not (agent.team or agent.function))
        done = await report(run, agent, *brief, *may_object, **extras)
        objections = [
            Feedback(task=given["task"], text=given["text"], veto=given["kind"] == "veto")
            for given in done.extras.get("feedback", ())
        ]
        self._allocator.load[name] -= 1
        # To find a fault in what one was given is no failure of one's own.
        succeeded, seconds = done.usable or bool(objections), run.now - began
        self._allocator.note(name, succeeded, seconds)
        self._tallies.append(run.spawn(run.board.tally(agent, succeeded=succeeded, seconds=seconds)))
        if superseded.done:
            return
        if done.usable:
            agenda.complete(item, done.result, name)
            item.partial, item.confidence = done.status == "partial", done.confidence
        else:
            self._failures[item.id] = done
            item.failed_by.append(name)
            item.problem = done.problem
            item.status = "failed" if done.final or len(item.failed_by) > self._retries else "pending"
            agenda.say("error", name, item, text=done.problem)
        for feedback in objections:
            agenda.give_feedback(feedback, name)
