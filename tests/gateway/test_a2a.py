import asyncio
import json
from contextlib import AsyncExitStack

import httpx2
import pytest
from a2a.client import A2ACardResolver, A2AClientError, ClientConfig, ClientFactory
from a2a.helpers import get_artifact_text, get_message_text, new_data_part, new_message
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Part,
    Role,
    SendMessageRequest,
    SubscribeToTaskRequest,
    TaskState,
)
from a2a.utils import errors

from folkmoot.client.api import Api
from folkmoot_services.gateway.a2a_api import listing
from folkmoot_services.gateway.gateway import Gateway
from tests.gateway.dialogues import calls, held, inside, runs_about
from tests.support.gateway import http_client, secret_of, start_gateway
from tests.support.model_server import Reply
from tests.support.stack import Stack

ACCOUNT = 1234567890123456789


@pytest.fixture
async def connect(model):
    async def make(url, token=None, *, version="1.0", streaming=False, **config):
        headers = {"Authorization": f"Bearer {secret_of(token)}"} if token else {}
        http = await clients.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=60))
        card = await A2ACardResolver(http, url).get_agent_card()
        del card.supported_interfaces[int(version == "1.0")]
        return ClientFactory(ClientConfig(httpx_client=http, streaming=streaming, **config)).create(card)

    async with AsyncExitStack() as clients:
        yield make


def saying(*said, to=None, context=None, **metadata):
    parts = [Part(text=part) if isinstance(part, str) else part for part in said]
    message = new_message(parts, context, to and to.id, Role.ROLE_USER)
    message.metadata.update(metadata)
    return SendMessageRequest(message=message)


async def send(client, request):
    (reply,) = [reply async for reply in client.send_message(request)]
    return reply.task


def state_of(task):
    return TaskState.Name(task.status.state).removeprefix("TASK_STATE_").lower()


def output_of(task):
    assert state_of(task) == "completed", task
    return get_artifact_text(task.artifacts[0])


def test_a_card_names_teams_only_to_those_who_have_a_token(http_as, guarded):
    card = http_as("alice").get("/.well-known/agent-card.json").json()
    assert {"desk", "debate"} <= {skill["id"] for skill in card["skills"]}
    public = http_as(None).get("/.well-known/agent-card.json").json()
    assert "desk" not in json.dumps(public) and public["securityRequirements"]
    assert public["supportedInterfaces"][0]["url"] == f"{guarded}/a2a"
    assert http_as("alice").get("/a2a/nothing/.well-known/agent-card.json").status_code == 404


@pytest.mark.parametrize("version", ["1.0", "0.3"])
async def test_a_message_is_one_run_that_any_replica_can_show(connect, gateway, guarded, model, version):
    model.respond = lambda _: "Oolong."
    client = await connect(gateway, version=version)
    request = saying("Which tea?", Part(raw=b"We have oolong.", filename="menu.txt"))
    task = await send(client, request)
    assert (output_of(task), task.metadata["usage"]["calls"]) == ("Oolong.", 1)
    assert "We have oolong." in str(model.requests[0])
    assert (await send(client, request), len(model.requests)) == (task, 1)
    other = await connect(guarded, "operator", version=version)
    read = await other.get_task(GetTaskRequest(id=task.id))
    assert get_message_text(read.history.pop()) == "Which tea?"
    assert read == task


async def test_a_context_is_a_conversation(connect, gateway, model):
    client = await connect(f"{gateway}/a2a/desk")
    first = await send(client, saying(new_data_part({"order": 1002})))
    request = saying("And then?", context=first.context_id)
    second = await send(client, request)
    said = [message["content"] for message in model.requests[1]["messages"][-3:]]
    assert said == ['{"order":1002}', output_of(first), "And then?"]
    assert ((await send(client, request)).id, len(model.requests)) == (second.id, 2)
    page = await client.list_tasks(ListTasksRequest(context_id=first.context_id, page_size=1))
    rest = await client.list_tasks(
        ListTasksRequest(context_id=first.context_id, page_token=page.next_page_token)
    )
    assert [task.id for task in (*page.tasks, *rest.tasks)] == [second.id, first.id]


