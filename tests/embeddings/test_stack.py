import json
import threading

import pytest

from folkmoot.teamwork.embedding import REQUESTS_AT_ONCE, TEXTS_A_REQUEST
from tests.embeddings.senses import DOCUMENTS, meaning
from tests.support.collector import Collector
from tests.support.model_server import ModelServer, Reply
from tests.support.outsider import Outsider, until
from tests.support.stack import Stack


def obey(body):
    """Makes the calls that the task lists, one a round, and answers with the last result."""
    if "input" in body:
        return None
    calls = json.loads(next(sent["content"] for sent in body["messages"] if sent["role"] == "user"))
    if left := calls[sum(sent["role"] == "tool" for sent in body["messages"]) :]:
        return Reply(tool_calls=[(f"call-{len(left)}", left[0][0], json.dumps(left[0][1]))])
    return body["messages"][-1]["content"]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    with ModelServer() as model, Collector() as collector:
        model.meaning = meaning
        near = {"model": "near", "url": model.url, "embedding": True}
        price = {"usd_per_mtok": {"input": 1000, "output": 0}}
        models = {"near": near | price, "unpriced": near, "priced": {"model": "m", "url": model.url} | price}
        budgets = {"small": {"max_calls": 2, "per": "month"}}
        (folder / "folkmoot.yaml").write_text(json.dumps({"models": models, "budgets": budgets}))
        with Stack(folder, model.url, FOLKMOOT_LEASE_S="1", **collector.env("http/protobuf")) as stack:
            stack.start("orchestrator blackboard", "agent-worker")
            with Outsider(stack.nats.url) as client:
                yield stack, model, client, collector


@pytest.fixture
def fresh(world):
    """No run is left, and so no vector."""
    stack, model, client, _ = world
    model.respond = obey
    model.requests.clear()
    yield world
    for run in client.ask("list", {})["runs"]:
        assert client.ask("delete", {"id": run["id"]})["deleted"]
    assert stack.store().keys("fm:vector*") == []


def team(**fields):
    agents = [{"name": "Ann", "tools": ["documents", "board"]}]
    return {"pattern": "single", "model": "priced", "embedding": "near", "agents": agents, **fields}


def search(client, query="car", **fields):
    return client.submit(team(), [["search", {"query": query}]], documents=DOCUMENTS, **fields)


def embedded(model):
    return [text for body in model.requests for text in body.get("input", ())]


def test_embedding_is_priced_counted_and_traced(fresh):
    _, model, client, collector = fresh
    before = model.ledger.input_tokens
    result = client.result(search(client))
    assert result["output"] == "[garage, page 1]\nOne vehicle fits."
    read = model.ledger.input_tokens - before
    assert (result["usage"]["calls"], result["usage"]["input_tokens"]) == (4, read)
    assert result["usage"]["cost_usd"] == pytest.approx(read / 1000)
    assert result["models"] == ["m", "near"]

    def spans():
        found = [span for span in collector.of(result["trace_id"]) if span.name == "embeddings near"]
        return found if len(found) == 2 else None

    assert sorted(span.attributes["folkmoot.embedded"] for span in until(spans, "the spans")) == [1, 3]


def test_runs_at_once_embed_a_text_once_and_a_killed_workers_share_is_taken_over(fresh):
    stack, model, client, _ = fresh
    gate = threading.Event()
    model.respond = lambda body: Reply(gate=gate) if "input" in body else obey(body)
    doomed, first = stack.running("agent-worker"), search(client)
    model.wait_for(2)
    others = [search(client) for _ in range(3)]
    for id in others:
        client.event(id, "step_started", kind="embed")
    stack.start("agent-worker")
    assert len(embedded(model)) == 3
    doomed.kill()
    gate.set()
    results = [client.result(id) for id in (first, *others)]
    assert all("garage" in result["output"] for result in results)
    assert len(embedded(model)) == 3 + (3 + 1)  # the request in flight, and then each text once
    assert results[0]["usage"]["unconfirmed"]["calls"] >= 1


def test_vectors_stay_until_the_last_run_that_used_them_is_gone(fresh):
    stack, model, client, _ = fresh
    first, second = (client.result(search(client, query))["id"] for query in ("car", "pet"))
    last = client.journal(second, "step_started")[-1]["step"]
    fork = client.result(client.ask("fork", {"id": second, "step": last})["id"])
    assert (fork["usage"]["calls"], len(embedded(model))) == (1, 3 + 2)
    for id in (first, second):
        client.ask("delete", {"id": id})
    assert len(stack.store().keys("fm:vector:*")) == 3 + 1


def test_a_board_is_searched_by_meaning(fresh):
    writes = [["board_write", {"section": name, "text": text}] for name, text in DOCUMENTS.items()]
    result = fresh[2].run(team(), [*writes, ["board_read", {"query": "drink"}]])
    assert [post["section"] for post in json.loads(result["output"])] == ["kitchen"]


def test_a_named_budget_holds(fresh):
    _, model, client, _ = fresh
    result = client.result(search(client, budget="small"))
    assert (result["status"], result["stop_reason"], len(model.requests)) == ("exhausted", "budget", 2)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"embedding": "local/Xenova/all-MiniLM-L6-v2"}, "unknown_model"),
        ({"embedding": "local/./weights"}, "unknown_model"),
        ({"embedding": "openai/text-embedding-3-small"}, "missing_key"),
        ({"embedding": "unpriced", "limits": {"max_cost_usd": 1}}, "unpriced_model"),
    ],
)
def test_a_task_gets_only_what_the_operator_has_offered_and_priced(fresh, fields, code):
    assert fresh[2].ask("submit", {"team": team(**fields), "input": "Go."})["error"]["code"] == code


def test_a_refused_key_is_not_tried_on_every_batch_of_a_large_library(fresh):
    _, model, client, _ = fresh
    model.respond = lambda body: Reply(status=401) if "input" in body else obey(body)
    documents = {f"note {number}": f"Text {number}." for number in range(20 * TEXTS_A_REQUEST)}
    result = client.run(team(limits={"max_calls": 10}), [["search", {"query": "car"}]], documents=documents)
    assert [failure["code"] for failure in result["details"]["failures"]] == ["auth"]
    assert sum("input" in body for body in model.requests) == REQUESTS_AT_ONCE
