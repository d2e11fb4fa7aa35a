"""What a server can do to us, by `url` and through litellm."""

import asyncio
import socket
import threading
import time
import traceback
from types import SimpleNamespace

import pytest

from folkmoot.models import failures
from folkmoot.models.places import without_place
from folkmoot.models.types import Message, Price
from tests.models.calls import KEY, SPEAKER, TOOLS, ask, failure, joined
from tests.support.model_server import Reply

both_ways = pytest.mark.parametrize("stream", [True, False])


@both_ways
async def test_usage_equals_the_ledger_and_cache_reads_are_cheaper(remote, server, stream):
    server.respond = lambda _: Reply("x" * 40, cached_tokens=60)
    models = remote(stream=stream, usd_per_mtok=Price(input=2, output=10, cache_read=0.5))
    spend = (await ask(models, "y" * 400)).spend
    assert (spend.input_tokens, spend.output_tokens) == (
        server.ledger.input_tokens,
        server.ledger.output_tokens,
    )
    assert spend.cached_tokens == 60
    assert spend.cost_usd == pytest.approx((40 * 2 + 60 * 0.5 + 10 * 10) / 1e6)


async def test_an_unpriced_model_has_no_cost(remote):
    assert (await ask(remote())).spend.cost_usd is None


@both_ways
async def test_usage_that_was_not_reported_is_not_made_up(remote, server, stream):
    server.respond = lambda _: Reply("Hi there", reasoning="Let me see.", usage=False)
    assert (await ask(remote(stream=stream))).spend is None


@both_ways
@pytest.mark.parametrize(
    "reply",
    [
        Reply("Yes, да.", reasoning="Hmm.", chunk_chars=2),
        Reply("<think>Hmm.</think>\n\nYes, да.", chunk_chars=3),
        Reply("Yes, да.", fields={"reasoning": "Hmm."}),
    ],
)
async def test_reasoning_is_kept_apart_from_the_answer(remote, server, stream, reply):
    server.respond, deltas = lambda _: reply, []
    completion = await ask(remote(stream=stream), deltas=deltas)
    assert (completion.text, completion.reasoning) == ("Yes, да.", "Hmm.")
    assert (joined(deltas, "text"), joined(deltas, "reasoning")) == ("Yes, да.", "Hmm.")


@both_ways
@pytest.mark.parametrize(
    ("status", "words", "code", "unconfirmed"),
    [
        (400, "bad field", "bad_request", False),
        (400, "prompt is too long: 9 tokens > 8 maximum", "context_overflow", False),
        (401, "no such key", "auth", False),
        (404, "no such model", "unknown_model", False),
        (429, "too many tokens a minute", "rate_limited", False),
        (429, "insufficient_quota", "auth", False),
        (500, "oops", "provider_error", False),
        (503, "overloaded", "provider_error", False),
        (504, "upstream timed out", "provider_error", True),
    ],
)
async def test_a_failure_is_one_request_and_a_typed_error(
    remote, server, stream, status, words, code, unconfirmed
):
    server.respond = lambda _: Reply(words, status=status)
    error = await failure(remote(stream=stream))
    assert (error.code, error.unconfirmed, len(server.requests)) == (code, unconfirmed, 1)
    assert words in str(error)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "2", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": "Thu, 01 Jan 1970 00:01:00 GMT"}, 60),
        ({"Retry-After": "Thursday, 01-Jan-70 00:01:00 GMT"}, 60),
        ({"Retry-After": "Thu Jan  1 00:01:00 1970"}, 60),
        ({"Retry-After": f"Thu, 01 Jan {10**20} 00:01:00 GMT"}, None),
        ({"Retry-After": "soon"}, None),
    ],
)
def test_every_form_of_retry_after_means_the_same_in_any_time_zone(headers, seconds):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "EST5")
            patch.setattr(failures, "time", SimpleNamespace(time=lambda: 0))
            time.tzset()
            assert failures.retry_after_s(headers) == seconds
    finally:
        time.tzset()


async def test_retry_after_is_passed_on(remote, server):
    server.respond = lambda _: Reply(status=429, headers={"Retry-After": "7"})
    assert (await failure(remote())).retry_after_s == 7


@both_ways
@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(""), "empty_reply"),
        (Reply("<think>Hmm.</think> \n"), "empty_reply"),
        (Reply(fields={"refusal": "I cannot help."}), "refusal"),
        (Reply("Step one", finish_reason="content_filter"), "refusal"),
    ],
)
async def test_an_empty_or_refused_reply_is_an_error_with_its_spend(remote, server, stream, reply, code):
    server.respond = lambda _: reply
    error = await failure(remote(stream=stream))
    assert (error.code, error.unconfirmed) == (code, False)
    assert error.spend.input_tokens == server.ledger.input_tokens


@pytest.mark.parametrize("raw", [b'{"choices": []}', b"<html>Welcome</html>", b"[]", b'{"error": "busy"}'])
async def test_a_body_with_no_message_can_be_retried(remote, server, raw):
    server.respond = lambda _: Reply(raw=raw)
    assert (await failure(remote(stream=False))).code in ("empty_reply", "provider_error")