@pytest.mark.parametrize("version", ["1.0", "0.3"])
async def test_a_stream_tells_the_work_and_then_the_output(connect, gateway, version):
    client = await connect(gateway, streaming=True, version=version)
    first, *work, artifact, last = [one async for one in client.send_message(saying("Tea?", team="debate"))]
    assert state_of(first.task) == "working" and state_of(last.status_update) == "completed"
    assert "Reply number 1." in "".join(get_message_text(one.status_update.status.message) for one in work)
    task = await client.get_task(GetTaskRequest(id=first.task.id))
    assert [artifact.artifact_update.artifact] == list(task.artifacts)


async def test_a_task_can_be_followed_later_and_cancelled(connect, gateway, model):
    eager, follower = await connect(gateway, polling=True), await connect(gateway, streaming=True)
    with held(model):
        task = await send(eager, saying("Take your time."))
        updates = follower.subscribe(SubscribeToTaskRequest(id=task.id))
        assert state_of((await anext(updates)).task) == "working"
        assert state_of(await eager.cancel_task(CancelTaskRequest(id=task.id))) == "canceled"
        assert state_of([update async for update in updates][-1].status_update) == "canceled"
    done = await send(await connect(gateway), saying("Quick."))
    with pytest.raises(errors.TaskNotCancelableError):
        await eager.cancel_task(CancelTaskRequest(id=done.id))
    with pytest.raises(errors.UnsupportedOperationError, match="has ended"):
        await send(eager, saying("More.", to=done))


async def test_failure_and_bad_input_say_why(connect, gateway, model):
    client = await connect(gateway)
    model.respond = lambda _: Reply("No such model", status=400)
    task = await send(client, saying("Hi"))
    assert state_of(task) == "failed" and "No such model" in get_message_text(task.status.message)
    with pytest.raises(errors.InvalidParamsError, match="did you mean 'debate'"):
        await send(client, saying("Hi", team="debait"))
    for part in (Part(url=f"{gateway}/healthz"), Part(raw=b"\x89PNG\0")):
        with pytest.raises(errors.ContentTypeNotSupportedError):
            await send(client, saying("Look.", part))


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def test_a_card_may_be_cached_by_its_own_reader(http):
    card = http.get("/.well-known/agent-card.json")
    assert card.headers["cache-control"] == "private, max-age=60"
    assert http.get(card.url, headers={"If-None-Match": card.headers["etag"]}).status_code == 304
    other = http.get("/a2a/desk/.well-known/agent-card.json", headers={"If-None-Match": card.headers["etag"]})
    assert other.json()["name"] == "desk"


def test_a_refusal_of_a_token_has_the_status_that_says_so(http_as, word):
    older = {"kind": "message", "messageId": word, "role": "user", "parts": [{"kind": "text", "text": "Hi"}]}
    for method in ("message/send", "message/stream"):
        assert http_as("boss").post("/a2a", json=rpc(method, message=older)).status_code == 403
    message = {"messageId": word, "role": "ROLE_USER", "parts": [{"text": "Hi"}]}
    for method in ("SendMessage", "SendStreamingMessage"):
        reply = http_as("boss").post("/a2a?A2A-Version=1.0", json=rpc(method, message=message))
        assert reply.status_code == 403 and "role submit" in reply.json()["error"]["message"]


