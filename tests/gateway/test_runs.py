import json
import threading

import pytest

from folkmoot.contract import replies
from tests.support.gateway import ask_for_a_refund, events_in, finish, refusal, until
from tests.support.model_server import Reply

JSON = {"Content-Type": "application/json"}


def test_a_run_is_accepted_read_exported_and_deleted(http, word):
    task = {"id": word, "team": "desk", "input": "Hello"}
    accepted = http.post("/v1/runs", json=task)
    assert (accepted.status_code, accepted.json()["id"]) == (202, word)
    result = finish(http, **task)
    assert (result["status"], result["usage"]["calls"]) == ("completed", 1)
    assert http.get(accepted.headers["location"]).json()["result"] == result
    assert http.post("/v1/runs", json=task).json()["duplicate"]
    assert refusal(http.post("/v1/runs", json=task | {"input": "Other"})) == (409, "conflict")
    assert http.get(f"/v1/runs/{word}/export").json()["result"] == result
    assert http.delete(f"/v1/runs/{word}").json()["deleted"]
    assert refusal(http.get(f"/v1/runs/{word}")) == (404, "not_found")
    assert refusal(http.get(f"/v1/runs/{word}/events")) == (404, "not_found")
    with http.stream("POST", "/v1/runs?stream=true", json=task | {"input": "Another"}) as stream:
        assert next(events_in(stream))["input"] == "Another"


def test_a_wrong_path_or_method_is_named(http):
    for path, status in (("/runs", 404), ("/v1/runs/a/cancel", 405)):
        reply = http.get(path)
        assert reply.status_code == status
        assert reply.json()["error"]["message"].startswith(f"there is no route 'GET {path}'")


def test_a_wait_that_times_out_leaves_a_run_that_can_be_cancelled_and_retried(http, model, word):
    gate = threading.Event()
    model.respond = lambda body: Reply("Late", gate=gate)
    waited = http.post(
        "/v1/runs?wait=true&timeout_s=0.05", json={"id": word, "team": "single", "input": "Hi"}
    )
    assert (waited.status_code, waited.json()["status"]) == (202, "running")
    assert http.post(f"/v1/runs/{word}/cancel").json()["cancelled"]
    assert finish(http, input="Hi", id=word)["status"] == "cancelled"
    gate.set()
    assert http.post(f"/v1/runs/{word}/retry?wait=true").json()["output"] == "Late"


def test_a_fork_keeps_what_came_before_its_step(http, model):
    id = finish(http, "pipeline")["id"]
    journal = http.get(f"/v1/runs/{id}/journal").json()["events"]
    last = [event["step"] for event in journal if event["type"] == "step_started"][-1]
    model.respond = lambda body: "Otherwise"
    forked = http.post(f"/v1/runs/{id}/fork?wait=true", json={"step": last}).json()
    assert (forked["output"], forked["usage"]["calls"]) == ("Otherwise", 1)


def test_an_approval_is_answered_and_feedback_is_recorded(http, model, word):
    question = ask_for_a_refund(http, model, word)
    assert [open["id"] for open in http.get(f"/v1/runs/{word}").json()["questions"]] == [question["id"]]
    assert http.post(f"/v1/runs/{word}/answer", json={"question": question["id"], "answer": True}).is_success
    assert finish(http, "refunds", "Go", id=word)["output"] == "Done."

    gate = threading.Event()
    model.respond = lambda body: Reply(model.default_reply(body), gate=gate)
    id = http.post("/v1/runs", json={"team": "conversation", "input": "Plan"}).json()["id"]
    feedback = {"task": "t1", "text": "Mind the cost", "by": "Ada", "key": "once"}
    assert [http.post(f"/v1/runs/{id}/feedback", json=feedback).json()["duplicate"] for _ in range(2)] == [
        False,
        True,
    ]
    with http.stream("GET", f"/v1/runs/{id}/events") as stream:
        signal = until(events_in(stream), "signal")[-1]
    assert (signal["name"], signal["data"]["text"], signal["by"]) == ("feedback", "Mind the cost", "Ada")
    http.post(f"/v1/runs/{id}/cancel")


