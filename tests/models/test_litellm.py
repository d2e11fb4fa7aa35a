"""What only litellm does: other providers' protocols, and its price table."""

import asyncio
import json
import socket

import pytest

from folkmoot.models.backends.hosted.listed_prices import listed_ceiling
from folkmoot.models.caching import marks_for
from folkmoot.models.catalog import Models
from folkmoot.models.pricing import Tokens, ceiling
from folkmoot.models.types import Message, ModelSpec
from tests.models.calls import KEY, SPEAKER, TOOLS, ask, failure
from tests.support.model_server import Reply

CLAUDE = "anthropic/claude-sonnet-4-6"
USAGE = {"input_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200}


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": index}


EVENTS = [
    {
        "type": "message_start",
        "message": {"id": "m", "role": "assistant", "usage": USAGE | {"output_tokens": 1}},
    },
    *block(
        0,
        {"type": "thinking", "thinking": ""},
        {"type": "thinking_delta", "thinking": "I should "},
        {"type": "thinking_delta", "thinking": "look."},
        {"type": "signature_delta", "signature": "c2ln+/=="},
    ),
    *block(1, {"type": "redacted_thinking", "data": "b3BhcXVl"}),
    *block(
        2,
        {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {}},
        {"type": "input_json_delta", "partial_json": '{"q":'},
        {"type": "input_json_delta", "partial_json": " 1}"},
    ),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 50}},
    {"type": "message_stop"},
]


def streamed(events):
    raw = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return lambda _: Reply(raw=raw.encode(), headers={"Content-Type": "text/event-stream"})


@pytest.fixture
def claude(offer, server):
    return offer(model=CLAUDE, api_base=server.url.removesuffix("/v1"), api_key_env="TEAM_KEY")


async def test_signed_thinking_goes_back_as_it_came_even_after_a_restart(claude, server):
    server.respond = streamed(EVENTS)
    reply = await ask(claude, tools=TOOLS)
    turn = Message("assistant", (reply.text,), json.loads(json.dumps(reply.extra)))
    result = Message("tool", ("42",), {"tool_call_id": reply.tool_calls[0].id})
    await ask(claude, messages=[Message("user", ("Go",)), turn, result], tools=TOOLS)
    assert reply.reasoning == "I should look."
    assert server.requests[1]["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "I should look.", "signature": "c2ln+/=="},
        {"type": "redacted_thinking", "data": "b3BhcXVl"},
        {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"q": 1}},
    ]


async def test_cache_reads_and_writes_cost_their_listed_prices(claude, server):
    server.respond = streamed(EVENTS)
    spend = (await ask(claude, tools=TOOLS)).spend
    assert (spend.input_tokens, spend.cached_tokens, spend.output_tokens) == (1300, 1000, 50)
    assert spend.cost_usd == pytest.approx((100 * 3 + 1000 * 0.3 + 200 * 3.75 + 50 * 15) / 1e6)
    assert (await claude.describe("m")).price.input >= 3.75


async def test_a_cut_stream_of_another_protocol_is_not_a_success(claude, server):
    server.respond = streamed(EVENTS[:-2])
    error = await failure(claude, tools=TOOLS)
    assert (error.code, error.unconfirmed) == ("provider_error", True)


@pytest.mark.parametrize(("status", "code"), [(429, "rate_limited"), (529, "provider_error"), (401, "auth")])
async def test_another_protocols_failure_is_one_request(claude, server, status, code):
    server.respond = lambda _: Reply(f"no, {KEY}", status=status, headers={"Retry-After": "3"})
    error = await failure(claude)
    assert (error.code, error.retry_after_s, error.unconfirmed, len(server.requests)) == (code, 3, False, 1)
    assert KEY not in str(error)


async def test_a_server_that_never_accepts_is_unreachable_not_stalled(offer):
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        base = f"http://127.0.0.1:{full.getsockname()[1]}"
        routes = [
            {"model": "house", "url": base},
            *({"model": m, "api_base": base} for m in (CLAUDE, "openai/x")),
        ]
        errors = await asyncio.gather(*(failure(offer(**route, idle_timeout_s=15)) for route in routes))
    assert [(error.code, error.unconfirmed) for error in errors] == [("unreachable", False)] * 3


