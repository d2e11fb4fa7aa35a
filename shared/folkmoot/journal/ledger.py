"""What a run has spent, by its providers' own reports."""

from typing import Any

from folkmoot.journal.entries import Accepted, Cancelled, Entry, Finished, Heirloom, Hold, Kept, Started
from folkmoot.task import Failure, Result, Status, Unconfirmed, Usage


class Ledger:
    def __init__(self, accepted: Accepted) -> None:
        self._accepted = accepted
        self._calls = self._input = self._output = 0
        self._cost: float | None = 0.0
        self._models: dict[str, None] = {}
        self._unreported: dict[tuple[str, int], Hold] = {}
        self._last_text: str | None = None
        self.cancelled = False

    def read(self, entry: Entry) -> None:
        if isinstance(entry, Started):
            if entry.hold is not None:
                self._unreported[entry.step, entry.attempt] = entry.hold
        elif isinstance(entry, Finished):
            if not entry.unconfirmed:
                self._unreported.pop((entry.step, entry.attempt), None)
            if spend := entry.spend:
                self._calls += 1
                self._input += spend.input_tokens
                self._output += spend.output_tokens
                self._cost = _total([self._cost, spend.cost_usd])
                self._models[spend.model] = None
            self._note_text(entry)
        elif isinstance(entry, Kept):
            self._note_text(entry.heirloom)
        elif isinstance(entry, Cancelled):
            self.cancelled = True

    def _note_text(self, done: Finished | Heirloom) -> None:
        if done.output and done.kind in ("model", "agent"):
            self._last_text = done.output.get("text") or self._last_text

    @property
    def hooked(self) -> bool:
        return any(team.hooks for team in self._accepted.team.walk())

    @property
    def last_text(self) -> str | None:
        """The partial work of last resort. None under a hook, which may have blocked it or not seen it."""
        return None if self.hooked else self._last_text

    @property
    def usage(self) -> Usage:
        holds = self._unreported.values()
        unconfirmed = holds and Unconfirmed(
            calls=len(holds),
            steps=[step for step, _ in self._unreported],
            max_tokens=_total([hold.tokens for hold in holds]),
            max_cost_usd=_total([hold.cost_usd for hold in holds]),
        )
        return Usage(
            calls=self._calls,
            input_tokens=self._input,
            output_tokens=self._output,
            cost_usd=self._cost and round(self._cost, 10),
            unconfirmed=unconfirmed or None,
        )

    def result(
        self, status: Status, stop_reason: str, output: Any, details: dict[str, Any], error: Failure | None
    ) -> Result:
        if self.cancelled:  # even after the pattern's last step: whoever cancelled was told that it took hold
            status = stop_reason = "cancelled"
        return Result(
            id=self._accepted.id,
            status=status,
            stop_reason=stop_reason,
            output=output,
            details=details,
            error=error,
            trace_id=self._accepted.trace.id,
            labels=self._accepted.labels,
            models=list(self._models),
            usage=self.usage,
        )


def _total(amounts: list[Any]) -> Any:
    return None if None in amounts else sum(amounts)
