"""An `embed` step: one request, for those of its texts that have no vector yet.

Vectors stay out of the journal. They are stored before the step's result, so a step that is tried again
after a crash finds them, and asks for nothing.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from folkmoot.journal.entries import BASIS, Started
from folkmoot.models.types import EmbedCall, Embedder, ModelError
from folkmoot.work.done import Done
from folkmoot.work.model import failed_request


class Vectors(Protocol):
    async def hold(self, basis: str, texts: Sequence[str], run: str, maker: str) -> list[str]:
        """Keep these texts' vectors for the run. Gives the texts that `maker` is to embed."""

    async def keep(self, basis: str, vectors: Mapping[str, bytes]) -> None: ...

    async def fetch(self, basis: str, texts: Sequence[str]) -> list[bytes | None]: ...


async def embed(models: Embedder, vectors: Vectors, call: EmbedCall, run: str, claim: Started) -> Done:
    basis = models.basis(call.model) + (f"/{call.owner}" if call.owner else "")
    maker = f"{claim.worker} {run} {claim.step} {claim.attempt}"
    missing = await vectors.hold(basis, list(dict.fromkeys(call.texts)), run, maker)
    # A fork does its parent's steps again with nothing reserved, only to take hold of their vectors.
    if not missing or claim.hold is None:
        return Done({BASIS: basis, "embedded": 0, "left": len(missing)})
    try:
        made = await models.embed(call.model_copy(update={"texts": missing}))
    except ModelError as error:
        return failed_request(error)
    await vectors.keep(basis, dict(zip(missing, made.vectors, strict=True)))
    output = {BASIS: basis, "embedded": len(missing), "left": 0}
    return Done(output, spend=made.spend, unconfirmed=made.spend is None)
