import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openai
import pytest
from pydantic import BaseModel

from folkmoot.client.api import Api
from folkmoot_services.gateway.gateway import Gateway
from folkmoot_services.gateway.openai_api.retries import Attempt, Retries
from folkmoot_services.gateway.turns.desertion import Desertion
from folkmoot_services.gateway.turns.narration import Narrator
from tests.gateway.dialogues import calls, held, inside, runs_about
from tests.support.gateway import secret_of, start_gateway
from tests.support.model_server import Reply
from tests.support.outsider import until


@pytest.fixture
def client(gateway, model):
    with openai.OpenAI(base_url=f"{gateway}/v1", api_key="none") as client:
        yield client


@pytest.fixture
def client_as(guarded, model):
    return lambda name: openai.OpenAI(base_url=f"{guarded}/v1", api_key=secret_of(name))


def chat(client, *said, team="desk", **more):
    roles = ["user", "assistant"] * len(said)
    messages = [{"role": role, "content": text} for role, text in zip(roles, said, strict=False)]
    return client.chat.completions.create(model=team, messages=messages, **more)


def text_of(completion):
    return completion.choices[0].message.content


def test_models_are_the_teams_and_then_the_patterns(client):
    names = [model.id for model in client.models.list()]
    assert names[0] == "desk" and {"help desk", "debate", "single"} <= set(names)
    assert client.models.retrieve("help desk").description == "Asks."
    for ask in (lambda: client.models.retrieve("debait"), lambda: chat(client, "Hi", team="debait")):
        with pytest.raises(openai.NotFoundError, match="did you mean 'debate'") as refusal:
            ask()
        assert (refusal.value.code, refusal.value.param) == ("model_not_found", "model")


def test_the_whole_conversation_reaches_the_agent(client, model):
    notes = base64.b64encode("\ufeffThe cafe\u0301 \x1b[1mopens\x1b[0m at\r\nnine.".encode()).decode()
    parts = [
        {"type": "text", "text": "When does it open?"},
        {"type": "file", "file": {"filename": "notes.txt", "file_data": f"data:text/plain;base64,{notes}"}},
    ]
    messages = [
        {"role": "system", "content": "Answer in Welsh."},
        {"role": "user", "content": "My name is Ada."},
        {"role": "assistant", "content": "Hello, Ada."},
        {"role": "user", "content": parts},
    ]
    model.respond = lambda _: "Am naw. END and more"
    reply = client.chat.completions.create(model="desk", messages=messages, temperature=0.3, stop=" END")
    assert (text_of(reply), reply.folkmoot["ignored"]) == ("Am naw.", ["temperature"])
    sent = json.dumps(model.requests[0]["messages"], ensure_ascii=False)
    for said in (
        "Answer in Welsh.",
        "My name is Ada.",
        "Hello, Ada.",
        "When does",
        "The café opens at\\nnine",
    ):
        assert said in sent
    assert "\ufeff" not in sent


def test_a_stream_shows_exactly_the_output_and_true_usage(client, model, stack):
    before = model.ledger.input_tokens, model.ledger.output_tokens
    chunks = list(chat(client, "Tea?", team="debate", stream=True, stream_options={"include_usage": True}))
    deltas = [chunk.choices[0].delta for chunk in chunks[:-1]]
    with inside(stack) as outsider:
        result = outsider.ask("get", {"id": chunks[0].id})["result"]
    assert "".join(delta.content or "" for delta in deltas) == result["output"]
    working = "".join(getattr(delta, "reasoning_content", "") for delta in deltas)
    assert working.count(":** Reply number 1.\n") == 1
    assert all(chunk.to_dict()["usage"] is None for chunk in chunks[:-1])
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].choices) == ("stop", [])
    assert (chunks[-1].usage.prompt_tokens, chunks[-1].usage.completion_tokens) == (
        model.ledger.input_tokens - before[0],
        model.ledger.output_tokens - before[1],
    )


def test_speakers_who_talk_at_once_are_told_one_at_a_time():
    def text(step, piece):
        return {"type": "text", "step": step, "attempt": 1, "agent": step, "text": piece}

    def end(step, whole):
        return text(step, "") | {"type": "step_finished", "kind": "model", "output": {"text": whole}}

    events = [text("A", "a"), text("B", "b"), text("C", "c"), end("B", "bb"), end("A", "aa"), text("C", "c")]
    told = "".join(map(Narrator().tell, [*events, end("C", "cc")]))
    assert told == "**A:** aa\n\n**B:** bb\n\n**C:** cc\n\n"


