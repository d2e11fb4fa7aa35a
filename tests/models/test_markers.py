"""Cache markers, as they reach OpenAI's models that charge for writing to a cache."""

import pytest

from folkmoot.models.caching import marks_for
from folkmoot.models.types import Message
from tests.models.calls import TOOLS, ask
from tests.support.model_server import Reply

GPT = "openai/gpt-5.6"
BREAKPOINT = {"mode": "explicit"}


def marked(request):
    blocks = [
        block
        for sent in request["messages"]
        if isinstance(sent.get("content"), list)
        for block in sent["content"]
    ]
    return [block["text"].strip() for block in blocks if block.get("prompt_cache_breakpoint") == BREAKPOINT]


async def test_a_prompt_that_grows_is_marked_where_it_can_be_read_again(offer, server):
    models = offer(model=GPT, api_base=server.url)
    assert (await models.describe("m")).cache_markers
    first = [Message("user", ("Task", "\n\n", "Note 1", "\n\n", "Go on."))]
    grown = [Message("user", ("Task", "\n\n", "Note 1", "\n\n", "Note 2", "\n\n", "Go on."))]
    await ask(models, messages=grown, cache_marks=marks_for({"messages": grown}, {"messages": first}))
    assert marked(server.requests[0]) == ["Note 1", "Note 2"]
    assert "cache_control" not in str(server.requests[0])


async def test_a_tools_result_is_marked(offer, server):
    calls = {"tool_calls": [{"id": "a", "type": "function", "function": {"name": "look", "arguments": "{}"}}]}
    turns = [Message("assistant", ("",), calls), Message("tool", ("42",), {"tool_call_id": "a"})]
    request = {"messages": [Message("user", ("Go",)), *turns], "tools": TOOLS}
    models = offer(model=GPT, api_base=server.url, params={"reasoning_effort": "none"})
    await ask(models, **request, cache_marks=marks_for(request, None))
    assert marked(server.requests[0]) == ["42"]


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ({"model": GPT}, {"mode": "explicit"}),
        ({"model": GPT, "params": {"prompt_cache_options": {"mode": "implicit"}}}, {"mode": "implicit"}),
        ({"model": GPT, "params": {"prompt_cache_options": None}}, None),
        ({"model": GPT, "cache_markers": False}, None),
        ({"model": "openai/gpt-5.5"}, None),
    ],
)
async def test_an_unmarked_prompt_pays_for_no_write_unless_the_operator_says(offer, server, spec, options):
    await ask(offer(**spec, api_base=server.url))
    assert server.requests[0].get("prompt_cache_options") == options


async def test_a_server_that_refuses_the_options_is_sent_no_markers(offer, server):
    models = offer(model=GPT, api_base=server.url, params={"prompt_cache_options": None})
    assert not (await models.describe("m")).cache_markers


async def test_reads_and_writes_cost_their_listed_prices(offer, server):
    details = {"cached_tokens": 1000, "cache_write_tokens": 200}
    usage = {"prompt_tokens": 1300, "completion_tokens": 50, "total_tokens": 1350}
    server.respond = lambda _: Reply("Yes.", claimed_usage=usage | {"prompt_tokens_details": details})
    spend = (await ask(offer(model=GPT, api_base=server.url))).spend
    assert spend.cost_usd == pytest.approx((100 * 5 + 1000 * 0.5 + 200 * 6.25 + 50 * 30) / 1e6)


def test_no_marker_falls_on_a_models_own_turn():
    first = [Message("user", ("Task",)), Message("assistant", ("One",)), Message("user", ("Go on.",))]
    grown = [*first[:2], Message("user", ("News",)), Message("assistant", ("Two",)), first[2]]
    assert marks_for({"messages": grown}, {"messages": first}) == [1, 3]
