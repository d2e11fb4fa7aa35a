"""Whichever service dies, stalls or stops, a run ends in one result and one trace."""

import signal

import pytest

from tests.stack.own_patterns import POSTS
from tests.stack.scenes import billed, ending, hold, prompts
from tests.support.link import Link
from tests.support.outsider import task, until

ERRAND_CALLS = 4
EVERY_POST_ONCE = sorted(f"post {number}" for number in range(POSTS))
CALL_OF = {"orchestrator": 2, "agent-worker": 2, "blackboard": 2, "judge": 3}  # the one to hold


@pytest.fixture
def stack(fragile):
    return fragile


def wait_until_exported(stack, id):
    """A kill between an export and its mark sends those spans twice, which is not what is tested here."""
    with stack.store() as store:
        until(lambda: int(store.hget(f"fm:run:{id}", "traced") or 0) == store.llen(f"fm:log:{id}"), "spans")


@pytest.mark.parametrize("heir", ["replacement", "replica"])
@pytest.mark.parametrize("name", CALL_OF)
def test_a_killed_service_costs_at_most_its_calls_in_flight(stack, client, model, collector, name, heir):
    gate, victim = hold(model, CALL_OF[name]), stack.running(name)
    id = client.submit("errand")
    model.wait_for(CALL_OF[name])
    exporting = collector.env("grpc" if heir == "replacement" else "http/protobuf")
    if heir == "replica":
        stack.start(name, **exporting)
    if name == "blackboard":
        gate.set()
        client.event(id, "step_finished", kind="board")
    elif name == "orchestrator":
        wait_until_exported(stack, id)
    victim.kill()
    if name == "orchestrator":
        gate.set()  # the answer comes while nobody owns the run
    if heir == "replacement":
        stack.start(name, **exporting)

    result = client.result(id)
    repeated = int(name in ("agent-worker", "judge"))
    assert (ending(result), result["output"]) == (("completed", "done"), EVERY_POST_ONCE)
    assert len(model.requests) == ERRAND_CALLS + repeated
    assert billed(result) == vars(model.ledger)
    lost = [event["step"] for event in client.journal(id, "step_lost")]
    if repeated:
        assert result["usage"]["unconfirmed"]["steps"] == lost
        assert result["usage"]["unconfirmed"]["calls"] == 1
    else:
        assert result["usage"]["unconfirmed"] is None

    spans = collector.tree(result["trace_id"])
    assert sum(span.name == "chat mock" for span in spans) == len(model.requests)
    assert sum(span.name == "board write" and not span.error for span in spans) == POSTS
    assert sum(span.error == "worker_lost" for span in spans) == len(lost)
    if name == "orchestrator":
        assert spans[0].protocol == exporting["OTEL_EXPORTER_OTLP_PROTOCOL"]


def test_an_orchestrator_that_wakes_after_its_lease_changes_nothing(stack, client, model):
    gate, sleeper = hold(model, 2), stack.running("orchestrator")
    id = client.submit("errand")
    model.wait_for(2)
    (heir,) = stack.start("orchestrator")
    sleeper.signal(signal.SIGSTOP)
    try:
        assert heir.wait_for_log("adopted a run")["run"] == id
        gate.set()
        result = client.result(id)
    finally:
        sleeper.signal(signal.SIGCONT)
    heir.stop()
    assert client.run()["status"] == "completed"  # by the sleeper, which has thus caught up

    assert result["output"] == EVERY_POST_ONCE
    assert len(model.requests) == ERRAND_CALLS + 1
    assert [event["result"] for event in client.journal(id, "run_ended")] == [result]
    assert all(heard == result for heard in client.results[id])


def test_an_orchestrator_that_is_cut_off_from_nats_alone_gives_up_its_runs(stack, client, model):
    stack.running("orchestrator").stop()
    with Link(stack.nats.port) as link:
        url = stack.nats.url.replace(f":{stack.nats.port}", f":{link.port}")
        (stranded,) = stack.start("orchestrator", FOLKMOOT_NATS_URL=url)
        gate = hold(model, 1)
        id = client.submit("relay")
        model.wait_for(1)
        stack.start("orchestrator")
    try:
        gate.set()
        assert client.result(id)["status"] == "completed"
        assert len(model.requests) == 2
    finally:
        stranded.kill()


def test_a_worker_that_wakes_after_its_lease_still_has_its_call_counted(stack, client, model):
    late, sleeper = hold(model, 1), stack.running("agent-worker")
    id = client.submit("relay")
    model.wait_for(1)
    last = hold(model, 3)
    stack.start("agent-worker")
    sleeper.signal(signal.SIGSTOP)
    try:
        late.set()
        model.wait_for(3)
    finally:
        sleeper.signal(signal.SIGCONT)
    report = client.event(id, "step_finished", agent="Ann", attempt=1)
    last.set()

    result = client.result(id)
    assert result["output"] == ["Reply number 2.", "Reply number 3."]
    # On waking it either reads the answer first, or the word that it is no longer needed.
    unconfirmed = (result["usage"]["unconfirmed"] or {"calls": 0})["calls"]
    assert (result["usage"]["calls"], unconfirmed) == ((3, 0) if report["usage"] else (2, 1))


def test_a_graceful_stop_repeats_no_call(stack, client, model, collector):
    gate = hold(model, 2)
    id = client.submit("errand")
    model.wait_for(2)
    worker = stack.running("agent-worker")
    worker.signal(signal.SIGTERM)
    assert worker.wait_for_log("finishing the steps in hand")["steps"] == 1
    assert stack.running("orchestrator").stop() == 0
    stack.start("orchestrator", "agent-worker")  # which takes longer than a lease
    gate.set()
    assert worker.process.wait(30) == 0

    result = client.result(id)
    assert (result["output"], result["usage"]["unconfirmed"]) == (EVERY_POST_ONCE, None)
    assert len(model.requests) == ERRAND_CALLS
    assert sum(span.name == "chat mock" for span in collector.tree(result["trace_id"])) == ERRAND_CALLS


def test_work_waits_for_the_services_that_are_not_up(stack, client, model):
    stack.running("orchestrator").stop()
    stack.running("agent-worker").stop()
    client.publish(patient := task(input="Patient"))
    client.publish(hasty := task({"pattern": "single", "limits": {"wait_timeout_s": 4}}))
    client.publish(timed := task({"pattern": "single", "limits": {"timeout_s": 3.5}}, "Timed"))
    until(lambda: client.backlog("FOLKMOOT_TASKS") == 3, "the stream to keep the tasks")

    stack.start("orchestrator")
    assert "model" in client.status(patient["id"], "waiting")["reason"]
    client.event(patient["id"], "status", status="waiting")
    assert ending(client.result(hasty["id"])) == ("exhausted", "wait_timeout_s")

    stack.start("agent-worker")
    assert client.result(patient["id"])["status"] == "completed"
    assert client.result(timed["id"])["status"] == "completed"  # time in a queue is left out
    assert sorted(prompts(model)) == ["Patient", "Timed"]