async def test_a_listing_goes_by_the_latest_status_and_counts_all_that_match(connect, gateway, model, word):
    calls(model, "ask_user", {"question": "Which colour?"})
    client = await connect(f"{gateway}/a2a/help desk")
    first, second, third = [await send(client, saying(said, context=word)) for said in "abc"]
    first = await send(client, saying("Blue", to=first))

    async def listed(**query):
        page = await client.list_tasks(ListTasksRequest(context_id=word, **query))
        return [task.id for task in page.tasks], page.total_size, page.next_page_token

    ids, total, token = await listed(page_size=2)
    assert (ids, total) == ([first.id, third.id], 3)
    assert await listed(page_size=2, page_token=token) == ([second.id], 3, "")
    assert await listed(page_size=1, status=TaskState.TASK_STATE_COMPLETED) == ([first.id], 1, "")
    assert await listed(status_timestamp_after=third.status.timestamp) == ([first.id, third.id], 2, "")
    for task in (second, third):
        await client.cancel_task(CancelTaskRequest(id=task.id))


async def test_a_listing_goes_on_from_one_batch_to_the_next(connect, gateway, stack, word, monkeypatch):
    monkeypatch.setattr(listing, "BATCH", 3)
    client = await connect(gateway)
    ids = [(await send(client, saying(said, context=word))).id for said in "abcdefg"]
    query, listed = ListTasksRequest(context_id=word, page_size=2), []
    async with Api.at(stack.nats.url) as api, Gateway.on(api) as own:
        for _ in range(5):
            page = await listing.list_tasks(own.caller(), query)
            listed += (task.id for task in page.tasks)
            query.page_token = page.next_page_token
    assert (listed, page.next_page_token) == (ids[::-1], "")


async def test_a_referenced_task_is_part_of_the_conversation(connect, gateway, model):
    client = await connect(f"{gateway}/a2a/desk")
    first, request = await send(client, saying("Draft it.")), saying("Shorter.")
    request.message.reference_task_ids.append(first.id)
    await send(client, request)
    said = [message["content"] for message in model.requests[1]["messages"][-3:]]
    assert said == ["Draft it.", output_of(first), "Shorter."]


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_a_long_number_keeps_its_digits_on_the_way_in(http, model, word, version):
    method, role = ("SendMessage", "ROLE_USER") if version == "1.0" else ("message/send", "user")
    message = {"messageId": word, "role": role, "parts": [{"kind": "data", "data": {"account": ACCOUNT}}]}
    http.post("/a2a", json=rpc(method, message=message), headers={"A2A-Version": version})
    assert model.requests[0]["messages"][-1]["content"] == f'{{"account":{ACCOUNT}}}'


@pytest.mark.parametrize("value", [{"account": ACCOUNT}, json.loads('{"a":' * 55 + "1" + "}" * 55)])
async def test_an_output_that_protobuf_would_spoil_is_json_text(connect, gateway, model, stack, value):
    model.respond = lambda _: json.dumps(value)
    with inside(stack) as outsider:
        id = outsider.run({"pattern": "single", "output_schema": {"type": "object"}})["id"]
    (part,) = (await (await connect(gateway)).get_task(GetTaskRequest(id=id))).artifacts[0].parts
    assert (part.media_type, json.loads(part.text or "null")) == ("application/json", value)


async def test_a_subscription_tells_nothing_from_before_it(connect, gateway, model):
    calls(model, "ask_user", {"question": "Which colour?"})
    task = await send(await connect(f"{gateway}/a2a/help desk"), saying("Paint it."))
    follower = await connect(gateway, streaming=True)
    first, *rest = [update async for update in follower.subscribe(SubscribeToTaskRequest(id=task.id))]
    assert [state_of(first.task), *(state_of(one.status_update) for one in rest)] == ["input_required"] * 2
    await follower.cancel_task(CancelTaskRequest(id=task.id))


def test_the_last_event_of_an_older_stream_is_final_at_a_question_too(http, model, word):
    calls(model, "ask_user", {"question": "Which colour?"})
    message = {"messageId": word, "role": "user", "parts": [{"kind": "text", "text": "Paint it."}]}
    lines = http.post("/a2a/help desk", json=rpc("message/stream", message=message)).text.splitlines()
    *earlier, last = [json.loads(line[5:])["result"] for line in lines if line.startswith("data:")]
    assert (last["status"]["state"], last["final"]) == ("input-required", True)
    assert not any(event.get("final") for event in earlier)
    http.post("/a2a", json=rpc("tasks/cancel", id=last["taskId"]))


