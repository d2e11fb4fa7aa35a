"""One run is one trace, and no key is in it or anywhere else."""

import json
import secrets
from collections import Counter

import pytest

from tests.stack.own_patterns import POSTS
from tests.stack.scenes import KEY, billed
from tests.support.model_server import Reply
from tests.support.outsider import task, until


@pytest.mark.parametrize("way", ["published", "requested"])
def test_a_trace_continues_the_submitters_and_has_a_span_for_every_hop(client, collector, way):
    trace, parent = secrets.token_hex(16), secrets.token_hex(8)
    team = {"pattern": "single", "model": "priced", "agents": [{"name": "Crew", "team": "errand"}]}
    body, headers = task(team), {"traceparent": f"00-{trace}-{parent}-01"}
    if way == "published":
        client.publish(body, headers=headers)
    else:
        client.ask("submit", body, headers)
    result = client.result(body["id"])
    assert result["trace_id"] == trace

    spans = collector.tree(trace, under=parent)
    assert {span.protocol for span in spans} == {"grpc"}
    assert Counter((span.service, span.name) for span in spans) == {
        ("orchestrator", "invoke_workflow single"): 1,
        ("orchestrator", "invoke_workflow Crew"): 1,
        ("orchestrator", "invoke_agent Assistant"): 3,
        ("agent-worker", "queue wait"): 3,
        ("agent-worker", "chat priced"): 3,
        ("blackboard", "queue wait"): POSTS + 1,
        ("blackboard", "board write"): POSTS,
        ("blackboard", "board read"): 1,
        ("judge", "ruling"): 1,
        ("judge", "queue wait"): 1,
        ("judge", "chat priced"): 1,
    }

    def total(name):
        return sum(span.attributes.get(name, 0) for span in spans)

    assert total("gen_ai.usage.input_tokens") == billed(result)["input_tokens"]
    assert total("gen_ai.usage.output_tokens") == billed(result)["output_tokens"]
    assert total("folkmoot.cost_usd") == pytest.approx(result["usage"]["cost_usd"])


def test_a_traceparent_that_is_broken_starts_a_trace_and_one_that_is_unsampled_sends_none(client, collector):
    unsampled = secrets.token_hex(16)
    for traceparent in (f"00-{unsampled}-{secrets.token_hex(8)}-00", "00-nonsense"):
        client.publish(body := task(), headers={"traceparent": traceparent})
        result = client.result(body["id"])
    assert len(collector.tree(result["trace_id"])) == 4
    assert not collector.of(unsampled)


def test_spans_hold_the_conversation_when_asked(client, model, collector):
    model.respond = lambda _: "Left."
    spans = collector.tree(client.run(input="Which way?")["trace_id"])
    (chat,) = (span.attributes for span in spans if span.name == "chat mock")
    assert json.loads(chat["gen_ai.input.messages"])[-1]["parts"][0]["content"] == "Which way?"
    assert json.loads(chat["gen_ai.output.messages"])[0]["parts"][0]["content"] == "Left."


def test_a_request_that_failed_names_its_provider(client, model, collector):
    model.respond = lambda _: Reply("Not so.", status=400)
    (chat,) = (span for span in collector.tree(client.run()["trace_id"]) if span.name == "chat mock")
    assert chat.error and chat.attributes["gen_ai.provider.name"] == "openai_compatible"


def test_a_key_that_the_provider_quotes_appears_nowhere(stack, client, model, collector):
    replies = [
        Reply(f"Your key is {KEY}.", reasoning=f"I saw {KEY}.", chunk_chars=5),
        Reply(f"Incorrect API key provided: {KEY}", status=401),
    ]
    model.respond = lambda _: replies.pop(0)
    messages = client.tap(">")
    result = client.run("pipeline")
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert result["status"] == "failed"

    spans = collector.tree(result["trace_id"])
    assert spans[0].error == result["error"]["message"]
    until(lambda: result["id"] in stack.running("orchestrator").lines[-1], "the log")
    places = {
        "result": repr(result),
        "spans": repr(spans),
        "bus": repr([(message.data, message.headers) for message in messages]),
        # Every write to Redis is in its append-only file, as it came.
        "Redis": b"".join(file.read_bytes() for file in stack.redis.folder.rglob("*.aof")).decode("latin-1"),
    }
    assert all("Incorrect API key" in text for text in places.values())
    places["logs"] = "".join(line for service in stack.services for line in service.lines)
    assert [place for place, text in places.items() if KEY in text] == []


def test_logs_are_json_with_the_run_and_its_trace(stack, client):
    result, orchestrator = client.run(), stack.running("orchestrator")

    def about_it():
        return [record for record in map(json.loads, orchestrator.lines) if record.get("run") == result["id"]]

    until(lambda: len(about_it()) == 2, "the log")
    assert [(record["event"], record["trace_id"]) for record in about_it()] == [
        ("accepted a task", result["trace_id"]),
        ("run ended", result["trace_id"]),
    ]