def test_runs_are_found_by_words_labels_and_status_a_page_at_a_time(http, model, word):
    model.respond = lambda body: f"Answer{word}" if "last" in body["messages"][-1]["content"] else "Fine"
    inputs = [f"{'x ' * 200} Straße{word} first", f"strasse{word} 100%", f"{word} last"]
    ids = [finish(http, input=text, labels={"n": f"{word}={n % 2}"})["id"] for n, text in enumerate(inputs)]

    def found(**query):
        page = replies.Runs.model_validate(reply := http.get("/v1/runs", params=query).json())
        assert all("words" not in row for row in reply["runs"])
        return [ids.index(run.id) for run in page.runs], page.next

    assert found(search=f"STRASSE{word}")[0] == [1, 0]
    assert found(search=f"first {word}")[0] == [0]
    assert found(search=f"{word} 0%")[0] == [1]
    assert found(search=f"answer{word} last")[0] == [2]
    assert found(search=word, status="failed")[0] == []
    assert found(label=f"n={word}=0")[0] == [2, 0]
    first, next = found(search=word, limit=2)
    assert (first, found(search=word, before=next)[0]) == ([2, 1], [0])


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        (b"{", 400, "not valid JSON"),
        (b"[]", 400, "expected a JSON object"),
        (b"", 422, "body: field required"),
        (b'{"team": "single", "input": NaN}', 400, "not valid JSON"),
        (b'{"team": "single", "input": ' + b"[" * 99 + b"]" * 99 + b"}", 422, "nested more than 64"),
        (b'{"team": "single", "inptu": "Hi"}', 422, "did you mean 'input'"),
        (b'{"team": "debat", "input": "Hi"}', 422, "did you mean 'debate'"),
        (b'{"team": {"pattern": "single", "agents": [{}]}, "input": "Hi"}', 422, "team.agents[0].name"),
        (b'{"team": "single", "input": "Hi", "id": "a.>"}', 422, "id: an id is"),
        (b'{"team": "single", "input": "Hi", "host": "h"}', 422, "host: only a Python program"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(http, body, status, says):
    response = http.post("/v1/runs", content=body, headers=JSON)
    assert response.status_code == status
    assert says in response.json()["error"]["message"]


def test_a_large_task_passes_and_one_past_the_limit_does_not(http, model):
    model.respond = lambda body: "y" * 1_200_000
    stream = http.post("/v1/runs?stream=true", json={"team": "single", "input": "x" * 1_500_000})
    events = [json.loads(line[6:]) for line in stream.text.split("\n") if line.startswith("data: ")]
    assert (len(events[0]["input"]), len(events[-1]["result"]["output"])) == (1_500_000, 1_200_000)
    for content in (b" " * (33 * 2**20), (b" " * 2**20 for _ in range(33))):
        assert refusal(http.post("/v1/runs", content=content, headers=JSON)) == (413, "too_large")


def test_a_run_joins_its_callers_trace(http):
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    headers = {"traceparent": f"00-{trace}-00f067aa0ba902b7-01"}
    accepted = http.post("/v1/runs?wait=true", json={"team": "single", "input": "Hi"}, headers=headers)
    assert accepted.json()["trace_id"] == trace


def test_the_stack_says_what_it_offers(http):
    assert "debate" in [pattern["name"] for pattern in http.get("/v1/patterns").json()["patterns"]]
    assert "desk" in [team["name"] for team in http.get("/v1/teams").json()["teams"]]
    assert http.get("/v1/providers/models").json()["default"] == "mock"
    assert "judge" in [service["name"] for service in http.get("/v1/agents").json()["services"]]
    assert http.post("/v1/validate", json={"team": "desk"}).json()["team"]["pattern"] == "single"
    assert (http.get("/healthz").status_code, http.get("/readyz").status_code) == (200, 200)
