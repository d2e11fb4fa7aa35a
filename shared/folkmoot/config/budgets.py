"""The operator's bounds on spending: budgets that span runs, and ceilings on any one task."""

import time
from typing import Literal, Self

from pydantic import Field, model_validator

from folkmoot.errors import InvalidInput
from folkmoot.team import Limits
from folkmoot.validation import Form

OUT_OF_REACH = 10**15


class Amounts(Form):
    max_calls: int | None = Field(None, gt=0)
    max_tokens: int | None = Field(None, gt=0)
    max_cost_usd: float | None = Field(None, gt=0)

    @property
    def amounts(self) -> dict[str, float]:
        return {name: value for name, value in self if name in Limits.model_fields and value is not None}


class Budget(Amounts):
    per: Literal["day", "month", "batch"] = Field(
        description="It starts afresh at midnight UTC. `batch` is for the cap that `ensure` takes."
    )

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if not self.amounts:
            raise ValueError("a budget needs max_cost_usd, max_tokens or max_calls")
        return self

    def metering(self, limits: Limits) -> Limits:
        """A limit of the same kind, too high to be reached, gives each request a price and a worst case.

        The amount itself is kept by workers, so that raising it frees the runs that it stopped.
        """
        unset = [name for name in self.amounts if getattr(limits, name) is None]
        return limits.model_copy(update=dict.fromkeys(unset, OUT_OF_REACH))

    def key(self, name: str, at: float) -> str:
        """The hash in Redis of what has been spent or reserved in the period around `at`."""
        period = {"day": "%Y-%m-%d", "month": "%Y-%m", "batch": "all"}[self.per]
        return f"fm:budget:{name}:{time.strftime(period, time.gmtime(at))}"


class Ceilings(Amounts):
    timeout_s: float | None = Field(None, gt=0)
    wait_timeout_s: float | None = Field(None, gt=0)

    def bound(self, limits: Limits) -> Limits:
        tighter = {name: min(most, getattr(limits, name) or most) for name, most in self.amounts.items()}
        return limits.model_copy(update=tighter)

    def check(self, asked: Limits) -> None:
        """A limit that a task leaves open becomes the ceiling. One that it sets higher is refused."""
        for name, most in self.amounts.items():
            if name in asked.model_fields_set and (getattr(asked, name) or 0) > most:
                raise InvalidInput(
                    f"this stack allows at most {most:,.10g}", ("limits", name), "over_ceiling"
                )
