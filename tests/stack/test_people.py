from tests.stack.scenes import hold
from tests.support.model_server import Reply
from tests.support.outsider import Outsider, until


def question_of(client, id):
    (question,) = client.status(id, "waiting")["questions"]
    return question


def test_a_question_shows_everywhere_and_its_run_leaves_memory(client, stack):
    id = client.submit("consult")
    question = question_of(client, id)
    assert (question["text"], question["choices"]) == ("Reply number 1.", ["ship", "hold"])
    assert client.event(id, "question")["id"] == question["id"]
    (listed,) = (run for run in client.ask("list", {"status": "waiting"})["runs"] if run["id"] == id)
    assert listed["questions"] == [question]
    assert stack.store().hget(f"fm:run:{id}", "owner") is None
    client.ask("answer", {"id": id, "question": question["id"], "answer": "ship", "by": "operator"})
    assert client.result(id)["usage"]["calls"] == 2
    (answer,) = client.journal(id, "answer")
    assert (answer["answer"], answer["by"]) == ("ship", "operator")


def test_the_same_answer_again_does_nothing_and_another_is_a_conflict(client):
    id = client.submit("consult")
    answer = {"id": id, "question": question_of(client, id)["id"], "answer": "ship"}
    assert "did you mean 'ship'" in client.ask("answer", answer | {"answer": "shp"})["error"]["message"]
    assert client.ask("answer", answer | {"question": "9"})["error"]["code"] == "not_found"
    assert [client.ask("answer", answer)["duplicate"] for _ in range(2)] == [False, True]
    client.result(id)
    assert client.ask("answer", answer)["duplicate"] is True
    assert client.ask("answer", answer | {"answer": "hold"})["error"]["code"] == "conflict"


def test_an_approval_with_arguments_that_do_not_fit_is_refused_and_its_question_stays_open(client, model):
    call = Reply(tool_calls=[("1", "board_write", '{"section": "plan", "text": "Go."}')])
    model.respond = lambda body: call if len(model.requests) == 1 else body["messages"][-1]["content"]
    agents = [{"name": "Desk", "tools": ["board_write"]}]
    id = client.submit({"pattern": "single", "agents": agents, "approvals": ["board_write"]})
    question = question_of(client, id)
    approval = {"id": id, "question": question["id"], "answer": True}
    error = client.ask("answer", approval | {"arguments": {"section": "plan", "text": 5}})["error"]
    assert error["code"] == "invalid" and "text: 5 is not of type 'string'" in error["message"]
    assert question_of(client, id) == question
    client.ask("answer", approval | {"arguments": {"section": "plan", "text": "Stay."}})
    assert client.result(id)["output"].endswith("Saved as version 1.")


def test_a_question_expires_to_its_default(client, model):
    assert client.run({"pattern": "consult", "options": {"timeout_s": 0.2}})["status"] == "completed"
    assert model.requests[-1]["messages"][-1]["content"] == "They said hold"


def test_a_waiting_run_ends_by_its_limit_or_by_cancelling(client):
    assert (
        client.run({"pattern": "consult", "limits": {"wait_timeout_s": 0.2}})["stop_reason"]
        == "wait_timeout_s"
    )
    id = client.submit("consult")
    question_of(client, id)
    client.ask("cancel", {"id": id})
    assert (client.result(id)["status"], client.ask("get", {"id": id})["questions"]) == ("cancelled", [])


def test_a_question_survives_a_restart_of_everything(new_stack, model):
    with new_stack() as stack:
        (services,) = stack.start("orchestrator agent-worker")
        with Outsider(stack.nats.url) as client:
            id = client.submit("consult")
            question = question_of(client, id)
        services.kill()
        for server in (stack.nats, stack.redis):
            server.process.kill()
            server.process.wait()
            server.start()
        stack.start("orchestrator agent-worker")
        with Outsider(stack.nats.url) as client:
            assert question_of(client, id) == question
            client.ask("answer", {"id": id, "question": question["id"], "answer": "ship"})
            assert client.result(id)["usage"]["calls"] == model.ledger.calls == 2


def test_signals_are_checked_and_reach_a_run_that_has_left_memory(client):
    id = client.submit("listen_twice")
    client.status(id, "waiting")
    assert "did you mean 'text'" in client.ask("feedback", {"id": id, "txt": "a"})["error"]["message"]
    assert "takes no add_task; it takes feedback" in client.ask("add_task", {"id": id})["error"]["message"]
    for text, key in (("a", "once"), ("a", "once"), ("b", None)):
        client.ask("feedback", {"id": id, "text": text, "key": key, "by": "operator"})
    assert client.result(id)["output"] == [["a", "operator"], ["b", "operator"]]
    assert client.ask("feedback", {"id": id, "text": "c"})["error"]["code"] == "conflict"


