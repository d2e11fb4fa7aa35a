"""Performs the steps of models, tools and custom agents, and tells the orchestrators which can be had."""

import structlog
from nats.aio.msg import Msg

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.messages import Describe, Description
from folkmoot.errors import InvalidInput
from folkmoot.models.types import EmbedCall, ModelCall, ModelError
from folkmoot.service.job import Job
from folkmoot.service.models import Attributed, metered_queues
from folkmoot.service.node import Node
from folkmoot.service.worker import Capability, Worker
from folkmoot.store.vectors import StoredVectors
from folkmoot.task import Failure
from folkmoot.work.done import Done
from folkmoot.work.embed import embed
from folkmoot.work.model import call_model
from folkmoot_services.agent_worker.offering import Offering

log = structlog.get_logger()

NAME = "agent-worker"
# A local model shares this machine's cores, so more at once would only take work from other replicas.
LOCAL_AT_ONCE = 2


class AgentWorker(Worker):
    def __init__(self, node: Node) -> None:
        queues = {"model": Capability(self._call, node.settings.concurrency)} if node.config.models else {}
        if any(spec.is_local for spec in node.config.models.values()):
            queues["local"] = Capability(self._call, LOCAL_AT_ONCE)
        queues |= metered_queues(node, "model", self._call)
        super().__init__(node, NAME, queues)
        self._offering = Offering(node, self)
        if node.config.models:
            node.subscribe(subjects.DESCRIBE, self._describe, queue=NAME, at_once=16)

    async def start(self) -> None:
        await super().start()
        try:
            await self._offering.start()
        except InvalidInput:
            await self.stop()  # or its offer would stand in the way of other workers for a lease
            raise
        if (default := self._node.config.default_model) and not self._node.config.needs_own_key(default):
            self._node.spawn(self._warm(default))

    async def stop(self) -> None:
        await super().stop()
        await self._offering.stop()

    async def _warm(self, model: str) -> None:
        try:
            await self._node.models.warm(model)
        except ModelError as error:
            log.warning("the default model cannot be used", cause=str(error))

    async def _call(self, job: Job) -> Done:
        if job.order.claim.kind == "embed":
            models, vectors = Attributed(self._node, job), StoredVectors(self._node.pipe)
            return await embed(
                models, vectors, EmbedCall.model_validate(job.request), job.order.run, job.order.claim
            )
        return await call_model(
            Attributed(self._node, job), ModelCall.model_validate(job.request), job.on_delta
        )

    async def _describe(self, message: Msg) -> bytes:
        header, payload = codec.decode(message.data)
        try:
            asked = Describe.model_validate(payload)
            answer = Description(info=await self._node.models.describe(asked.model, own_key=asked.own_key))
        except ModelError as error:
            answer = Description(error=Failure(code=error.code, message=str(error)))
        reply = (
            codec.MessageType.RESPONSE,
            header.priority,
            self._holder,
            (header.source,),
            answer.model_dump(),
        )
        return codec.encode(*reply, correlation_id=header.message_id)