async def test_heartbeats_do_not_keep_a_silent_stream_alive(remote, server):
    server.respond = lambda _: Reply("Well,", stall=True)
    error = await failure(remote(idle_timeout_s=0.4))
    assert (error.code, error.unconfirmed) == ("stalled", True)
    await asyncio.to_thread(server.wait_for_aborted, 1)


async def test_a_slow_stream_that_moves_is_not_stalled(remote, server):
    server.respond = lambda _: Reply("x" * 30, chunk_chars=1, pause_s=0.05)
    assert (await ask(remote(idle_timeout_s=1))).text == "x" * 30


@pytest.mark.parametrize(
    "reply",
    [
        Reply(drop=True),
        Reply("Half a", cut=True),
        Reply(
            raw=b'data: {"choices": [{"index": 0, "delta": {"content": "Half a"}}]}\n\n',
            headers={"Content-Type": "text/event-stream"},
        ),
    ],
)
async def test_a_stream_cut_short_is_not_a_success(remote, server, reply):
    server.respond = lambda _: reply
    error = await failure(remote())
    assert (error.code, error.unconfirmed, len(server.requests)) == ("provider_error", True, 1)


@pytest.mark.parametrize("reply", [Reply(gate=threading.Event()), Reply("Well,", stall=True)])
async def test_cancelling_aborts_the_request(remote, server, reply):
    server.respond = lambda _: reply
    task = asyncio.create_task(ask(remote()))
    await asyncio.to_thread(server.wait_for, 1)
    task.cancel()
    await asyncio.to_thread(server.wait_for_aborted, 1)
    assert task.cancelled()


async def test_an_unreachable_server_is_named_without_its_password(remote):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        error = await failure(remote(at=f"http://me:hunter2@{place}/v1"))
    assert (error.code, error.unconfirmed) == ("unreachable", False)
    assert place in str(error)
    assert "hunter2" not in str(error)
    told = without_place(str(error))
    assert told.startswith("Model 'm': cannot connect")
    assert not any(part in told for part in place.split(":"))


async def test_a_key_quoted_in_an_error_appears_nowhere(remote, server, capfd, caplog):
    server.respond = lambda _: Reply(f"Incorrect key {KEY}.", status=401)
    error = await failure(remote())
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert error.__context__ is None
    assert KEY[:12] not in "".join(traceback.format_exception(error)) + caplog.text
    assert capfd.readouterr() == ("", "")


async def test_a_key_quoted_in_a_reply_is_hidden_even_across_chunks(remote, server):
    calls = [("a", "look", f'{{"q": "{KEY}"}}')]
    server.respond, deltas = lambda _: Reply(f"It is {KEY}, sk", KEY, calls, chunk_chars=5), []
    reply = await ask(remote(), deltas=deltas)
    assert joined(deltas, "text") == reply.text == "It is [redacted], sk"
    assert KEY not in reply.model_dump_json() + joined(deltas, "reasoning")


@both_ways
async def test_every_tool_call_gets_its_own_id_and_the_history_stays_sendable(remote, server, stream):
    written = ['{"q": "東京"}', '{"a":', "null", "[]"]
    ids = ["same", "same", "", "x" * 300]
    server.respond = lambda _: Reply(tool_calls=[(i, "look", a) for i, a in zip(ids, written, strict=True)])
    models = remote(stream=stream)
    reply = await ask(models, tools=TOOLS)
    ids = [call.id for call in reply.tool_calls]
    assert [call.arguments for call in reply.tool_calls] == written
    assert len(set(filter(None, ids))) == 4
    assert ids[3] == "x" * 300

    results = [Message("tool", ("東京 {x}",), {"tool_call_id": call_id}) for call_id in ids]
    history = [Message("user", ("Go",)), Message("assistant", (), reply.extra), *results]
    again = await ask(models, messages=history, tools=TOOLS)
    _, turn, *sent = server.requests[1]["messages"]
    assert [call["function"]["arguments"] for call in turn["tool_calls"]] == [written[0], "{}", "{}", "{}"]
    assert [(result["tool_call_id"], result["content"]) for result in sent] == [(i, "東京 {x}") for i in ids]
    assert not {call.id for call in again.tool_calls} & set(ids)


async def test_tool_arguments_cut_by_the_cap_are_flagged(remote, server):
    server.respond = lambda _: Reply("Let me", tool_calls=[("a", "look", '{"q": "a long question"}')])
    reply = await ask(remote(), tools=TOOLS, max_tokens=3)
    assert (reply.text, reply.truncated) == ("Let me", True)


@pytest.mark.parametrize("takes_it", [None, False])
async def test_a_schema_is_either_sent_or_stated(remote, server, takes_it):
    await ask(remote(response_format=takes_it), json_schema=SPEAKER)
    (body,) = server.requests
    assert ("response_format" in body) == (takes_it is None)
    assert ('"coder"' in body["messages"][-1]["content"]) == (takes_it is False)


async def test_a_bad_schema_fails_before_any_request(remote, server):
    error = await failure(remote(), json_schema={"$ref": f"{server.url}/schema.json"})
    assert (error.code, server.requests) == ("bad_request", [])
