"""The engine of one run.

Rules:
- `apply` is all that moves the pattern, and it depends only on the journal. Replay is `apply` alone.
- `plan` decides what to do next and may be lost at any time. A decision that the pattern can notice,
  such as a limit or a timer, is only proposed there, and holds once it comes back through `apply`.
- A step is journaled by the worker that claims it. An order that nobody claimed leaves no trace, and the
  next owner issues it again.
"""

from collections.abc import Callable, Coroutine
from typing import Any

from folkmoot.engine.branches import Branch, Promise, Scheduler
from folkmoot.engine.budget import Scope, Shortfall
from folkmoot.engine.keeping import Keeper
from folkmoot.engine.orders import Orders, propose_stop
from folkmoot.engine.steps import Plan, Step
from folkmoot.engine.waiting import Pauses, People
from folkmoot.errors import FolkmootError, ReplayMismatch
from folkmoot.journal.entries import (
    BUDGET,
    UNSENT,
    Accepted,
    Answered,
    Asked,
    Cancelled,
    Dropped,
    Entry,
    Finished,
    Heirloom,
    Kept,
    LimitReached,
    Lost,
    Signal,
    Started,
    Woke,
)
from folkmoot.journal.texts import Texts
from folkmoot.task import Failure
from folkmoot.team import Limits

MAX_ATTEMPTS = 5  # a step that takes down this many workers is given up


class Halted(FolkmootError):
    """A team was stopped from outside. `code` is the limit, or `cancelled`."""


