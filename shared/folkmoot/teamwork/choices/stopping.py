"""Tells when a count is settled, and until then how many more voters it would take."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field, field_validator

from folkmoot.teamwork.pattern import Options


class StoppingOptions(Options):
    stop_early: Literal["never", "exact", "adaptive"] = Field(
        "never",
        description="`exact`: ask no more once the rest cannot change the winner. "
        "`adaptive`: also once they are unlikely to.",
    )
    certainty: float = Field(0.95, gt=0.5, lt=1, description="How sure `adaptive` must be of the leader.")

    @field_validator("stop_early", mode="before")
    @classmethod
    def _a_flag_will_do(cls, value: Any) -> Any:
        return ("exact" if value else "never") if isinstance(value, bool) else value


def chance_of_leading(first: int, second: int) -> float:
    """That the leading answer is truly likelier than the next, from a uniform prior on their shares."""
    draws, ways, tail = first + second + 1, 1, 0
    for below in range(second + 1):  # the beta distribution's tail is a binomial's
        tail += ways
        ways = ways * (draws - below) // (below + 1)
    return 1 - tail / (1 << draws)


@dataclass
class Standing:
    """The votes so far, by the key of their answer."""

    rule: StoppingOptions
    quorum: int = 1
    _votes: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    _cast: int = 0

    def add(self, key: str, weight: float) -> None:
        self._votes[key] += weight
        self._cast += 1

    def wanted(self, weights: Sequence[float]) -> int:
        """Of the voters left, the fewest that would settle it if all sided with the leader."""
        if self.rule.stop_early == "never":
            return len(weights)
        first, second, *_ = [*heapq.nlargest(2, self._votes.values()), 0.0, 0.0]
        lead, left = first - second, math.fsum(weights)
        for more, weight in enumerate(weights):
            # A count is rounded, so a smaller margin may yet be a tie.
            if self._cast + more >= self.quorum and (
                lead - left > 1e-6 or self._is_likely(first + more, second)
            ):
                return more
            lead, left = lead + weight, left - weight
        return len(weights)

    def _is_likely(self, first: float, second: float) -> bool:
        adaptive = self.rule.stop_early == "adaptive"
        return adaptive and chance_of_leading(int(first), int(second)) >= self.rule.certainty
