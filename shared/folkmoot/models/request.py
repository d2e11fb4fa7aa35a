"""Turns a call into the body of an OpenAI chat request."""

import json
from typing import Any

from folkmoot.models.caching import marked_messages
from folkmoot.models.turns import chat_messages
from folkmoot.models.types import Message, ModelCall, ModelSpec

Json = dict[str, Any]

_CAP_FIELDS = ("max_tokens", "max_completion_tokens")


def output_cap(spec: ModelSpec, *others: int | None) -> int | None:
    caps = (spec.max_output_tokens, *map(spec.params.get, _CAP_FIELDS), *others)
    return min(filter(None, caps), default=None)


def asks_for_an_object(call: ModelCall) -> bool:
    """Providers refuse any other schema as `response_format`."""
    return (call.json_schema or {}).get("type") == "object"


def chat_request(
    call: ModelCall, spec: ModelSpec, *, cap: int | None, send_schema: bool, state_schema: bool
) -> Json:
    messages = call.messages
    if call.json_schema is not None and state_schema:
        schema = json.dumps(call.json_schema, ensure_ascii=False, separators=(",", ":"))
        demand = Message("user", (f"Reply with only JSON that meets this schema: {schema}",))
        messages = [*messages, demand]
    body: Json = {"stream_options": {"include_usage": True}} if spec.stream else {}
    body |= {key: value for key, value in spec.params.items() if key not in _CAP_FIELDS}
    sent = marked_messages(messages, call.cache_marks) if call.cache_marks else chat_messages(messages)
    body |= {"model": spec.model, "messages": sent, "stream": spec.stream}
    body["max_tokens"] = output_cap(spec, cap, call.max_tokens)
    if call.temperature is not None:
        body["temperature"] = call.temperature
    if call.json_schema is not None and send_schema:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "schema": call.json_schema},
        }
    if call.tools:
        body["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in call.tools]
    # A null in `params` takes a field out, for a server that refuses it.
    unwanted = {key for key, value in spec.params.items() if value is None and key not in _CAP_FIELDS}
    return {key: value for key, value in body.items() if value is not None and key not in unwanted}


def embedding_request(texts: list[str], spec: ModelSpec) -> Json:
    params = {name: value for name, value in spec.params.items() if value is not None}
    return params | {"model": spec.model, "input": texts}
