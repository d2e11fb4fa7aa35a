"""Hands a forked or retried run the results that it inherits, in their first order.

Steps on the run's own board are done again in that order, which costs nothing and leaves the new board as
the old one stood. So are embeddings, which only take hold of the vectors that are stored.
"""

import heapq
from collections.abc import Set
from functools import cached_property
from itertools import pairwise

from folkmoot.engine.budget import Scope, Shortfall
from folkmoot.engine.orders import WINDOW, propose_stop
from folkmoot.engine.steps import Plan, Step
from folkmoot.journal.entries import Heirloom, Inheritance, Kept
from folkmoot.journal.past import digest_of


class Keeper:
    def __init__(self, inheritance: Inheritance) -> None:
        self._inheritance = inheritance
        self.pauses = set(inheritance.pauses)
        self._waiting: list[tuple[int, str, Step]] = []
        self._stops: list[tuple[int, str, Shortfall]] = []
        self._proposed: set[str] = set()
        self._latest = ""  # of those
        self._taken: dict[str, Step] = {}
        self._signals_applied = 0
        self._signals_proposed = 0

    def heirloom_for(self, step: Step) -> Heirloom | None:
        found = self._inheritance.steps.get(step.id)
        if found and (found.kind, found.agent, found.shape) == (step.kind, step.agent, step.shape):
            return found if found.digest is None or found.digest == digest_of(step.request) else None
        return None

    def take(self, step: Step) -> bool:
        if heirloom := self.heirloom_for(step):
            heapq.heappush(self._waiting, (heirloom.order, step.id, step))
            self._taken[step.id] = step
        return heirloom is not None

    def opened(self, scope: Scope) -> None:
        """Kept steps cost nothing, so a team that had reached its limit would otherwise go on."""
        if stop := self._inheritance.stops.get(scope.id):
            heapq.heappush(self._stops, (stop[0], scope.id, Shortfall(scope, stop[1])))

    def signal_applied(self) -> None:
        self._signals_applied += 1

    def plan(self, plan: Plan, now: float, pausing: Set[str]) -> tuple[bool, Step | None]:
        """Gives whether all other steps must wait, and a step to do again."""
        if self._signals_proposed > self._signals_applied:
            return True, None
        while self._waiting and self._is_settled(self._waiting[0][2]):
            del self._taken[heapq.heappop(self._waiting)[1]]
        if self._signals_applied < len(self._inheritance.signals):
            order, signal = self._inheritance.signals[self._signals_applied]
            if not self._waiting or order < self._waiting[0][0]:
                self._signals_proposed = self._signals_applied + 1
                plan.entries.append(signal.model_copy(update={"at": now, "inherited": True}))
                return True, None
        while self._stops and self._stops[0][2].scope.closed:
            heapq.heappop(self._stops)
        if self._stops and (not self._waiting or self._stops[0][0] < self._waiting[0][0]):
            if self.pauses.isdisjoint(pausing):  # more kept steps may follow such a pause
                propose_stop(plan, now, self._stops[0][2])
            return True, None
        if not self._waiting:
            return False, None
        step = self._waiting[0][2]
        heirloom = self._inheritance.steps[step.id]
        if heirloom.redo:
            return True, step if step.unattended else None
        if step.id not in self._proposed:
            self._propose(step, plan, now)
        # Those whose turn is certain go too, so that a wide run shares its writes to disk.
        while (after := self._taken.get(self._successors.get(self._latest, ""))) and after.wanted:
            if after.id in self._proposed or len(plan.entries) >= WINDOW:
                break
            self._propose(after, plan, now)
        return True, None

    def _propose(self, step: Step, plan: Plan, now: float) -> None:
        self._proposed.add(step.id)
        self._latest = step.id
        heirloom = self._inheritance.steps[step.id].model_copy(update={"digest": digest_of(step.request)})
        plan.entries.append(Kept(at=now, step=step.id, within=step.within, heirloom=heirloom))

    @cached_property
    def _successors(self) -> dict[str, str]:
        """For a step, the one that came straight after it, with no signal, stop or board step between."""
        inherited = self._inheritance
        turns = [(heirloom.order, "" if heirloom.redo else id) for id, heirloom in inherited.steps.items()]
        turns += [(order, "") for order, _ in (*inherited.signals, *inherited.stops.values())]
        return {id: after for (_, id), (_, after) in pairwise(sorted(turns)) if id and after}

    def _is_settled(self, step: Step) -> bool:
        return not step.wanted or (step.tried > 0 and not self._inheritance.steps[step.id].redo)
