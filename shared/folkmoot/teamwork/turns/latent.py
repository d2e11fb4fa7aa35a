"""A turn that several agents take together, in one request to a local model."""

from typing import TYPE_CHECKING, Any

from folkmoot.models.types import Latent
from folkmoot.team import Agent
from folkmoot.teamwork.turns.turn import Turn

if TYPE_CHECKING:
    from folkmoot.teamwork.run import Run


class LatentTurn(Turn):
    def __init__(self, run: "Run", last: Agent, chain: Latent) -> None:
        super().__init__(run, last)
        self._chain = chain

    async def _call(self, request: dict[str, Any], shape: int, accept: Any) -> dict[str, Any]:
        said = await super()._call(request | {"latent": self._chain.model_dump()}, shape, accept)
        self._run.details["stages"] = [
            {name: value for name, value in stage.items() if name not in ("start", "end")}
            for stage in said.get("stages", ())
        ]
        return said
