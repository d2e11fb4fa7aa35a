import json
import subprocess

import pytest

from tests.docs.pages import block_with
from tests.docs.terminal import Terminal, swapped, typed
from tests.support.servers import ShippedNats
from tests.support.stack import Stack

pytestmark = [pytest.mark.examples, pytest.mark.timeout(600)]


def triage(body):
    return json.dumps(
        {"queue": "billing" if "90 €" in body["messages"][-1]["content"] else "bug", "urgent": False}
    )


@pytest.fixture
def tickets(folkmoot):
    """The compiled client, with no more rights than compose gives one."""
    folder = folkmoot.folder / "examples/tickets"
    subprocess.run(
        ["cc", "-Wall", "tickets.c", "-o", "tickets", "-lnats", "-ljansson"], cwd=folder, check=True
    )
    stack = Stack(folder, folkmoot.model.url)
    stack.nats = ShippedNats(folder / "nats")
    stack.env["FOLKMOOT_NATS_URL"] = stack.nats.url
    env = {"FOLKMOOT_NATS_URL": stack.nats.url_for("client")}
    with stack:
        stack.start("orchestrator agent-worker")
        yield lambda *arguments, input=b"": subprocess.check_output(
            [folder / "tickets", *arguments], cwd=folder, env=env, input=input
        )


def test_each_of_1000_tickets_is_run_once_and_collected_once(folkmoot, tickets):
    folkmoot.model.respond = triage
    folder = folkmoot.folder / "examples/tickets"
    ten, file = (folder / "tickets.txt").read_bytes(), folder / "may.jsonl"
    assert tickets("publish", "may", input=ten * 10) == b"100\n"
    tickets("collect", "may", "60")
    file.write_bytes(file.read_bytes() + b'{"id": "may.')  # as a crash would leave it

    assert tickets("publish", "may", input=ten * 100) == b"1000\n"
    tickets("collect", "may", "1000")
    results = [json.loads(line) for line in file.read_bytes().splitlines()]
    assert sorted((result["id"], result["output"]["queue"]) for result in results) == sorted(
        (f"may.{n}", "billing" if n % 10 == 5 else "bug") for n in range(1, 1001)
    )
    assert len(folkmoot.model.requests) == 1000


def test_the_commands_of_its_page(folkmoot):
    folkmoot.model.respond, page = triage, "examples/tickets/README.md"
    with Terminal(folkmoot, block_with(page, "folkmoot up")) as first:
        address = first.wait_for(r"(FOLKMOOT_NATS_URL=\S+)\s")[1]
        typed(folkmoot, swapped(block_with(page, "publish"), {"FOLKMOOT_NATS_URL=...": address}))
    results = (folkmoot.folder / "examples/tickets/may.jsonl").read_text().splitlines()
    assert [json.loads(line)["status"] for line in results] == ["completed"] * 1000