async def test_the_described_price_covers_the_long_context_tier(offer, server):
    models = offer(model="openai/gpt-5.5", api_base=server.url)
    price, spend = (await models.describe("m")).price, (await ask(models, "word" * 300_000)).spend
    assert spend.cost_usd == pytest.approx((300_000 * price.input + spend.output_tokens * price.output) / 1e6)


async def test_a_temperature_that_the_model_cannot_take_is_left_out(offer, server):
    await ask(offer(model="openai/o3", api_base=server.url), temperature=0.2)
    assert "temperature" not in server.requests[0]


async def test_a_task_may_name_a_new_model_of_a_provider_that_has_a_key(monkeypatch, server):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    models = Models({})
    assert (await models.describe("openai/brand-new")).price is None
    assert server.requests == []
    assert (await ask(models, model="openai/brand-new")).spend.provider == "openai"
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    await models.close()


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("model", [CLAUDE, "gemini/gemini-2.5-pro", "groq/x", "deepseek/x", "mistral/x"])
async def test_a_dropped_connection_is_not_tried_again_in_secret(offer, server, model, stream):
    server.respond = lambda _: Reply(drop=True)
    error = await failure(offer(model=model, api_base=server.url, api_key_env="TEAM_KEY", stream=stream))
    assert (error.code, error.unconfirmed, len(server.requests)) == ("provider_error", True, 1)


@pytest.mark.parametrize("provider", ["groq", "deepseek", "openrouter", "xai", "together_ai"])
async def test_providers_that_follow_openai_give_data_and_usage(offer, server, provider):
    server.respond = lambda _: '{"next": "Bob"}'
    reply = await ask(offer(model=f"{provider}/new", api_base=server.url), json_schema=SPEAKER)
    assert (reply.data, reply.spend.output_tokens) == ({"next": "Bob"}, server.ledger.output_tokens)


async def test_geminis_stream_ends_and_its_thoughts_are_billed(offer, server):
    usage = {"promptTokenCount": 5, "candidatesTokenCount": 2, "thoughtsTokenCount": 9, "totalTokenCount": 16}
    candidate = {"content": {"role": "model", "parts": [{"text": "Hi"}]}, "finishReason": "STOP"}
    server.respond = streamed([{"candidates": [candidate], "usageMetadata": usage}])
    reply = await ask(offer(model="gemini/gemini-2.5-pro", api_base=server.url, api_key_env="TEAM_KEY"))
    assert (reply.text, reply.spend.output_tokens) == ("Hi", 11)
    assert reply.spend.cost_usd == pytest.approx((5 * 1.25 + 11 * 10) / 1e6)


async def test_a_model_behind_openais_responses_api_is_read_too(offer, server):
    usage = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
    done = {"id": "r", "created_at": 1, "model": "x", "status": "completed", "output": [], "usage": usage}
    place = {"item_id": "i", "output_index": 0, "content_index": 0}
    server.respond = streamed(
        [
            {"type": "response.output_text.delta", "delta": "Hi"} | place,
            {"type": "response.completed", "response": done},
        ]
    )
    reply = await ask(offer(model="openai/gpt-5.3-codex", api_base=server.url))
    assert "input" in server.requests[0]
    assert (reply.text, reply.spend.input_tokens) == ("Hi", 5)
    assert reply.spend.cost_usd > 0


async def test_markers_reach_claude_at_the_ends_of_paragraphs(claude, server):
    server.respond = streamed(EVENTS)
    system, task = (
        Message("system", ("Be brief.",)),
        Message("user", ("Task", "\n\n", "Note 1", "\n\n", "Go on.")),
    )
    grown = Message("user", ("Task", "\n\n", "Note 1", "\n\n", "Note 2", "\n\n", "Go on."))
    marks = marks_for({"messages": [system, grown]}, {"messages": [system, task]})
    await ask(claude, messages=[system, grown], cache_marks=marks)
    blocks = server.requests[0]["messages"][0]["content"]
    assert "".join(block["text"] for block in blocks) == grown.text
    assert [block["text"].strip() for block in blocks if block.get("cache_control")] == ["Note 1", "Note 2"]