def test_texts_keep_their_places_and_come_back_only_when_asked_for(http, model, word):
    parts = [{"text": "one é"}, {"data": {"n": 2}}, {"text": "three"}]
    message = {"messageId": word, "role": "ROLE_USER", "parts": parts}
    plain, asking = (
        http.post(
            "/a2a",
            json=rpc("SendMessage", message=message, configuration=wishes),
            headers={"A2A-Version": "1.0"},
        )
        for wishes in ({}, {"historyLength": 5})
    )
    assert "history" not in plain.json()["result"]["task"]
    assert asking.json()["result"]["task"]["history"][0]["parts"] == [{"text": 'one é\n{"n":2}\nthree'}]


def test_a_bad_request_is_refused_in_the_protocols_terms_and_is_not_logged(stack):
    service = start_gateway(stack)
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Hi"}]}
    refused = [
        (rpc("GetTask", id="x") | {"id": "\ud83d"}, -32700),
        (rpc("SendMessage", message=message | {"parts": [{"text": "\ud83d"}]}), -32700),
        (rpc("GetTask", id="x") | {"canary": 1}, -32600),
        (rpc("GetTask", id="canary"), -32001),
        (rpc("GetTask", id="x", historyLength="canary"), -32602),
        (rpc("GetTask", id="x", historyLength=-1), -32602),
        (rpc("SendMessage", message=message, configuration={"historyLength": -1}), -32602),
        (rpc("ListTasks", historyLength=-1), -32602),
        (rpc("ListTasks", pageSize=0), -32602),
        (rpc("ListTasks", pageToken="canary"), -32602),
        (rpc("GetExtendedAgentCard"), -32004),
        (rpc("SendMessage", message=message | {"referenceTaskIds": ["canary"]}), -32001),
        (rpc("SendMessage", message=message | {"parts": ["canary", {"text": 1}]}), -32602),
        (rpc("SendMessage", message=message | {"metadata": {"team": "canary"}}), -32602),
        (rpc("message/send", message="canary"), -32602),
        (rpc("tasks/get", id="canary"), -32001),
    ]
    with http_client(service.url) as http:
        for call, code in refused:
            headers = {"A2A-Version": "0.3" if "/" in call["method"] else "1.0"}
            assert (
                http.post("/a2a", content=json.dumps(call), headers=headers).json()["error"]["code"] == code
            ), call
    service.stop()
    assert [line for line in service.lines if "canary" in line or "Traceback" in line] == []


async def test_a_question_is_input_required(connect, gateway, model):
    calls(model, "ask_user", {"question": "Which colour?"})
    client = await connect(f"{gateway}/a2a/help desk", streaming=True)
    first, *_, last = [update async for update in client.send_message(saying("Paint it."))]
    assert state_of(last.status_update) == "input_required"
    assert get_message_text(last.status_update.status.message) == "Which colour?"
    *_, artifact, last = [update async for update in client.send_message(saying("Blue", to=first.task))]
    assert "Blue" in get_artifact_text(artifact.artifact_update.artifact)


async def test_a_yes_approves_only_the_call_that_was_shown(connect, gateway, model, stack):
    calls(model, "refund", *({"order": str(order)} for order in range(4)))
    client = await connect(f"{gateway}/a2a/refunds")
    task = await send(client, saying("Refund them."))
    yes = saying("yes", to=task)
    for _ in range(2):  # the same message again is no second yes
        task = await send(client, yes)
        assert (state_of(task), task.status.message.metadata["arguments"]["order"]) == ("input_required", "1")
    task = await send(client, saying("No, too late", to=task))
    with inside(stack) as outsider:
        outsider.ask(
            "answer", {"id": task.id, "question": task.status.message.metadata["question"], "answer": False}
        )
        last = await asyncio.to_thread(outsider.event, task.id, "question", arguments={"order": "3"})
    with pytest.raises(errors.InvalidParamsError, match="say which you mean"):
        await send(client, saying("yes", to=task))
    results = output_of(await send(client, saying(new_data_part(True), to=task, question=last["id"]))).split(
        " | "
    )
    assert results[::3] == ["refunded 0", "refunded 3"] and "too late" in results[1]


