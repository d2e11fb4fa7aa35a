"""What infra/nats/accounts.conf lets a client do, on the real server."""

import json
import subprocess

import nats
import pytest
from nats.js.api import ConsumerConfig
from nats.js.errors import BadRequestError

import folkmoot
from folkmoot.bus.connection import settle
from folkmoot.bus.streams import provision
from folkmoot.bus.subjects import RESULTS_STREAM, TASKS_STREAM, WORK_STREAM
from tests.support.outsider import task, until
from tests.support.servers import ShippedNats
from tests.support.stack import FOLKMOOT, clean_environment


def test_the_command_line_needs_no_more_than_a_clients_rights(stack, model, tmp_path):
    (tmp_path / "url").write_text(stack.nats.url_for("client"))
    env = clean_environment() | {"FOLKMOOT_NATS_URL_FILE": str(tmp_path / "url")}
    done = subprocess.run(
        [*FOLKMOOT, "run", "single", "Which way?"], env=env, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, "Reply number" in done.stdout) == (0, True), done.stderr


async def test_the_python_client_needs_no_more_than_a_clients_rights(stack, model):
    async with folkmoot.connect(stack.nats.url_for("client")) as client:
        handle = await client.submit("debate", "Which way?")
        assert [event async for event in handle.events()][-1]["type"] == "run_ended"
        assert (await handle.result()).status == "completed"
        assert handle.id in [run["id"] for run in await client.list()]
        assert client.connection.last_error is None


def test_a_client_reads_results_through_a_durable_consumer_that_remembers_its_place(client):
    def fetch():
        async def one():
            results = await client.jetstream.pull_subscribe("folkmoot.result.billing.>", "billing")
            [message] = await results.fetch(1, 20)
            await message.ack_sync()
            await results.unsubscribe()
            return json.loads(message.data)["id"]

        return client.do(one())

    for id in ("billing.1", "billing.2"):
        assert client.do(client.jetstream.publish("folkmoot.submit", json.dumps(task(id=id)).encode())).seq
        assert fetch() == id
    assert client.kept_result("billing.1")["status"] == "completed"
    assert client.do(client.jetstream.delete_consumer(RESULTS_STREAM, "billing"))


def test_a_client_may_acknowledge_a_result_in_the_form_of_newer_servers(client, insider):
    subject = f"$JS.ACK._.hash.{RESULTS_STREAM}.billing.1.1.1.1.0"
    reached = insider.tap(subject)
    client.do(client.nats.publish(subject, b"+ACK"))
    assert until(lambda: reached or client.nats.last_error, "an outcome") is reached


@pytest.mark.parametrize(
    ("verb", "subject"),
    [
        *(("subscribe", subject) for subject in (">", "folkmoot.bus.>", "folkmoot.api.>", "folkmoot.submit")),
        *(
            ("publish", subject)
            for subject in (
                "folkmoot.result.x",
                "folkmoot.events.x",
                "folkmoot.bus.abort",
                "folkmoot.bus.work.model.high",
                "_INBOX.x",
                f"$JS.API.STREAM.PURGE.{RESULTS_STREAM}",
                f"$JS.API.STREAM.UPDATE.{RESULTS_STREAM}",
                f"$JS.API.STREAM.MSG.DELETE.{RESULTS_STREAM}",
                f"$JS.API.CONSUMER.CREATE.{RESULTS_STREAM}",
                "$JS.API.STREAM.CREATE.MINE",
                f"$JS.API.STREAM.MSG.GET.{WORK_STREAM}",
                f"$JS.API.CONSUMER.DURABLE.CREATE.{WORK_STREAM}.mine",
                f"$JS.API.CONSUMER.MSG.NEXT.{TASKS_STREAM}.orchestrator",
                f"$JS.ACK.{TASKS_STREAM}.orchestrator.1.1.1.1.0",
                f"$JS.ACK._.hash.{TASKS_STREAM}.orchestrator.1.1.1.1.0",
                f"$JS.ACK.{TASKS_STREAM}.orchestrator.{RESULTS_STREAM}.1.1.1.0",
            )
        ),
    ],
)
def test_a_client_is_refused_every_private_subject(client, verb, subject):
    client.do(getattr(client.nats, verb)(subject))
    refusal = until(lambda: client.nats.last_error, "a refusal")
    assert "permissions violation" in str(refusal) and subject.lower() in str(refusal).lower()


def test_a_client_hears_nothing_of_the_services_inboxes(client, insider):
    heard, private = client.tap("_INBOX.>"), insider.tap("_INBOX.>")
    assert client.run("debate")["status"] == "completed"
    assert private and not heard


def test_a_reply_subject_takes_a_client_to_neither_the_bus_nor_a_stream(client, insider):
    id = client.run()["id"]
    client.do(client.jetstream.add_consumer(RESULTS_STREAM, durable_name="aimed"))
    targets = ["folkmoot.result.aimed", "folkmoot.events.aimed", "folkmoot.bus.work.aimed.low"]
    reached = [insider.tap(target) for target in targets]
    for target in targets:
        for subject, body in (
            ("folkmoot.api.get", {"id": id}),
            ("folkmoot.submit", task()),
            (f"$JS.API.CONSUMER.MSG.NEXT.{RESULTS_STREAM}.aimed", {"batch": 1}),
        ):
            client.do(client.nats.publish(subject, json.dumps(body).encode(), reply=target))
    until(lambda: len(client.results["aimed"]) == len(client.events["aimed"]) == 2, "the replies")
    client.run()
    insider.do(settle(insider.nats))
    assert reached == [[], [], []]
    with pytest.raises(nats.js.errors.NotFoundError):
        insider.do(insider.jetstream.get_last_msg(RESULTS_STREAM, targets[0]))


def test_a_reply_subject_takes_a_client_to_no_more_of_jetstream(client, insider):
    kept = client.kept_result(client.run()["id"])
    reached = insider.tap("$JS.API.STREAM.PURGE.*")
    client.do(client.nats.publish("folkmoot.api.list", b"{}", reply=f"$JS.API.STREAM.PURGE.{RESULTS_STREAM}"))
    client.run()
    insider.do(settle(insider.nats))
    assert not reached and client.kept_result(kept["id"]) == kept


@pytest.mark.parametrize("field", ["deliver_subject", "DELIVER_SUBJECT", "deliver_\u017fubject"])
def test_a_client_cannot_have_results_pushed_onto_the_bus(client, field):
    config = {"durable_name": "pushed", field: "folkmoot.bus.abort"}
    for verb in ("DURABLE.CREATE", "CREATE"):
        reply = client.request(f"$JS.API.CONSUMER.{verb}.{RESULTS_STREAM}.pushed", {"config": config})
        assert json.loads(reply)["error"]["description"] == "a client may make only pull consumers"
    with pytest.raises(BadRequestError):
        client.do(
            client.jetstream.add_consumer(RESULTS_STREAM, ConsumerConfig("pushed", deliver_subject="x"))
        )


async def test_a_task_waits_in_nats_for_an_orchestrator_also_when_a_client_sends_it(tmp_path, monkeypatch):
    monkeypatch.setattr("folkmoot.client.api.FIRST_ANSWER_S", 0.1)
    server = ShippedNats(tmp_path)
    server.start()
    try:
        async with await nats.connect(server.url) as service:
            await provision(service, 120)
        async with folkmoot.connect(server.url_for("client")) as client:
            assert (await client.submit("single", "Which way?")).queued
    finally:
        server.stop()
