"""A run whose code has changed is parked, and never given the wrong answers."""

import pytest

from tests.stack.scenes import ending, hold
from tests.support.outsider import Outsider


@pytest.fixture(scope="module")
def stack(new_stack):
    with new_stack() as stack:
        stack.start("orchestrator", "agent-worker")
        yield stack


@pytest.mark.parametrize(
    ("change", "reason"), [({"RELAY_VERSION": "2"}, "version 1"), ({"RELAY_BACKWARDS": "1"}, "'Ann'")]
)
def test_a_parked_run_can_be_cancelled_time_out_or_go_on_with_the_right_code(
    stack, client, model, change, reason
):
    gate = hold(model)
    resumed, cancelled = client.submit("relay"), client.submit("relay")
    expired = client.submit({"pattern": "relay", "limits": {"wait_timeout_s": 0.2}})
    hooked = client.submit({"pattern": "relay", "hooks": [{"when": "result", "policy": "No numbers."}]})
    model.wait_for(4)
    stack.running("orchestrator").stop()
    gate.set()
    (wrong,) = stack.start("orchestrator", **change)

    assert reason in client.status(resumed, "parked")["reason"]
    client.status(cancelled, "parked")
    assert resumed in [run["id"] for run in client.ask("list", {"status": "parked"})["runs"]]
    assert client.ask("cancel", {"id": cancelled})["cancelled"]
    result = client.result(cancelled)
    assert (result["status"], result["usage"]["calls"]) == ("cancelled", 1)
    assert result["output"].startswith("Reply number")
    assert ending(client.result(expired)) == ("exhausted", "wait_timeout_s")
    client.status(hooked, "parked")
    client.ask("cancel", {"id": hooked})
    assert client.result(hooked)["output"] is None  # its hook has not seen what was said
    assert len(model.requests) == 4

    wrong.stop()
    stack.start("orchestrator")
    assert client.result(resumed)["status"] == "completed"
    assert [event["agent"] for event in client.journal(resumed, "step_started")] == ["Ann", "Bob"]
    assert len(model.requests) == 5


def test_a_run_whose_step_cannot_be_sent_still_ends_by_its_time_limit(client):
    result = client.run({"pattern": "unsendable", "limits": {"wait_timeout_s": 0.2}})
    assert ending(result) == ("exhausted", "wait_timeout_s")


def test_a_replay_that_takes_longer_than_a_lease_keeps_the_lease(new_stack):
    with new_stack(FOLKMOOT_LEASE_S="2") as stack, Outsider(stack.nats.url) as client:
        stack.start("orchestrator", "orchestrator", "agent-worker")
        id = client.submit("plodder")
        (question,) = client.status(id, "waiting")["questions"]
        (stack.folder / "replaying").touch()
        client.ask("answer", {"id": id, "question": question["id"], "answer": "Yes."})
        assert client.result(id)["output"] == "Yes."