def test_a_fork_and_a_retry_pay_only_for_what_is_new(client, model):
    model.respond = lambda body: Reply("no", status=400) if len(model.requests) == 3 else None
    failed = client.run("pipeline")
    assert failed["status"] == "failed"
    retried = client.result(client.ask("retry", {"id": failed["id"]})["id"])
    assert (retried["status"], retried["usage"]["calls"]) == ("completed", 1)
    fork = {"id": retried["id"], "step": "2", "answer": "My own draft.", "new_id": f"{failed['id']}.b"}
    assert client.ask("fork", fork)["forked_from"] == retried["id"]
    assert client.result(fork["new_id"])["details"]["stages"][1]["output"] == "My own draft."
    assert client.ask("fork", fork)["duplicate"] is True
    assert len(model.requests) == 5
    assert "unknown step" in client.ask("fork", {"id": failed["id"], "step": "77"})["error"]["message"]


def test_a_forked_board_is_the_forks_own(client):
    first = client.run({"pattern": "blackboard", "options": {"max_rounds": 3}})
    last = [event for event in client.journal(first["id"], "step_started") if event["kind"] == "model"][-1]
    fork = client.result(
        client.ask("fork", {"id": first["id"], "step": last["step"], "answer": "Mine."})["id"]
    )
    before, after = first["details"]["board"], fork["details"]["board"]
    assert fork["usage"]["calls"] == 0
    assert {name: post["version"] for name, post in after.items()} == {
        n: p["version"] for n, p in before.items()
    }
    assert "Mine." in [post["text"] for post in after.values()]


def test_claims_and_compare_and_set_are_atomic_across_replicas(client, stack):
    (second,) = stack.start("blackboard")
    output = client.run("scramble")["output"]
    second.stop()
    assert sorted(output["claimed"]) == [f"task-{number}" for number in range(1, 9)]
    assert sorted(output["writes"], key=str) == [1] + ["conflict"] * 11


def test_cancelling_a_nested_team_aborts_its_call_and_leaves_its_parent_alive(client, model):
    hold(model, 2)
    options = {"concurrency": 1, "max_failures": 1}
    id = client.submit(
        {"pattern": "map", "agents": [{"name": "Inner", "team": "pipeline"}], "options": options}, ["a", "b"]
    )
    step = client.event(id, "step_started", agent="Writer")["step"]
    model.wait_for(2)
    assert "in no nested team" in client.ask("cancel", {"id": id, "step": "9"})["error"]["message"]
    assert client.ask("cancel", {"id": id, "step": step})["cancelled"] is True
    result = client.result(id)
    model.wait_for_aborted(1)
    assert (result["status"], result["output"], len(model.requests)) == (
        "completed",
        [None, "Reply number 5."],
        5,
    )
    assert result["details"]["failures"][0]["message"] == "Inner was cancelled"


def test_cancelling_a_nested_team_says_whether_it_took_hold(client):
    agents = [{"name": "Inner", "team": "consult"}]
    options = {"concurrency": 1, "max_failures": 1}
    id = client.submit({"pattern": "map", "agents": agents, "options": options}, ["a", "b", "c"])

    def next_question(before):
        return until(
            lambda: next(
                (q["id"] for q in client.ask("get", {"id": id})["questions"] if q["id"] > before), ""
            ),
            "a question",
        )

    first = next_question("")
    client.ask("answer", {"id": id, "question": first, "answer": "ship"})
    second = next_question(first)
    assert client.ask("cancel", {"id": id, "step": first})["cancelled"] is False
    assert [client.ask("cancel", {"id": id, "step": second})["cancelled"] for _ in range(2)] == [True, True]
    client.ask("answer", {"id": id, "question": next_question(second), "answer": "ship"})
    assert [failure["index"] for failure in client.result(id)["details"]["failures"]] == [1]
    assert len(client.journal(id, "cancel_requested")) == 1


def test_records_add_up_across_runs(client):
    client.run("keep_score", "Scorer")
    assert client.run("keep_score", "Scorer")["output"] == {"successes": 2, "failures": 0, "seconds": 4}
