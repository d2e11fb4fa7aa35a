import json

import pytest
from a2a.client import A2AClientError
from a2a.types import Message, StreamResponse, Task, TaskState, TaskStatus

from folkmoot.config.operator import Config
from folkmoot.config.secrets import scrubber_for
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.validation import parse
from folkmoot_services.agent_worker.a2a_call import RemoteCall
from tests.support.outsider import task, until
from tests.tools.a2a_server import TOKEN, A2aServer


@pytest.fixture(scope="module")
def server():
    with A2aServer() as server:
        yield server


@pytest.fixture
def lawyer(server):
    server.agent.heard.clear()
    server.agent.cancelled.clear()
    server.agent.go_on.clear()
    yield server.agent
    server.agent.go_on.set()


@pytest.fixture(scope="module")
def stack(new_stack, server):
    def at(path, **more):
        return {"url": f"{server.url}/{path}", "headers": {"Authorization": "Bearer ${LEGAL_PASS}"}, **more}

    agents = {name: at(name) for name in ("live", "plain", "old", "moved", "absent")} | {
        "hasty": at("live"),
        "pinned": at("moved/.well-known/agent-card.json", endpoint=f"{server.url}/moved"),
        "hidden": at("page/f3a9c1e5b2d8"),
        "stranger": {"url": f"{server.url}/live"},
    }
    rules = {"hasty": {"timeout_s": 2}, "plain": {"allowance": {"tokens": 600}}}
    with new_stack({"a2a_agents": agents, "tools": rules}) as stack:
        stack.start("orchestrator")
        stack.start("agent-worker", LEGAL_PASS=TOKEN)
        yield stack


def alone(name, **more):
    return {"pattern": "single", "agents": [{"name": "Counsel", "function": name}], **more}


@pytest.mark.parametrize("name", ["live", "plain", "old", "pinned"])
def test_a_remote_agent_takes_a_turn(client, lawyer, name):
    result = client.run(alone(name), "the lease")
    assert (result["status"], result["output"]) == ("completed", "Advice on the lease"), result
    assert len(lawyer.heard) == 1


def test_it_may_reply_with_a_message_or_with_data(client, lawyer):
    assert client.run(alone("live"), "chat")["output"] == "Just a word."
    schema = {"type": "object", "properties": {"clause": {"type": "integer"}}, "required": ["clause"]}
    assert json.dumps(client.run(alone("live", output_schema=schema))["output"]) == '{"clause": 7}'


@pytest.mark.parametrize("name", ["live", "plain", "old"])
def test_its_question_goes_to_a_person_and_the_answer_to_its_task(client, lawyer, name):
    id = client.submit(alone(name), "ask")
    question = client.event(id, "question")
    assert (question["text"], question["agent"]) == ("Which country?", "Counsel")
    client.ask("answer", {"id": id, "question": question["id"], "answer": "Norway"})
    assert client.result(id)["output"] == "Advice on Norway"
    assert lawyer.heard[1:] == ["Norway"]


def test_its_failure_fails_the_turn_and_shows_no_key(client, lawyer):
    result = client.run(alone("live"), "fail")
    assert result["status"] == "failed"
    assert result["error"]["message"] == "Counsel: its task is failed: No access with [redacted]"
    assert TOKEN not in json.dumps(client.ask("export", {"id": result["id"]}))
    assert len(lawyer.heard) == 1


def test_a_long_error_is_not_cut_in_the_middle_of_a_key(client, lawyer):
    assert client.run(alone("live"), "ramble")["error"]["message"].endswith("xx[redacted]")


def test_a_blank_reply_is_no_answer(client, lawyer):
    assert client.run(alone("live"), "blank")["error"]["message"] == "Counsel: it gave no reply"


