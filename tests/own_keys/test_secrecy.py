"""Every caller's key holds the word "Canary"."""

import json
import threading

import nats
import pytest

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.connection import settle
from folkmoot.bus.sealing import KeyRequest, seal
from folkmoot.models.key_tickets import handle_for, ticket_for
from tests.own_keys.scenes import HOUSE, KEY, keys_sent, on, start
from tests.support.model_server import Reply
from tests.support.outsider import Outsider, task, until


def handle_of(run):
    return handle_for(run, ticket_for(run, "house", KEY))


def fetch(user, handle, patience_s=1):
    request = KeyRequest("test", handle)
    try:
        return request.open(user.do(user.nats.request(subjects.key(handle), request.frame, patience_s)).data)
    except nats.errors.Error:
        return None


@pytest.fixture
def held(post, model, client):
    """A run at work, by its id for the stack."""
    gate = threading.Event()
    model.respond = lambda _: Reply(gate=gate)
    _, run = start(post)
    model.wait_for(1)
    yield run
    gate.set()
    client.result(run)


@pytest.mark.parametrize("name", ["mock", "openai/gpt-4o-mini"])
def test_a_key_is_found_nowhere_though_its_provider_quotes_it(
    stack, post, client, insider, model, collector, name
):
    messages = insider.tap(">")
    replies = [
        Reply(f"You spilt {KEY}.", reasoning=f"I saw {KEY}.", chunk_chars=5),
        Reply(raw=f"<html>{KEY}".encode()),
        Reply(f"Incorrect API key provided: {KEY}", status=401),
    ]
    model.respond = lambda _: replies.pop(0)
    body = task(on(name, "pipeline"))
    answered = post("runs?stream=true", body, f"{HOUSE}, openai={KEY}")
    result = client.result(run := f"gw:alice:{body['id']}")
    assert (result["stop_reason"], keys_sent(model)) == ("auth", [KEY] * 3)
    spans = collector.tree(result["trace_id"])
    until(lambda: any(run in line and "run ended" in line for line in stack.services[0].lines), "the log")
    files = [file for file in stack.folder.rglob("*") if file.is_file()]
    places = {
        "HTTP": answered.text,
        "result": repr(result),
        "journal": repr(client.ask("export", {"id": run})),
        "spans": repr(spans),
        "frames": repr([(message.subject, message.data, message.headers) for message in messages]),
        "files": b"".join(file.read_bytes() for file in files).decode("latin-1"),
    }
    assert [place for place, text in places.items() if "provided: [redacted]" not in text] == []
    assert any(message.subject.startswith("folkmoot.keys.") for message in messages)
    places["logs"] = "".join(line for service in stack.services for line in service.lines)
    assert [place for place, text in places.items() if "sk-Canary" in text] == []
    assert "ticket-" not in places["journal"] + places["files"]


def test_only_a_service_can_fetch_a_key_and_only_while_its_run_goes_on(held, client, insider):
    assert fetch(insider, handle_of(held), 20) == KEY
    assert fetch(client, handle_of(held)) is None
    client.ask("cancel", {"id": held})
    until(lambda: fetch(insider, handle_of(held)) is None, "the key to be dropped")


def test_the_key_of_a_rejected_task_is_dropped(post, insider):
    body = task("no-such-team")
    assert post("runs", body, HOUSE).status_code == 422
    until(lambda: fetch(insider, handle_of(f"gw:alice:{body['id']}")) is None, "the key to be dropped")


def test_a_client_that_has_read_a_handle_or_even_a_ticket_cannot_spend_it(held, client, model):
    assert handle_of(held) in json.dumps(client.ask("export", {"id": held}))
    assert client.ask("submit", task(keys={"house": handle_of(held)}))["error"]["code"] == "invalid"
    thief = client.submit(keys={"house": ticket_for(held, "house", KEY)})
    assert client.event(thief, "question")["handle"] != handle_of(held)
    assert len(model.requests) == 1
    client.ask("cancel", {"id": thief})


def test_a_client_hears_neither_a_gateway_nor_the_requests_to_it(post, client):
    heard = client.tap("_INBOX.>"), client.tap("folkmoot.keys.*")
    client.result(start(post)[1])
    assert heard == ([], [])


def test_the_gateways_user_reaches_neither_the_bus_nor_jetstream(stack, insider, client, model):
    reached = insider.tap("folkmoot.bus.probe")
    with Outsider(stack.nats.url_for("gateway")) as gateway:
        gateway.publish(b"", "folkmoot.bus.probe")
        heard = gateway.tap(">")
        gateway.result(client.run()["id"])
        assert {message.subject.split(".")[1] for message in heard} == {"events", "result"}
        with pytest.raises(nats.errors.Error):
            gateway.do(gateway.jetstream.stream_info(subjects.RESULTS_STREAM))
    insider.do(settle(insider.nats))
    assert reached == []


def test_a_gateway_with_a_clients_rights_says_so(post, new_gateway):
    refused = post("runs", task(), HOUSE, to=(lesser := new_gateway("client")))
    lesser.kill()
    assert (refused.status_code, "the user `gateway`" in refused.text) == (503, True)


def test_a_sealed_key_opens_only_for_the_request_that_it_answers():
    request = KeyRequest("worker", "handle")
    reply = seal(KEY, "handle", request.frame)
    assert (request.open(reply), b"Canary" in reply) == (KEY, False)
    for wrong in (
        seal(KEY, "handle", KeyRequest("worker", "handle").frame),
        seal(KEY, "another handle", request.frame),
        codec.encode(codec.MessageType.RESOURCE_RESP, 1, "gateway", (), "text"),
        b"{}",
    ):
        with pytest.raises(ValueError):
            request.open(wrong)


@pytest.mark.parametrize(
    "keys", [KEY, f"{KEY.lower()}==", "house=Canary", f"house={KEY} Canary", f"{HOUSE}, {HOUSE}2", f"={KEY}"]
)
def test_a_bad_header_is_refused_and_not_quoted(post, keys):
    refused = post("runs", task(), keys)
    assert (refused.json()["error"]["code"], "canary" in refused.text.lower()) == ("bad_key", False)


def test_a_key_in_a_task_is_refused_and_not_quoted(post, client):
    body = task(keys={"house": KEY})
    for refusal in (
        post("runs", body).text,
        repr(client.ask("submit", body)),
        repr(client.result(body["id"])),
    ):
        assert ("X-Folkmoot-Keys" in refusal, "Canary" in refusal) == (True, False)
