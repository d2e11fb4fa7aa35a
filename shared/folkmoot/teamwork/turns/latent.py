"""A turn that several agents take together, in one request to a local model."""

from collections.abc import Mapping
from typing import Any

from folkmoot.errors import InvalidInput
from folkmoot.models.names import LATENT_EXTRA
from folkmoot.models.types import Latent, ModelInfo
from folkmoot.team import Team
from folkmoot.teamwork.turns.turn import Turn


class LatentTurn(Turn):
    def __init__(self, *turn: Any, chain: Latent) -> None:
        super().__init__(*turn)
        self._chain = chain

    async def _call(self, request: dict[str, Any], shape: int, accept: Any) -> dict[str, Any]:
        said = await super()._call(request | {"latent": self._chain.model_dump()}, shape, accept)
        self._run.details["stages"] = [
            {name: value for name, value in stage.items() if name not in ("start", "end")}
            for stage in said.get("stages", ())
        ]
        return said


def check_latent(team: Team, models: Mapping[str, ModelInfo]) -> None:
    if team.agents[0].tools:  # handed out with documents that are too long to be shown
        raise InvalidInput(
            "these documents must be searched with tools, which `latent` cannot do", ("pattern",)
        )
    name = team.agents[0].model or ""
    if not models[name].local:
        problem = f"latent needs a `local/` model that the operator offers, and {name!r} is not one"
        raise InvalidInput(f"{problem}. Its workers need {LATENT_EXTRA}", ("model",), "not_latent")
    if not models[name].latent:
        raise InvalidInput(f"for latent, the workers need {LATENT_EXTRA}", ("pattern",), "not_latent")
