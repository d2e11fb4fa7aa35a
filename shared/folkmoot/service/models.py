"""How a service that calls models queues its steps, and marks its requests."""

from folkmoot.models.types import Completion, EmbedCall, Embeddings, ModelCall, OnDelta, metered_queue
from folkmoot.service.job import Job
from folkmoot.service.node import Node
from folkmoot.service.worker import Capability, Perform


def metered_queues(node: Node, kind: str, perform: Perform) -> dict[str, Capability]:
    """A model with limits has a queue of its own, so that what waits for it holds up nothing else."""
    return {
        metered_queue(kind, name): Capability(perform, node.settings.concurrency, paced=True)
        for name, spec in node.config.models.items()
        if spec.is_metered
    }


class Attributed:
    """The models, for one job. Its requests say where they come from, so that a bill can be traced back."""

    def __init__(self, node: Node, job: Job) -> None:
        self._node = node
        self._order = job.order

    async def complete(self, call: ModelCall, on_delta: OnDelta) -> Completion:
        call.headers = self._headers()
        if own := await self._own_key():
            return await self._node.models.complete_with(*own, call, on_delta)
        return await self._node.models.complete(call, on_delta)

    def basis(self, model: str) -> str:
        return self._node.models.basis(model)

    async def embed(self, call: EmbedCall) -> Embeddings:
        call.headers = self._headers()
        return await self._node.models.embed(call, await self._own_key())

    def _headers(self) -> dict[str, str]:
        claim = self._order.claim
        return {
            "X-Folkmoot-Run": self._order.run,
            "X-Folkmoot-Step": claim.step,
            "X-Folkmoot-Attempt": str(claim.attempt),
        }

    async def _own_key(self) -> tuple[str, str] | None:
        if not (own := self._order.own_key):
            return None
        from folkmoot.service.own_keys import fetch_key  # most workers never need cryptography

        return own.name, await fetch_key(own, self._node, self._order.claim.worker)
