import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from folkmoot_services.cli import main
from tests.gateway.dialogues import calls, held, inside, runs_about
from tests.support.gateway import secret_of, start_gateway
from tests.support.model_server import Reply

ERAS = pytest.mark.parametrize("mode", ["auto", "legacy"])


@asynccontextmanager
async def client_as(url, name, **options):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret_of(name)}"}, timeout=60)
    async with http, Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client:
        yield client


def over_stdio(stack, **options):
    env = {name: value for name, value in stack.env.items() if name != "FOLKMOOT_REDIS_URL"}
    entry = json.loads(CliRunner().invoke(main, ["mcp", "--json"]).stdout)["mcpServers"]["folkmoot"]
    return Client(StdioServerParameters(**entry | {"env": env}), **options)


def person(*contents):
    """Fills in one form with each, or declines at None."""
    left = list(contents)

    async def fill_in(context, form):
        fill_in.seen.append(form.message)
        content = left.pop(0)
        return types.ElicitResult(action="accept" if content else "decline", content=content)

    fill_in.seen = []
    return fill_in


async def asking_tool(client):
    return next(tool.name for tool in (await client.list_tools()).tools if tool.title == "help desk")


async def cancel_a_call(client, model, stack, word):
    with held(model), inside(stack) as outsider:
        seen = len(model.requests)
        call = asyncio.create_task(client.call_tool("desk", {"input": word}))
        await asyncio.to_thread(model.wait_for, seen + 1)
        call.cancel()
        await asyncio.wait([call])
        (run,) = runs_about(outsider, word)
        await asyncio.to_thread(outsider.status, run["id"], "cancelled")


@ERAS
async def test_named_teams_are_tools_that_report_progress(gateway, model, mode):
    progress = []

    async def note(done, total, message):
        progress.append((done, message))

    model.respond = lambda _: "Tea, of course."
    async with Client(f"{gateway}/mcp", mode=mode) as client:
        tools = {tool.title: tool for tool in (await client.list_tools()).tools}
        assert "debate" not in tools and tools["help desk"].description == "Asks."
        assert " " not in tools["help desk"].name
        arguments = {"input": "Tea?", "documents": {"menu": "Only oolong."}}
        result = await client.call_tool("desk", arguments, progress_callback=note)
    assert (result.is_error, result.content[0].text) == (False, "Tea, of course.")
    assert result.structured_content["usage"]["calls"] == 1
    assert "Only oolong." in str(model.requests[0])
    assert [done for done, _ in progress] == [1, 2] and progress[1][1].endswith(": Tea, of course.")


async def test_failures_are_errors_that_say_why(gateway, model):
    model.respond = lambda _: Reply("No such model", status=400)
    async with Client(f"{gateway}/mcp") as client:
        for arguments, cause in [
            ({"input": "Hi"}, "No such model"),
            ({"inptu": "Hi"}, "did you mean 'input'"),
        ]:
            result = await client.call_tool("desk", arguments)
            assert result.is_error and cause in result.content[0].text
        with pytest.raises(MCPError, match="did you mean 'desk'"):
            await client.call_tool("dsk", {"input": "Hi"})


@ERAS
async def test_cancelling_a_call_cancels_its_run(gateway, model, stack, word, mode):
    async with Client(f"{gateway}/mcp", mode=mode) as client:
        await cancel_a_call(client, model, stack, word)


async def test_a_call_with_the_same_idempotency_key_is_the_same_run(gateway, model, word):
    async with Client(f"{gateway}/mcp") as client:
        for key in (word, word, f"{word}-2"):
            await client.call_tool("desk", {"input": "Hi"}, meta={"folkmoot/idempotency-key": key})
    assert len(model.requests) == 2


async def test_questions_and_approvals_are_put_to_the_hosts_user(gateway, model):
    user = person({"approve": True}, None, {"answer": "Blue"}, None)
    async with Client(f"{gateway}/mcp", elicitation_callback=user) as client:
        calls(model, "refund", {"order": "7"}, {"order": "8"})
        first, second = (await client.call_tool("refunds", {"input": "Go"})).content[0].text.split(" | ")
        assert first == "refunded 7" and "refunded" not in second and '"order": "8"' in user.seen[1]
        calls(model, "ask_user", {"question": "Which colour?"})
        tool = await asking_tool(client)
        assert "Blue" in (await client.call_tool(tool, {"input": "Go"})).content[0].text
        assert (await client.call_tool(tool, {"input": "Go"})).structured_content["status"] == "cancelled"


