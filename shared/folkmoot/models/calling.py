"""One request to a back end, and what it cost."""

import asyncio
from typing import Any

from folkmoot.models.backend import Backend
from folkmoot.models.failures import broken_reply
from folkmoot.models.names import LATENT_EXTRA
from folkmoot.models.pricing import reported_tokens
from folkmoot.models.request import chat_request
from folkmoot.models.stream import ReplyStream
from folkmoot.models.types import Completion, EmbedCall, Embeddings, ModelCall, ModelError, OnDelta, Spend


async def complete(backend: Backend, call: ModelCall, on_delta: OnDelta) -> Completion:
    send_schema = False
    if call.json_schema is not None:
        from folkmoot.models.structured import validator_of  # jsonschema is slow to import

        validator_of(call.json_schema)  # a bad schema fails before it costs anything
        send_schema = backend.takes_schema(call)
    body = chat_request(
        call,
        backend.spec,
        cap=backend.info.max_output_tokens,
        send_schema=send_schema,
        state_schema=backend.info.local or not send_schema,
    )
    if call.latent:
        if not backend.info.latent:  # a fallback, or a worker unlike the one that vouched for the task
            raise ModelError("bad_request", f"latent needs a `local/` model, and {LATENT_EXTRA}")
        body["latent"] = call.latent.model_dump()
    if call.web_search:
        body |= backend.search_fields(body)
    stream = ReplyStream(on_delta, backend.scrubber, backend.spec.idle_timeout_s)
    await backend.send(body, stream, call.headers or {})
    if not stream.ended:
        raise broken_reply("the stream stopped before the reply's end")
    completion = stream.completion(call, _spend(backend, stream.usage))
    completion.stages = stream.stages
    return completion


async def embed(backend: Backend, call: EmbedCall) -> Embeddings:
    from folkmoot.models.embeddings import vectors_in

    patience_s = None if backend.info.local else backend.spec.idle_timeout_s
    try:
        async with asyncio.timeout(patience_s):
            reply = await backend.embed(call.texts, call.headers or {})
    except TimeoutError:
        why = f"it gave nothing for {patience_s:g} s (idle_timeout_s)"
        raise ModelError("stalled", why, unconfirmed=True) from None
    vectors, usage = vectors_in(reply, len(call.texts)), reply.get("usage") or {}
    # Some providers report only a total, all of which is input.
    read = usage.get("prompt_tokens") or usage.get("total_tokens")
    return Embeddings(vectors, _spend(backend, {"prompt_tokens": read}))


def _spend(backend: Backend, usage: dict[str, Any] | None) -> Spend | None:
    if not usage or not (tokens := reported_tokens(usage)):
        return None
    return Spend(
        model=backend.spec.model,
        provider=backend.provider,
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cached_tokens=tokens.cache_read,
        cost_usd=backend.cost_usd(tokens, usage),
    )
