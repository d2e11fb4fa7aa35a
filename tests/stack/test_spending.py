"""Usage is what the provider reported, and never more than the limits allow."""

import pytest

from tests.stack.scenes import USD_PER_MTOK, billed, ending, hold
from tests.support.model_server import Reply, schema_of

LONG = "word " * 400


def cost_usd(ledger):
    return (ledger.input_tokens * USD_PER_MTOK["input"] + ledger.output_tokens * USD_PER_MTOK["output"]) / 1e6


def test_usage_equals_the_ledger_through_nested_teams_a_selector_a_judge_repairs_and_retries(client, model):
    mishaps = {
        False: [Reply(status=500), Reply(""), Reply(status=429, headers={"Retry-After": "0"})],
        True: ["Not JSON at all", None, None, '{"winner": "Z"}'],
    }

    def respond(body):
        left = mishaps[schema_of(body) is not None]
        return left.pop(0) if left else None

    model.respond = respond
    agents = [
        {"name": "Panel", "team": {"pattern": "debate", "options": {"rounds": 1}}},
        {"name": "Board", "team": {"pattern": "blackboard", "options": {"max_rounds": 2}}},
        {"name": "Clerk"},
    ]
    options = {"speaker": "auto", "max_turns": 3}
    result = client.run({"pattern": "group_chat", "model": "priced", "agents": agents, "options": options})

    assert result["status"] == "completed"
    assert mishaps == {False: [], True: []}
    assert {event["kind"] for event in client.journal(result["id"], "step_started")} == {
        "model",
        "judge",
        "board",
    }
    assert billed(result) == vars(model.ledger)
    assert result["usage"]["cost_usd"] == pytest.approx(cost_usd(model.ledger))
    assert result["models"] == ["house"]


def test_runs_side_by_side_add_up_to_the_ledger_and_share_no_history(client, model):
    ids = [client.submit("debate", f"<question {number}>") for number in range(20)]
    bills = [billed(client.result(id)) for id in ids]
    assert {key: sum(bill[key] for bill in bills) for key in bills[0]} == vars(model.ledger)
    assert [str(request).count("<question") for request in model.requests] == [1] * 140


@pytest.mark.parametrize(
    "reply", [Reply("No bill", usage=False), Reply("Half", cut=True)], ids=["silent", "cut"]
)
def test_a_call_that_the_provider_never_reported_is_unconfirmed(client, model, reply):
    model.respond = lambda _: reply if len(model.requests) == 1 else None
    result = client.run("relay")
    assert result["status"] == "completed"
    assert billed(result) == vars(model.ledger)
    assert result["usage"]["unconfirmed"]["calls"] == 1


def test_a_budget_of_three_calls_makes_three_of_a_fan_out_of_ten(client, model):
    result = client.run({"pattern": "map", "limits": {"max_calls": 3}}, list("abcdefghij"))
    assert ending(result) == ("exhausted", "max_calls")
    assert len(model.requests) == result["usage"]["calls"] == sum(map(bool, result["output"])) == 3


@pytest.mark.parametrize(("pattern", "input"), [("group_chat", "Talk."), ("map", list("abcdefghij"))])
@pytest.mark.parametrize(("limit", "most"), [("max_tokens", 4000), ("max_cost_usd", 0.2)])
def test_a_run_stops_within_its_tokens_and_its_money(client, model, pattern, input, limit, most):
    model.respond = lambda _: Reply(f"{len(model.requests)} {LONG}", chunk_chars=1000)
    result = client.run({"pattern": pattern, "model": "priced", "limits": {limit: most}}, input)
    ledger = model.ledger
    assert ending(result) == ("exhausted", limit)
    assert (
        0
        < (cost_usd(ledger) if limit == "max_cost_usd" else ledger.input_tokens + ledger.output_tokens)
        <= most
    )
    assert billed(result) == vars(ledger)
    assert LONG[:50] in str(result["output"])


def test_a_run_out_of_time_aborts_its_call_and_keeps_its_work(client, model):
    hold(model, 2)
    result = client.run({"pattern": "pipeline", "limits": {"timeout_s": 3}})
    model.wait_for_aborted(1)
    assert (ending(result), result["output"]) == (("exhausted", "timeout_s"), "Reply number 1.")
    assert result["usage"]["unconfirmed"]["calls"] == 1
