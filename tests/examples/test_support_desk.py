import json

import pytest

from tests.docs.pages import block_with
from tests.docs.terminal import Terminal
from tests.support.model_server import Reply

pytestmark = pytest.mark.examples

PAGE = "examples/support_desk/README.md"


def desk(body):
    def call(name, **arguments):
        return Reply(tool_calls=[("1", name, json.dumps(arguments))])

    tools = {tool["function"]["name"] for tool in body["tools"]}
    last = body["messages"][-1]
    if "refund" in tools:
        return last["content"] if last["role"] == "tool" else call("refund", number=1002)
    if "look_up_order" not in tools:
        return call("handoff", to="Orders", note="About order 1002.")
    if last["role"] == "tool":
        return call("handoff", to="Refunds", note=last["content"])
    return call("look_up_order", number=1002)


def test_a_lost_order_is_handed_on_and_refunded_once_a_person_approves(folkmoot):
    folkmoot.model.respond = desk
    blocks = block_with(PAGE, "folkmoot run") + block_with(PAGE, "folkmoot submit")
    with Terminal(folkmoot, blocks + "folkmoot show order-1002 --json > ../../run.json") as terminal:
        for _ in ("run", "watch"):
            terminal.wait_for(r"\[e\]dit: ")
            assert "voucher\\" not in json.dumps(folkmoot.model.requests[-1]["messages"])
            terminal.type("y\n")
            terminal.wait_for("completed")
        terminal.finish()
    result = json.loads((folkmoot.folder / "run.json").read_text())["result"]
    assert result["details"]["path"] == ["Reception", "Orders", "Refunds"]
    assert json.loads(result["output"])["usd"] == 60
