"""Gets one good answer out of a model. This is the only layer that retries, repairs or shrinks.

Each request is a step of its own, so each is reserved, journaled and traced.
"""

import random
from collections import Counter
from collections.abc import Callable
from typing import Any

from folkmoot.engine.core import Engine
from folkmoot.engine.steps import Step
from folkmoot.errors import StepError
from folkmoot.journal.entries import COOLING, KEY_LOST
from folkmoot.models.types import (
    FALLBACK_AFTER_S,
    NO_USABLE_ANSWER,
    REPAIRS,
    RETRYABLE,
    Message,
    ModelInfo,
    metered_queue,
)
from folkmoot.task import Failure
from folkmoot.teamwork.turns.fitting import fit, loose_size
from folkmoot.teamwork.turns.lost_keys import ask_again
from folkmoot.tools.info import WEB_SEARCH

RETRIES = {"empty_reply": 2, "rate_limited": 6, "context_overflow": 4, KEY_LOST: 6}
OTHER_RETRIES = 3
FIRST_PAUSE_S = 0.5
LONGEST_PAUSE_S = 300
TRIES_BEFORE_FALLBACK = 2
CAP_AFTER_OVERFLOW = 2048

_UNDESCRIBED = ModelInfo()


class Caller:
    def __init__(self, engine: Engine, pinned: str) -> None:
        self._engine = engine
        self._pinned = pinned
        self._fits: dict[str, int] = {}  # by model: the size that prompts had to shrink to

    async def call(
        self,
        kind: str,
        agent: str,
        request: dict[str, Any],
        shape: int = 0,
        accept: Callable[[Any], Any] | None = None,
    ) -> dict[str, Any]:
        """Give the fields of a `Completion`. `accept` turns its data into a value, or raises `ValueError`."""
        if kind == "model" and (size := self._fits.get(request["model"])):
            request = {**request, "messages": fit(request["messages"], self._pinned, size)}
        tries: Counter[str] = Counter()
        failure = None
        while True:
            step = self._step(kind, agent, request, shape)
            step.retries = failure
            done = await self._engine.issue(step)
            failure = done.error.code if done.error else "invalid_output"
            if done.output is None:
                assert done.error
                if done.error.code == KEY_LOST and done.kept:
                    continue
                tries[done.error.code] += 1
                if fallback := _fallback(step, done.error, tries):
                    request, tries = {**request, "model": fallback}, Counter()
                    continue
                request = await self._after_failure(step, done.error, tries[done.error.code])
                continue
            output, problem = done.output, done.output.get("invalid")
            if accept and not problem and not (output.get("tool_calls") or output.get("asks")):
                try:
                    output = {**output, "data": accept(output.get("data"))}
                except ValueError as error:
                    problem = str(error)
            if not problem:
                return output
            tries["invalid"] += 1
            if tries["invalid"] > REPAIRS:
                message = f"{agent} {NO_USABLE_ANSWER}: {problem}"
                quote = f"Its last reply: {output['text'][:500]!r}"
                raise StepError("invalid_output", f"{message.rstrip('.')}. {quote}", partial=output["text"])
            repair = [
                Message("assistant", (output["text"],), output.get("extra")),
                Message("user", (f"That reply cannot be used: {problem}\nSend only the corrected JSON.",)),
            ]
            request = {**request, "messages": [*request["messages"], *repair]}
            request.pop("answering", None)  # that task of a remote agent has ended

    def _step(self, kind: str, agent: str, request: dict[str, Any], shape: int) -> Step:
        branch, accepted = self._engine.scheduler.current, self._engine.accepted
        if kind == "agent":
            custom = accepted.tools[request["tool"]]
            return Step(
                branch,
                "agent",
                agent,
                custom.queue,
                request,
                shape=shape,
                safe=custom.safe,
                allowance=custom.allowance,
            )
        model = accepted.models.get(request["model"], _UNDESCRIBED)
        service = "model" if kind == "embed" else kind
        queue = (
            metered_queue(service, request["model"])
            if model.metered
            else "local"
            if model.local and service == "model"
            else service
        )
        if kind == "embed":
            return Step(branch, "embed", agent, queue, request, model=model)
        if kind == "judge":
            return Step(branch, "judge", agent, queue, request, model=model, shape=shape)
        search = accepted.tools[WEB_SEARCH].allowance if "web_search" in request else None
        return Step(branch, "model", agent, queue, request, model=model, shape=shape, allowance=search)

    async def _after_failure(self, step: Step, error: Failure, count: int) -> dict[str, Any]:
        """Give the request to try next, once it is time."""
        pause_s = error.retry_after_s or 0
        if count <= RETRIES.get(error.code, OTHER_RETRIES) and pause_s <= LONGEST_PAUSE_S:
            if error.code == "context_overflow" and (smaller := self._smaller(step)) != step.request:
                return smaller
            if error.code == KEY_LOST and step.model and step.model.own_key:
                await ask_again(self._engine, step.model.own_key, step.agent)
                return step.request
            if error.code == "empty_reply":
                return step.request
            if error.code in RETRYABLE or error.code == COOLING:
                jitter = random.Random(f"{self._engine.accepted.seed}/{step.id}").uniform(0.5, 1)
                await self._engine.sleep(pause_s + FIRST_PAUSE_S * 2 ** (count - 1) * jitter)
                return step.request
        tries = f" (tried {count} times)" if count > 1 else ""
        raise StepError(error.code, f"{step.agent}: {error.message}{tries}")

    def _smaller(self, step: Step) -> dict[str, Any]:
        request = dict(step.request)
        if step.kind == "embed":  # its texts are what the search will look for
            return request
        if step.scope.metered or "max_tokens" in request:  # servers count the output cap as context too
            request["max_tokens"] = min(request.get("max_tokens", CAP_AFTER_OVERFLOW), CAP_AFTER_OVERFLOW)
        if request != step.request:
            return request
        if step.kind == "judge":
            if request["op"] == "approve":  # what is cut out of an action would go unchecked
                return request
            longest = max(len(part) for parts in request["candidates"] for part in parts)
            return {**request, "longest": min(request.get("longest", longest), longest) // 2}
        size = self._fits[request["model"]] = loose_size(request["messages"], self._pinned) // 2
        request["messages"] = fit(request["messages"], self._pinned, size)
        return request


def _fallback(step: Step, error: Failure, tries: Counter[str]) -> str | None:
    """A permanent error is the operator's to mend, and a fallback would hide it."""
    failures = sum(count for code, count in tries.items() if code in RETRYABLE)
    at_length = failures >= TRIES_BEFORE_FALLBACK or (error.retry_after_s or 0) > FALLBACK_AFTER_S
    if step.model and (error.code == COOLING or (error.code in RETRYABLE and at_length)):
        return step.model.fallback
    return None