async def test_tokens_are_kept_apart_and_only_an_approver_approves(connect, guarded, model, stack, word):
    calls(model, "refund", {"order": "7"})
    url = f"{guarded}/a2a/refunds"
    bot, boss, bob = [await connect(url, name, polling=name == "bot") for name in ("bot", "boss", "bob")]
    with inside(stack) as outsider:
        task = await send(bot, saying("Refund 7.", context=word))
        await asyncio.to_thread(outsider.status, f"gw:shop:{task.id}", "waiting")
    assert state_of(await bot.get_task(GetTaskRequest(id=task.id))) == "working"
    with pytest.raises(A2AClientError, match="403"):
        await send(bot, saying("yes", to=task))
    referring = saying("Go on.")
    referring.message.reference_task_ids.append(task.id)
    for ask in (
        send(bob, referring),
        bob.get_task(GetTaskRequest(id=task.id)),
        bob.cancel_task(CancelTaskRequest(id=task.id)),
        send(bob, saying("yes", to=task)),
    ):
        with pytest.raises(errors.TaskNotFoundError):
            await ask
    assert not (await bob.list_tasks(ListTasksRequest(context_id=word))).tasks
    with pytest.raises(A2AClientError, match="401"):
        await (await connect(url)).get_task(GetTaskRequest(id=task.id))
    assert output_of(await send(boss, saying("yes", to=task))) == "refunded 7"


def test_a_team_of_one_stack_is_a_member_in_another_and_its_approvals_stay_approvals(
    guarded, model, tmp_path
):
    shop = {"url": f"{guarded}/a2a/refunds", "headers": {"Authorization": "Bearer ${SHOP_TOKEN}"}}
    (tmp_path / "folkmoot.yaml").write_text(json.dumps({"a2a_agents": {"shop": shop}}))
    calls(model, "refund", {"order": "7"}, {"order": "8"})
    with Stack(tmp_path, model.url, SHOP_TOKEN=secret_of("alice")) as other, inside(other) as client:
        other.start("orchestrator agent-worker")
        id = client.submit({"pattern": "single", "agents": [{"name": "Shop", "function": "shop"}]})
        for order, edit in (("7", {"arguments": {"order": "6"}}), ("8", {})):
            asked = client.event(
                id, "question", kind="approval", tool="shop.refund", arguments={"order": order}
            )
            client.ask("answer", {"id": id, "question": asked["id"], "answer": True, **edit})
        edited, approved = client.result(id)["output"].split(" | ")
    assert approved == "refunded 8" and "refunded" not in edited and '{"order":"6"}' in edited


def test_no_run_begins_for_a_token_that_has_no_room_to_follow_it(http_as, model, stack, word):
    http, message = http_as("narrow"), {"messageId": word, "role": "ROLE_USER", "parts": [{"text": word}]}
    with held(model), http.stream("POST", "/v1/runs?stream=true", json={"team": "desk", "input": "Hi"}):
        model.wait_for(1)  # or its request could come during the next test
        for method in ("SendMessage", "SendStreamingMessage"):
            assert http.post("/a2a?A2A-Version=1.0", json=rpc(method, message=message)).status_code == 429
        call = rpc("tools/call", name="desk", arguments={"input": word})
        reply = http.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"})
        assert "streams open at once" in reply.text
        with inside(stack) as outsider:
            assert runs_about(outsider, word) == []