async def test_without_forms_a_question_comes_back_as_text_that_only_its_token_can_answer(guarded, model):
    calls(model, "ask_user", {"question": "Which colour?"})
    async with client_as(guarded, "alice", mode="legacy") as alice, client_as(guarded, "bob") as bob:
        asked = await alice.call_tool(tool := await asking_tool(alice), {"input": "Go"})
        assert asked.is_error and "Which colour?" in asked.content[0].text
        answer = {"input": "Blue", "answering": asked.structured_content["answering"]}
        assert (await bob.call_tool(tool, answer)).is_error
        assert (await alice.call_tool(tool, answer)).structured_content["status"] == "completed"


async def test_a_model_cannot_approve_through_a_tools_arguments(gateway, model, stack):
    calls(model, "refund", {"order": "7"})
    with inside(stack) as outsider:
        question = outsider.event(run := outsider.submit("refunds"), "question")
        async with Client(f"{gateway}/mcp") as client:
            result = await client.call_tool(
                "refunds", {"input": "yes", "answering": f"{run}/{question['id']}"}
            )
        assert result.is_error and "only a person" in result.content[0].text
        assert outsider.ask("get", {"id": run})["questions"]
        outsider.ask("cancel", {"id": run})


async def test_it_takes_a_token_with_the_role(guarded, http_as):
    assert (
        http_as(None).post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).status_code
        == 401
    )
    async with client_as(guarded, "boss") as boss:
        assert "needs the role submit" in (await boss.call_tool("desk", {"input": "Hi"})).content[0].text


@ERAS
async def test_the_command_serves_standard_input(stack, model, word, mode):
    calls(model, "refund", {"order": "7"})
    async with over_stdio(stack, mode=mode, elicitation_callback=person({"approve": True})) as client:
        assert (await client.call_tool("refunds", {"input": "Go"})).content[0].text == "refunded 7"
        await cancel_a_call(client, model, stack, word)


def test_an_older_client_that_just_leaves_cancels_its_run(http, model, stack, word):
    params = {"name": "desk", "arguments": {"input": word}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    with held(model), inside(stack) as outsider:
        with http.stream(
            "POST", "/mcp", json=call, headers={"Accept": "application/json, text/event-stream"}
        ):
            model.wait_for(1)
        (run,) = runs_about(outsider, word)
        assert outsider.status(run["id"], "cancelled")


async def test_a_cursor_that_was_never_given_is_refused(gateway):
    async with Client(f"{gateway}/mcp") as client:
        with pytest.raises(MCPError, match="cursor") as refusal:
            await client.list_tools(cursor="2")
    assert refusal.value.code == types.INVALID_PARAMS


async def test_a_form_that_comes_back_unfilled_is_shown_again(gateway, model):
    user = person({"reason": "None"}, {"approve": True}, {"other": 1}, {"answer": " "}, {"answer": "Blue"})
    async with Client(f"{gateway}/mcp", elicitation_callback=user) as client:
        calls(model, "refund", {"order": "7"})
        assert (await client.call_tool("refunds", {"input": "Go"})).content[0].text == "refunded 7"
        calls(model, "ask_user", {"question": "Which colour?"})
        assert "Blue" in (await client.call_tool(await asking_tool(client), {"input": "Go"})).content[0].text


def test_an_older_clients_notification_cancels_any_call_at_any_gateway(http_as, model, stack, word):
    """This one keeps its stream open, and its call has a key."""
    headers = {"Accept": "application/json, text/event-stream", "Mcp-Session-Id": word}
    params = {"name": "desk", "arguments": {"input": word}, "_meta": {"folkmoot/idempotency-key": word}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    other = start_gateway(stack, FOLKMOOT_HTTP_TOKEN=secret_of("operator"))
    caller = http_as("operator")
    with held(model), inside(stack) as outsider, caller.stream("POST", "/mcp", json=call, headers=headers):
        model.wait_for(1)
        assert caller.post(f"{other.url}/mcp", json=cancel, headers=headers).status_code == 202
        (run,) = runs_about(outsider, word)
        assert outsider.status(run["id"], "cancelled")
    other.stop()