async def test_a_marker_reaches_claude_on_a_tools_result(claude, server):
    server.respond = streamed(EVENTS)
    reply = await ask(claude, tools=TOOLS)
    result = Message("tool", ("42",), {"tool_call_id": reply.tool_calls[0].id})
    request = {
        "messages": [Message("user", ("Go",)), Message("assistant", ("",), reply.extra), result],
        "tools": TOOLS,
    }
    await ask(claude, **request, cache_marks=marks_for(request, None))
    assert server.requests[1]["messages"][-1]["content"][0]["cache_control"] == {"type": "ephemeral"}


async def test_only_claude_gets_markers_unless_the_operator_says(offer, server):
    routes = [
        {"model": CLAUDE, "api_base": server.url},
        {"model": CLAUDE, "api_base": server.url, "cache_markers": False},
        {"model": "openai/gpt-5.5", "api_base": server.url},
        {"model": "house", "url": server.url},
        {"model": "house", "url": server.url, "cache_markers": True},
    ]
    marked = [(await offer(**route).describe("m")).cache_markers for route in routes]
    assert marked == [True, False, False, False, True]


async def test_an_operators_price_keeps_the_listed_cache_ratios(offer, server):
    server.respond = streamed(EVENTS)
    models = offer(model=CLAUDE, api_base=server.url, usd_per_mtok={"input": 2, "output": 10})
    spend = (await ask(models, tools=TOOLS)).spend
    assert spend.cost_usd == pytest.approx((100 * 2 + 1000 * 0.2 + 200 * 2.5 + 50 * 10) / 1e6)
    assert (await models.describe("m")).price.input == pytest.approx(2.5)


@pytest.mark.parametrize("params", [{}, {"speed": "fast"}])
def test_no_claude_can_cost_more_than_is_reserved_for_it(params):
    from folkmoot.models.backends.hosted import litellm

    listed = {name: e for name, e in litellm.model_cost.items() if e.get("litellm_provider") == "anthropic"}
    assert len(listed) > 10
    for name, entry in listed.items():
        price = ceiling(listed_ceiling(entry, params))
        tokens = {"prompt_tokens": 300_000, "completion_tokens": 100_000}
        usage = litellm.Usage(**tokens, cache_creation_input_tokens=300_000, inference_geo="us", **params)
        costs = litellm.cost_per_token(
            model=name, custom_llm_provider="anthropic", usage_object=usage, **tokens
        )
        assert costs[0] <= 0.3 * price.input * (1 + 1e-9) and costs[1] <= 0.1 * price.output * (1 + 1e-9), (
            name
        )


@pytest.mark.parametrize(
    ("model", "anywhere", "regional"),
    [
        ("openai/gpt-5.6", {}, {"api_base": "https://eu.api.openai.com/v1"}),
        (
            "vertex_ai/claude-sonnet-4-6",
            {"params": {"vertex_location": "global"}},
            {"params": {"vertex_location": "europe-west1"}},
        ),
    ],
)
def test_a_regions_surcharge_is_both_reserved_and_counted(model, anywhere, regional):
    from folkmoot.models.backends.hosted import HostedBackend  # which is only priced, and never called

    plain, dearer = (HostedBackend("m", ModelSpec(model=model, **at), KEY) for at in (anywhere, regional))
    tokens, usage = Tokens(1000, 100, 0, 0), {"prompt_tokens": 1000, "completion_tokens": 100}
    assert dearer.cost_usd(tokens, usage) == pytest.approx(1.1 * plain.cost_usd(tokens, usage))
    assert dearer.info.price.output == pytest.approx(1.1 * plain.info.price.output)
