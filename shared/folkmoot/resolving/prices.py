"""Refuses a cost limit over a model whose price is unknown."""

from collections.abc import Mapping

from folkmoot.errors import InvalidInput
from folkmoot.models.types import ModelInfo
from folkmoot.team import Team


def check_prices(team: Team, models: Mapping[str, ModelInfo]) -> None:
    for limited in team.walk():
        for inner in limited.walk() if limited.limits.max_cost_usd else ():
            for name in (
                inner.judge.model,
                inner.judge.quick_model or inner.model,
                inner.model,
                inner.embedding,
                *(agent.model for agent in inner.everyone),
            ):
                while name and models[name].price:
                    name = models[name].fallback
                if name:
                    raise InvalidInput(
                        f"the price of {name!r} is unknown, so a cost limit cannot be kept. Give one under "
                        "`models` in the operator's file, as `usd_per_mtok: {input: 0.2, output: 0.6}`",
                        ("limits", "max_cost_usd"),
                        "unpriced_model",
                    )