@pytest.mark.parametrize(
    "header", [{"Cookie": f"lang=en; session={TOKEN}"}, {"Authorization": f"Token {TOKEN}"}]
)
def test_a_key_that_is_written_into_a_header_is_redacted_without_its_name_or_scheme(header):
    config = parse(Config, {"a2a_agents": {"legal": {"url": "https://legal.example", "headers": header}}})
    assert scrubber_for(Settings(), config).text(f"Not {TOKEN}") == "Not [redacted]"


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("moved", "unreachable", "points to another server"),
        ("absent", "unreachable", "not run: HTTP 404"),
        ("hidden", "unreachable", "agent card from [redacted]/.well-known"),
        ("stranger", "remote_error", "refused the message: HTTP 401"),
    ],
)
def test_a_turn_that_never_began_says_why(client, lawyer, name, code, cause):
    error = client.run(alone(name))["error"]
    assert error["code"] == code and cause in error["message"], error
    assert lawyer.heard == []


def test_a_broken_stream_is_followed_up_and_not_sent_again(client, server, lawyer):
    server.cut_after = 1
    assert client.run(alone("live"), "the will")["output"] == "Advice on the will"
    server.cut_after = 0
    assert client.run(alone("live"), "the deed")["error"]["code"] == "unknown_outcome"
    assert len(lawyer.heard) == 2


def test_a_passing_fault_of_its_server_is_not_the_end_of_its_task(client, server, lawyer):
    server.cut_after, server.cut_with = 1, {"code": -32603, "message": "The store is away"}
    assert client.run(alone("live"), "the will")["output"] == "Advice on the will"
    assert len(lawyer.heard) == 1


async def test_a_question_is_not_asked_again_when_the_stream_of_its_answer_breaks():
    def at(state):
        return Task(id="t", status=TaskStatus(state=state))

    class Remote:
        async def send_message(self, request):
            yield StreamResponse(task=at(TaskState.TASK_STATE_INPUT_REQUIRED))
            raise A2AClientError

        async def get_task(self, request):
            return at(TaskState.TASK_STATE_COMPLETED)

    await (call := RemoteCall(Remote())).send(Message(task_id="t"))
    assert call.task.status.state == TaskState.TASK_STATE_COMPLETED


def test_a_timeout_and_a_cancel_reach_its_task(client, lawyer):
    assert client.run(alone("hasty"), "stall")["error"]["code"] == "unknown_outcome"
    assert len(lawyer.cancelled) == 1
    id = client.submit(alone("plain"), "stall")
    until(lambda: len(lawyer.heard) == 2, "the second turn")
    client.ask("cancel", {"id": id})
    until(lambda: len(lawyer.cancelled) == 2, "the remote task to be cancelled")


def test_under_a_limit_it_needs_an_allowance_which_counts_as_spent(client, lawyer):
    limits = {"max_tokens": 1000}
    assert client.ask("submit", task(alone("live", limits=limits)))["error"]["code"] == "no_allowance"
    twice = [{"name": name, "function": "plain"} for name in ("First", "Second")]
    result = client.run({"pattern": "pipeline", "agents": twice, "limits": limits})
    assert (result["status"], result["usage"]["unconfirmed"]["max_tokens"]) == ("exhausted", 600)
    assert len(lawyer.heard) == 1


def test_a_task_cannot_name_an_address(client, server):
    assert client.ask("submit", task(alone(f"{server.url}/live")))["error"]["code"] == "unknown_tool"
    assert server.url not in json.dumps(client.ask("agents", {}))


def test_a_turn_in_flight_at_a_crash_is_not_sent_again(client, stack, lawyer):
    id = client.submit(alone("live"), "stall")
    until(lambda: lawyer.heard, "the turn")
    stack.running("agent-worker").kill()
    stack.start("agent-worker", LEGAL_PASS=TOKEN)
    assert client.result(id)["error"]["code"] == "unknown_outcome"
    assert len(lawyer.heard) == 1


def test_an_address_must_be_http():
    with pytest.raises(InvalidInput, match=r"a2a_agents\.legal\.url: must start with http"):
        parse(Config, {"a2a_agents": {"legal": {"url": "legal:9000"}}})
