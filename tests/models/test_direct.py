"""The oddities of servers that are called by `url`."""

import asyncio
import json
import threading

import pytest

from folkmoot.models.backends.direct import DirectBackend
from folkmoot.models.backends.direct.endpoint import new_connector
from folkmoot.models.types import ModelSpec
from tests.models.calls import ask, call, failure
from tests.support.model_server import Reply


def events(*deltas, end='{"choices": [{"delta": {}, "finish_reason": "stop"}]}', line="\n"):
    chunks = [json.dumps({"choices": [{"delta": delta}]}) for delta in deltas]
    raw = (line * 2).join(f"data:{chunk}" for chunk in [*chunks, end])
    return lambda _: Reply(raw=raw.encode(), headers={"Content-Type": "text/event-stream; charset=utf-8"})


@pytest.fixture
def models(offer, server):
    return offer(model="house", url=server.url)


async def test_plain_json_is_taken_in_answer_to_a_stream_request(models, server):
    server.respond, deltas = lambda _: Reply("Hi", plain=True), []
    assert (await ask(models, deltas=deltas)).spend.output_tokens == 1
    assert deltas == [("text", "Hi")]


async def test_crlf_a_huge_line_and_no_last_newline_are_read(models, server):
    server.respond = events({"content": "é" * 1_000_000}, {"content": "!"}, line="\r\n")
    assert (await ask(models)).text == "é" * 1_000_000 + "!"


async def test_an_error_in_mid_stream_is_not_a_short_success(models, server):
    server.respond = events({"content": "Half"}, end='{"error": {"message": "GPU fell over"}}')
    error = await failure(models)
    assert (error.code, error.unconfirmed) == ("provider_error", True)
    assert "GPU fell over" in str(error)


async def test_tool_calls_that_share_an_index_stay_apart_with_their_opaque_fields(models, server):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    calls = [
        {"index": 0, "function": {"name": "look", "arguments": f'{{"q": {n}}}'}} | signed for n in (1, 2)
    ]
    server.respond = events(*({"tool_calls": [call]} for call in calls))
    reply = await ask(models)
    assert [call.arguments for call in reply.tool_calls] == ['{"q": 1}', '{"q": 2}']
    assert reply.extra["tool_calls"][0].items() >= signed.items()


@pytest.mark.parametrize("ending", ["/", "/chat/completions", " "])
async def test_the_url_may_be_typed_as_people_do(offer, server, ending):
    assert (await ask(offer(model="house", url=server.url + ending))).text


async def test_a_url_without_v1_gets_a_hint(offer, server):
    assert "/v1" in str(await failure(offer(model="house", url=server.url.removesuffix("/v1"))))


async def test_a_redirect_is_not_followed(models, server):
    server.respond = lambda _: Reply(status=307, headers={"Location": server.url + "/elsewhere"})
    assert ((await failure(models)).code, len(server.requests)) == ("bad_request", 1)


async def test_params_add_and_remove_fields_but_never_lift_the_cap(offer, server):
    params = {"top_k": 3, "stream_options": None, "max_completion_tokens": 999}
    await ask(offer(model="house", url=server.url, params=params), max_tokens=7)
    (body,) = server.requests
    assert (body["top_k"], body["max_completion_tokens"]) == (3, 7)
    assert not body.keys() & {"stream_options", "max_tokens"}


async def test_connections_are_not_capped(models, server):
    gate = threading.Event()
    server.respond = lambda _: Reply(gate=gate)
    calls = asyncio.gather(*(ask(models) for _ in range(120)))
    await asyncio.to_thread(server.wait_for, 120)
    gate.set()
    assert len(await calls) == server.ledger.calls == 120


@pytest.mark.parametrize(
    ("url", "lists"), [("https://api.openai.com/v1", False), ("http://127.0.0.1/v1", True)]
)
async def test_openai_gets_a_schema_only_if_it_is_of_an_object(url, lists):
    async with new_connector() as connector:
        backend = DirectBackend("m", ModelSpec(model="any", url=url), connector)  # it is never called
        assert backend.takes_schema(call(json_schema={"type": "object"}))
        assert backend.takes_schema(call(json_schema={"type": "array"})) == lists