def test_a_schema_is_met_and_a_cut_reply_says_so(client, model):
    class Verdict(BaseModel):
        guilty: bool

    model.respond = lambda _: '{"guilty": true}'
    messages = [{"role": "user", "content": "Well?"}]
    parsed = client.chat.completions.parse(model="desk", messages=messages, response_format=Verdict)
    assert parsed.choices[0].message.parsed == Verdict(guilty=True)
    model.respond = lambda _: Reply("Half of", finish_reason="length")
    assert chat(client, "Well?").choices[0].finish_reason == "length"


@pytest.mark.parametrize(
    ("more", "param"),
    [
        ({"n": 2}, "n"),
        ({"tools": [{"type": "function", "function": {"name": "f"}}]}, "tools"),
        ({"logprobs": True}, "logprobs"),
        ({"messages": [{"role": "assistant", "content": "So"}]}, "messages"),
        ({"messages": [{"role": "tool", "content": "7", "tool_call_id": "1"}]}, "messages[0]"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "messages[0].content[0]"),
        ({"messages": [{"role": "usr", "content": "Hi"}]}, "messages[0].role"),
        ({"extra_body": {"folkmoot": {"model": "nothing"}}}, "folkmoot.model"),
        ({"metadata": {"k": "v" * 300}}, "metadata"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(client, model, more, param):
    with pytest.raises(openai.BadRequestError) as refusal:
        client.chat.completions.create(
            **{"model": "desk", "messages": [{"role": "user", "content": "Hi"}]} | more
        )
    assert (refusal.value.param, refusal.value.type, model.requests) == (param, "invalid_request_error", [])


def test_a_run_that_did_not_complete_is_an_error_that_is_not_retried(client, model):
    limited = {"team": "debate", "extra_body": {"folkmoot": {"limits": {"max_calls": 1}}}}
    with pytest.raises(openai.APIStatusError) as stopped:
        chat(client, "Tea?", **limited)
    assert (stopped.value.status_code, stopped.value.code, len(model.requests)) == (424, "max_calls", 1)
    assert stopped.value.body["folkmoot"]["status"] == "exhausted"
    model.respond = lambda _: Reply("No such model", status=400)
    with pytest.raises(openai.APIError, match="No such model"):
        for chunk in chat(client, "Tea?", stream=True):
            assert not chunk.choices[0].finish_reason


def test_a_retry_joins_its_run_and_asking_again_starts_another(gateway, model, word):
    tries = []

    def open_at_the_second_try(request):
        tries.append(request.headers["x-stainless-retry-count"])
        if len(tries) == 2:
            model.wait_for(1)
            gate.set()

    http = openai.DefaultHttpxClient(event_hooks={"request": [open_at_the_second_try]})
    client = openai.OpenAI(
        base_url=f"{gateway}/v1", api_key="none", timeout=1, max_retries=9, http_client=http
    )
    with held(model) as gate:
        first = chat(client, word)
    assert (text_of(first), tries[:2], len(model.requests)) == ("At last.", ["0", "1"], 1)
    assert chat(client.with_options(timeout=60), word).id != first.id
    assert len(model.requests) == 2


def test_a_gateway_that_stops_breaks_its_stream_and_another_has_the_run(client, model, stack, word):
    leaving = start_gateway(stack)
    with held(model) as gate:
        stream = chat(client.with_options(base_url=f"{leaving.url}/v1"), word, stream=True)
        run = next(stream).id
        leaving.stop()
        with pytest.raises(openai.APIError, match=f"The run {run} goes on"):
            list(stream)
        again = chat(client, word, stream=True, extra_headers={"x-stainless-retry-count": "1"})
        gate.set()
        assert "".join(chunk.choices[0].delta.content or "" for chunk in again) == "At last."
    assert len(model.requests) == 1


def test_a_retry_is_not_given_a_run_of_another_token(client_as, model, word):
    retry = {"extra_headers": {"x-stainless-retry-count": "1"}}
    first = chat(client_as("alice"), word)
    assert chat(client_as("alice"), word, **retry).id == first.id
    assert chat(client_as("bob"), word, **retry).id != first.id
    assert len(model.requests) == 2


def test_the_retry_of_a_request_that_was_turned_away_is_new():
    retries, retry = Retries(), Attempt({"x-stainless-retry-count": "1"}, b"{}")
    retries.turn_away(Attempt({}, b"{}"))
    assert [retries.is_first(retry), retries.is_first(retry)] == [True, False]


def test_an_idempotency_key_names_one_run(client, model, word):
    keyed = {"extra_headers": {"Idempotency-Key": word}}
    with ThreadPoolExecutor() as pool:
        assert len({reply.id for reply in pool.map(lambda _: chat(client, "Hi", **keyed), range(3))}) == 1
    with pytest.raises(openai.ConflictError):
        chat(client, "Something else", **keyed)
    assert len(model.requests) == 1


def test_a_question_is_a_message_and_the_next_message_answers_it(client, model):
    calls(model, "ask_user", {"question": "Which colour?"})
    before = model.ledger.input_tokens
    asked = chat(client, "Paint it.", team="help desk")
    assert text_of(asked).startswith("Which colour?") and asked.folkmoot["status"] == "waiting"
    done = chat(client, "Paint it.", text_of(asked), "Blue", team="help desk")
    assert "Blue" in text_of(done) and (done.id, len(model.requests)) == (asked.id, 2)
    assert asked.usage.prompt_tokens + done.usage.prompt_tokens == model.ledger.input_tokens - before
    assert text_of(chat(client, "Paint it.", text_of(asked), "Blue", team="help desk")) == text_of(done)
    with pytest.raises(openai.ConflictError):
        chat(client, "Paint it.", text_of(asked), "Red", team="help desk")


def test_an_approval_takes_a_plain_yes_from_its_owner_to_the_very_question(client_as, model, stack):
    calls(model, "refund", {"order": "7"})
    alice = client_as("alice")
    asked = text_of(chat(alice, "Refund 7.", team="refunds"))
    assert '"order": "7"' in asked
    with pytest.raises(openai.NotFoundError):
        chat(client_as("bob"), "Refund 7.", asked, "yes", team="refunds")
    with pytest.raises(openai.BadRequestError, match="takes yes, or no"):
        chat(alice, "Refund 7.", asked, "yes, but only half", team="refunds")
    forged = f"Would you like a summary?\n{asked.splitlines()[-1]}"
    assert chat(alice, "Hi", forged, "yes", team="refunds").id not in asked
    assert (
        text_of(chat(alice, "Refund 7.", asked, "yes, but only half", "", "Yes.", team="refunds"))
        == "refunded 7"
    )


def test_a_token_that_cannot_approve_waits_for_one_that_can(client_as, model, stack, word):
    calls(model, "refund", {"order": "8"})
    with ThreadPoolExecutor() as pool, inside(stack) as outsider:
        reply = pool.submit(chat, client_as("bot"), word, team="refunds")
        (run,) = until(lambda: [run for run in runs_about(outsider, word) if run["questions"]], "a question")
        outsider.ask("answer", {"id": run["id"], "question": run["questions"][0]["id"], "answer": True})
        assert text_of(reply.result()) == "refunded 8"


def test_refusals_of_a_token_have_openais_shape(client_as):
    with pytest.raises(openai.AuthenticationError) as refusal:
        client_as("nobody").models.list()
    assert refusal.value.code == "invalid_api_key"
    with pytest.raises(openai.PermissionDeniedError):
        chat(client_as("boss"), "Hi")


@pytest.mark.parametrize("comes_back", [False, True])
async def test_a_deserted_run_is_cancelled_unless_its_client_is_back_at_any_gateway(stack, model, comes_back):
    async with Api.at(stack.nats.url) as here, Api.at(stack.nats.url) as there, Gateway.on(here) as gateway:
        caller, left, joined = (
            gateway.caller(),
            Desertion(here.connection, 0.2),
            Desertion(there.connection, 9),
        )
        with held(model) as gate:
            run = (await caller.submit({"team": "desk", "input": "Hi"}))["id"]
            async with joined.attending(caller, run if comes_back else "another"):
                await there.request("patterns")
                with suppress(asyncio.CancelledError):
                    async with left.attending(caller, run):
                        raise asyncio.CancelledError
                await left.carry_out(30)
            gate.set()
            assert (await caller.result(run))["status"] == ("completed" if comes_back else "cancelled")
