"""Finds out from an agent worker whether a model can be had, and at what price."""

import asyncio
import time

import structlog
from nats import errors

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.messages import Describe, Description
from folkmoot.models.types import ModelInfo
from folkmoot.service.node import Node
from folkmoot.task import Failure
from folkmoot.validation import unknown

log = structlog.get_logger()

FRESH_S = 30
ANSWER_S = 15  # the first question about a hosted model makes the worker import litellm
MOST_KEPT = 1000


class Describer:
    def __init__(self, node: Node, holder: str) -> None:
        self._node = node
        self._holder = holder
        self._known: dict[tuple[str, bool], tuple[float, Description]] = {}
        self._asking: dict[tuple[str, bool], asyncio.Task[Description | None]] = {}

    async def describe(self, model: str, own_key: bool = False) -> Description | None:
        """None if no worker answers."""
        about = model, own_key
        at, known = self._known.get(about, (0, None))
        if about not in self._asking and (known is None or time.monotonic() - at > FRESH_S):
            self._asking[about] = asyncio.create_task(self._ask(about))
        return known or await asyncio.shield(self._asking[about])

    def guess(self, model: str) -> Description:
        """From the operator's file alone, so that a task need not wait for a worker to be accepted."""
        offered = self._node.config.models
        if spec := offered.get(model) or next((s for s in offered.values() if s.model == model), None):
            local = spec.is_local
            return Description(
                info=ModelInfo(
                    provider="openai_compatible" if spec.url else spec.model.partition("/")[0],
                    local=local,
                    latent=local,  # a worker without the extra refuses the step
                    tools=not local,
                    price=spec.usd_per_mtok,
                    max_output_tokens=spec.max_output_tokens,
                )
            )
        if "/" in model and not model.startswith("local/"):
            return Description(info=ModelInfo(provider=model.partition("/")[0]))
        return Description(error=Failure(code="unknown_model", message=unknown("model", model, offered)))

    async def _ask(self, about: tuple[str, bool]) -> Description | None:
        question = Describe(model=about[0], own_key=about[1]).model_dump()
        frame = codec.encode(
            codec.MessageType.DISCOVERY, codec.Priority.HIGH, self._holder, ("agent-worker",), question
        )
        try:
            reply = await self._node.connection.request(subjects.DESCRIBE, frame, ANSWER_S)
            header, payload = codec.decode(reply.data)
            if header.type == codec.MessageType.ERROR:  # it could not read the question
                return None
            answer = Description.model_validate(payload)
        except codec.NewerVersionError as error:
            log.warning("cannot read a worker's answer", cause=str(error))
            return None
        except (errors.Error, ValueError):
            return None
        finally:
            del self._asking[about]
        self._known.pop(about, None)
        if answer.info and len(self._known) < MOST_KEPT:
            self._known[about] = time.monotonic(), answer
        return answer
