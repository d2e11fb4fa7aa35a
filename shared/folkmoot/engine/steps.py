"""A step as the engine keeps it, and the order that sends one attempt at it to a worker."""

import math
from dataclasses import dataclass, field
from typing import Any

from folkmoot.engine.branches import Branch, Promise
from folkmoot.errors import StepError
from folkmoot.journal.entries import Entry, Finished, Hold, Started, StepKind
from folkmoot.models.types import ModelInfo
from folkmoot.tools.info import Allowance


class Step(Promise[Finished]):
    """One atomic call. `model` is set if it calls one, and `safe` if it may run again after a crash."""

    def __init__(
        self,
        branch: Branch[Any],
        kind: StepKind,
        agent: str,
        queue: str,
        request: dict[str, Any],
        *,
        model: ModelInfo | None = None,
        shape: int = 0,
        safe: bool = True,
        allowance: Allowance | None = None,
    ) -> None:
        super().__init__()
        self.id = branch.next_id()
        self.scope = branch.scope
        self.within = branch.within
        self.kind = kind
        self.agent = agent
        self.queue = queue
        self.request = request
        self.model = model
        self.shape = shape
        self.safe = safe
        self.allowance = allowance  # for what it may spend beyond its model's tokens
        self.retries: str | None = None  # the error of the step that this one repeats
        self.tried = 0
        self.attempts: dict[int, Attempt] = {}  # those that have not finished

    @property
    def spends(self) -> bool:
        return self.model is not None or self.kind == "agent"

    @property
    def unattended(self) -> bool:
        return all(attempt.lost for attempt in self.attempts.values())

    @property
    def wanted(self) -> bool:
        return not self.done and not self.scope.closed


def output_of(done: Finished, doer: str) -> dict[str, Any]:
    """For a step that is not tried again: its failure is the pattern's to catch."""
    if done.error:
        raise StepError(done.error.code, f"{doer}: {done.error.message}")
    assert done.output is not None
    return done.output


@dataclass(slots=True)
class Attempt:
    hold: Hold | None
    lost: bool = False
    dropped: bool = False


@dataclass(slots=True)
class Order:
    """`claim` is the entry that a worker will append, with its own time and name, before it acts."""

    queue: str
    claim: Started
    request: dict[str, Any]
    sent_at: float
    retries: str | None = None


@dataclass(slots=True)
class Plan:
    """What the engine wants done now. Entries take effect only once they come back from the journal."""

    orders: list[Order] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    wake_at: float = math.inf

    def wake_by(self, at: float) -> None:
        self.wake_at = min(self.wake_at, at)