class Engine:
    def __init__(self, accepted: Accepted) -> None:
        self.accepted = accepted
        self.clock = accepted.at
        self.scheduler = Scheduler()
        self._texts = Texts()
        self._texts.read(accepted)
        self._scopes: dict[str, Scope] = {}
        self._cancelled: set[str] = set()
        self._timed: dict[Scope, None] = {}
        self._steps: dict[str, Step] = {}
        self._unwanted: list[Step] = []
        self._pauses = Pauses()
        self.orders = Orders(self._texts)
        self.people = People()
        self.keeper = accepted.inherits and Keeper(accepted.inherits)

    # What a Run calls

    def begin(self, pattern: Callable[[], Coroutine[Any, Any, Any]]) -> Branch[Any]:
        scope = self.open_scope("", self.accepted.team.limits, None)
        root = self.scheduler.start(Branch(pattern(), "", (), scope))
        self.scheduler.run_until_idle()
        return root

    def issue(self, step: Step) -> Step:
        self._steps[step.id] = step
        if self.keeper and self.keeper.take(step):
            return step
        if step.kind == "person":
            self.people.ask(self._steps.pop(step.id))
        else:
            self.orders.add(step)
        return step

    def sleep(self, seconds: float) -> Promise[None]:
        branch = self.scheduler.current
        id = branch.next_id()
        over = self.keeper and id in self.keeper.pauses
        return self._pauses.start(id, branch.scope, self.clock, 0 if over else seconds)

    def open_scope(self, id: str, limits: Limits, parent: Scope | None) -> Scope:
        scope = self._scopes[id] = Scope(id, limits, parent)
        if limits.timeout_s:
            self._timed[scope] = None
        if self.keeper:
            self.keeper.opened(scope)
        return scope

    def close_scope(self, scope: Scope, why: Halted) -> None:
        if scope.closed:
            return
        scope.closed = True
        del self._scopes[scope.id]
        self._timed.pop(scope, None)
        for child in list(scope.children):
            self.close_scope(child, why)
        for outer in scope.chain[1:2]:
            del outer.children[scope]
        self.scheduler.halt(scope, why)
        if scope.busy:
            self._unwanted += [step for step in self._steps.values() if step.scope is scope]
        self._pauses.end_all(scope, self.clock)

    # Entries in

    def apply(self, entry: Entry) -> None:
        self.clock = max(self.clock, entry.at)
        self._texts.read(entry)
        match entry:
            case Started():
                self._started(entry)
            case Finished():
                self._finished(entry)
            case Lost():
                self._lost(entry)
            case Kept():
                self._kept(entry)
            case Asked():
                self.people.asked(entry)
            case Answered():
                self.people.answered(entry)
            case Signal():
                if self.keeper and entry.inherited:
                    self.keeper.signal_applied()
                self.people.signalled(entry)
            case Woke():
                if entry.step in self._steps:
                    raise ReplayMismatch(f"step {entry.step} is a pause in the journal, but now a call")
                self._pauses.end(entry.step, self.clock)
            case Dropped():
                for id, number in entry.attempts:
                    if step := self._steps.get(id):
                        self.orders.withdraw(step, number)
            case LimitReached():
                self._halt(entry.team, entry.limit)
            case Cancelled():
                self._halt("", "cancelled")
        self.scheduler.run_until_idle()

    def _recorded(self, id: str, entry: Started | Heirloom) -> Step:
        """The step that an entry is about, if the pattern still makes it."""
        step = self._steps.get(id)
        if step and (step.kind, step.agent, step.shape) == (entry.kind, entry.agent, entry.shape):
            return step
        recorded = f"step {id} is a {entry.kind} step of {entry.agent!r} in the journal"
        if step is None:
            raise ReplayMismatch(f"{recorded}, but the pattern now makes no such step")
        if (step.kind, step.agent) != (entry.kind, entry.agent):
            raise ReplayMismatch(f"{recorded}, but now a {step.kind} step of {step.agent!r}")
        raise ReplayMismatch(f"{recorded}, but the pattern now asks for another schema")

    def _started(self, entry: Started) -> None:
        step = self._recorded(entry.step, entry)
        self.orders.claimed(step, entry)
        step.scope.work(+1, self.clock)
        if not step.wanted:
            self._unwanted.append(step)

    def _kept(self, entry: Kept) -> None:
        if waiting := self.people.open.pop(entry.step, None):  # its wording has changed since
            self._steps[entry.step] = waiting.step
        step, kept = self._recorded(entry.step, entry.heirloom), entry.heirloom
        del self._steps[step.id]
        outcome = kept.model_dump(include={"kind", "agent", "output", "error"})
        step.settle(Finished(at=entry.at, step=step.id, attempt=0, kept=True, **outcome))

    def _finished(self, entry: Finished) -> None:
        step = self._steps[entry.step]
        attempt = step.attempts.pop(entry.attempt)
        if not attempt.lost:
            self._vacate(step)
        code = entry.error and entry.error.code
        had_vectors = entry.kind == "embed" and entry.output and not entry.output["embedded"]
        if attempt.hold is not None and (had_vectors or code in UNSENT):
            step.scope.charge(attempt.hold, -1)
        elif attempt.hold is not None and not entry.unconfirmed:
            step.scope.settle(attempt.hold, entry.spend, step.allowance)
        if attempt.lost:
            # It may be overtaken by another attempt, so the step is kept for that one's entries.
            self._unwanted.append(step)
            if entry.error and step.safe:
                return
        elif entry.attempt == 1:
            del self._steps[step.id]
        narrowed_by = attempt.hold and attempt.hold.narrowed_by
        if narrowed_by and step.wanted and entry.output and entry.output.get("truncated"):
            # A reply that the budget cut short is partial work, not an answer.
            self._halt(*narrowed_by)
        elif code == BUDGET and step.wanted:
            self._halt("", BUDGET)
        step.settle(entry)

    def _lost(self, entry: Lost) -> None:
        step = self._steps[entry.step]
        step.attempts[entry.attempt].lost = True
        self._vacate(step)
        if step.safe and entry.attempt < MAX_ATTEMPTS:
            self.orders.add(step)
            return
        failure = (
            Failure(code="worker_lost", message=f"{entry.attempt} workers in turn died during this step")
            if step.safe
            else Failure(
                code="unknown_outcome", message="its worker died; it may or may not have taken effect"
            )
        )
        step.settle(Finished(**entry.model_dump(exclude={"type"}), kind=step.kind, error=failure))

    def _halt(self, team: str, code: str) -> None:
        if scope := self._scopes.get(team):
            if code == "cancelled":
                self._cancelled.add(team)
            if code == BUDGET and (budget := self.accepted.budget):
                what = f"found too little left of the budget {budget[0]!r} for this {budget[1].per}"
            else:
                value = getattr(scope.limits, code, None)
                what = f"reached its {code} of {value:,.10g}" if value else code
            self.close_scope(scope, Halted(code, what))

    def ended_uncancelled(self, team: str) -> bool:
        """Of a nested team that has begun. No entry marks its end, so only a replay can tell."""
        return team not in self._scopes and team not in self._cancelled

    def _vacate(self, step: Step) -> None:
        step.scope.occupy(-1)
        step.scope.work(-1, self.clock)

    # Steps out

    def plan(self, now: float) -> Plan:
        plan = Plan()
        if self._unwanted:
            self._plan_drops(plan, now)
        if self._pauses.alarms:
            self._pauses.plan(plan, now)
        for scope in self._timed:
            if scope.deadline <= now:
                propose_stop(plan, now, Shortfall(scope, "timeout_s"))
            else:
                plan.wake_by(scope.deadline)
        inheriting, again = self.keeper.plan(plan, now, self._pauses.ids) if self.keeper else (False, None)
        if again:
            self.orders.issue(again, again.request, None, plan, now)
        if not inheriting:
            self.orders.plan(plan, now)
        if self.people.awaited:
            for scope in self.people.plan(plan, now):
                propose_stop(plan, now, Shortfall(scope, "wait_timeout_s"))
        return plan

    def _plan_drops(self, plan: Plan, now: float) -> None:
        steps, self._unwanted = dict.fromkeys(self._unwanted), []
        attempts = [
            (step.id, number)
            for step in steps
            if not step.wanted
            for number, attempt in step.attempts.items()
            if not attempt.dropped
        ]
        if attempts:
            plan.entries.append(Dropped(at=now, attempts=attempts))
