import pytest
from pydantic import BaseModel, field_validator

import folkmoot
from folkmoot import FolkmootError, InvalidInput
from folkmoot.config.operator import Config
from folkmoot.models.types import ModelError
from folkmoot.teamwork import forking
from folkmoot.testing import Calls, ScriptedModel, anything_valid, rehearse

BROKEN = ModelError("bad_request", "no")
GATED = Config.model_validate({"tools": {"wire_money": {"approval": "required"}}})
PAYER = {"pattern": "single", "agents": [{"name": "Payer", "tools": ["wire_money"]}]}
wired = []


@folkmoot.tool
def wire_money(amount: int) -> str:
    wired.append(amount)
    return "sent"


@pytest.fixture(autouse=True)
def _nothing_wired():
    wired.clear()


def test_a_fork_keeps_what_came_before_and_pays_only_for_the_rest():
    first = rehearse("pipeline", "Task", ScriptedModel("notes", "draft", "final"))
    model = ScriptedModel("other draft", "other final")
    fork = first.fork(model, {"step": "2", "instructions": "Write in verse."})
    assert (fork.result.output, fork.result.usage.calls) == ("other final", 2)
    assert "Write in verse." in model.asked[0].prompt
    assert "notes" in model.asked[0].prompt


def test_a_changed_answer_stands_in_for_the_call():
    first = rehearse("pipeline", "Task", ScriptedModel("notes", "draft", "final"))
    model = ScriptedModel("edited")
    assert first.fork(model, {"step": "2.1", "answer": "my draft"}).result.usage.calls == 1
    assert "my draft" in model.asked[0].prompt


def test_a_fork_can_change_the_model_and_be_forked_again():
    first = rehearse("pipeline", "Task", ScriptedModel("notes", "draft", "final"))
    second = first.fork(ScriptedModel("draft 2", "final 2"), {"step": "2", "model": "better"})
    assert second.result.models == ["better", "scripted"]
    model = ScriptedModel("final 3")
    assert second.fork(model, {"step": "3"}).result.output == "final 3"
    assert "notes" in model.asked[0].prompt
    assert "draft 2" in model.asked[0].prompt


def test_a_fork_at_a_nested_team_changes_the_model_of_all_in_it():
    inner = {"pattern": "debate", "agents": [{"name": "For"}, {"name": "Against", "team": "single"}]}
    team = {"pattern": "pipeline", "agents": [{"name": "Panel", "team": inner}, {"name": "Editor"}]}
    first = rehearse(team, "Task", ScriptedModel(otherwise=anything_valid), replay=False)

    def on_the_new_model(step):
        model = ScriptedModel(otherwise=anything_valid)
        assert first.fork(model, {"step": step, "model": "better"}, replay=False).result.status == "completed"
        return {asked.agent for asked in model.asked if asked.call.model == "better"}

    assert on_the_new_model("1") == {"For", "Assistant", "Judge"}
    assert on_the_new_model(first.events[1]["step"]) == {"For"}


def test_a_structured_answer_must_meet_its_schema():
    first = rehearse("map", "Split me", ScriptedModel({"items": ["a"]}, "A"))
    with pytest.raises(InvalidInput, match="is JSON"):
        first.fork(ScriptedModel(), {"step": "1", "answer": "prose"})
    fork = first.fork(ScriptedModel("B", "C"), {"step": "1", "answer": {"items": ["b", "c"]}})
    assert fork.result.output == ["B", "C"]


@pytest.mark.parametrize("shuffle", range(5))
def test_a_forks_board_is_as_it_stood_at_that_step(shuffle):
    agents = [{"name": name, "writes": ["solution"]} for name in "ABC"]
    team = {"pattern": "blackboard", "agents": agents, "options": {"mode": "reactive", "max_rounds": 2}}
    first = rehearse(team, "Task", ScriptedModel(otherwise=anything_valid), shuffle=shuffle, replay=False)
    calls = [e["step"] for e in first.events if e["type"] == "step_started" and e["kind"] == "model"]

    def writes(rehearsal, before=None):
        found = []
        for event in rehearsal.events:
            if event["step"] == before and before:
                break
            if event["type"] == "step_finished" and "version" in (event["output"] or {}):
                found.append((event["step"], event["agent"], event["output"]["version"]))
        return found

    fork = first.fork(
        ScriptedModel(otherwise="No change"), {"step": calls[6]}, shuffle=shuffle + 99, replay=False
    )
    stood = writes(first, calls[6])
    assert stood
    assert writes(fork)[: len(stood)] == stood


def test_a_retry_redoes_only_what_failed_and_what_rests_on_it():
    team = {
        "pattern": "map",
        "agents": [{"name": "Worker"}, {"name": "Joiner", "role": "reducer"}],
        "options": {"concurrency": 1},
    }
    first = rehearse(team, ["a", "b", "c"], ScriptedModel("A", BROKEN, "C", "A and C"))
    assert first.result.status == "failed"
    again = first.retry(ScriptedModel("B", "A, B and C")).result
    assert (again.status, again.output, again.usage.calls) == ("completed", "A, B and C", 2)


def test_a_retry_with_new_limits_goes_on_where_the_run_was_stopped():
    team = {"pattern": "pipeline", "limits": {"max_calls": 3}}
    first = rehearse(team, "Task", ScriptedModel(ModelError("provider_error", "500"), "notes", "draft"))
    assert first.result.status == "exhausted"
    again = first.retry(ScriptedModel("final"), {"limits": {"max_calls": 1}}).result
    assert (again.output, again.usage.calls) == ("final", 1)


def test_a_retry_asks_again_where_no_answer_was_usable():
    first = rehearse("map", "Split me", ScriptedModel("no", "no", "no"))
    assert first.result.stop_reason == "invalid_output"
    assert first.retry(ScriptedModel({"items": ["a"]}, "A")).result.output == ["A"]


def test_a_completed_run_is_not_retried():
    with pytest.raises(FolkmootError, match="fork it"):
        rehearse("single", "Task", ScriptedModel("Done")).retry(ScriptedModel())


def test_a_retry_does_not_repeat_a_tool_that_ran():
    first = rehearse(
        PAYER,
        "Pay",
        ScriptedModel(Calls(("wire_money", {"amount": 5})), BROKEN),
        config=GATED,
        person=lambda _: True,
    )
    assert first.retry(ScriptedModel("Paid."), config=GATED).result.output == "Paid."
    assert wired == [5]


def test_an_unknown_outcome_is_rerun_only_when_named_and_then_approved_anew():
    script = ScriptedModel(Calls(("wire_money", {"amount": 5})), BROKEN)
    first = rehearse(PAYER, "Pay", script, config=GATED, person=lambda _: True, lose=[2])
    model = ScriptedModel("Unsure.")
    first.retry(model, config=GATED)
    assert "may or may not" in model.asked[0].prompt or "may have" in model.asked[0].prompt
    assert wired == []
    lost = next(event["step"] for event in first.events if event["type"] == "step_lost")
    asked = []
    first.retry(
        ScriptedModel("Paid."), {"rerun": [lost]}, config=GATED, person=lambda q: asked.append(q) or True
    )
    assert (wired, len(asked)) == ([5], 1)


def test_no_fork_can_supply_an_approval():
    script = ScriptedModel(Calls(("wire_money", {"amount": 5})), "Paid.")
    first = rehearse(PAYER, "Pay", script, config=GATED, person=lambda _: True)
    question = next(event["step"] for event in first.events if event["type"] == "question")
    with pytest.raises(InvalidInput, match="cannot approve"):
        first.fork(ScriptedModel(), {"step": question, "answer": True}, config=GATED)
    call = next(event["step"] for event in first.events if event.get("tool") and "attempt" in event)
    first.fork(ScriptedModel("Denied."), {"step": call}, config=GATED, person=lambda _: False)
    assert wired == [5]


def pays_once(asked):
    return "Paid." if "sent" in asked.prompt else Calls(("wire_money", {"amount": 5}))


def test_a_retry_that_stops_early_passes_on_what_it_had_not_come_to():
    team = PAYER | {"pattern": "map", "options": {"concurrency": 1}}
    first = rehearse(team, ["a", "b"], ScriptedModel(BROKEN, otherwise=pays_once))
    second = first.retry(ScriptedModel(ModelError("provider_error", "500")), {"limits": {"max_calls": 1}})
    assert second.result.status == "exhausted"
    third = second.retry(ScriptedModel("Nothing owed."), {"limits": {"max_calls": 9}}).result
    assert (third.output, wired) == (["Nothing owed.", "Paid."], [5])


def test_a_retry_keeps_an_answer_that_took_all_its_repairs():
    first = rehearse("map", "Split me", ScriptedModel("no", "no", {"items": ["a"]}, BROKEN))
    assert first.retry(ScriptedModel("A")).result.output == ["A"]


def test_a_retry_asks_again_where_the_pattern_refused_answers_that_met_their_schema():
    class Even(BaseModel):
        number: int

        @field_validator("number")
        @classmethod
        def is_even(cls, number):
            if number % 2:
                raise ValueError("it is odd")
            return number

    @folkmoot.pattern
    async def wants_even(run):
        return (await run.ask(run.agents[0], run.task, schema=Even)).text

    first = rehearse("wants_even", "Pick", ScriptedModel(*[{"number": 1}] * 3))
    assert first.result.stop_reason == "invalid_output"
    assert first.retry(ScriptedModel({"number": 2})).result.status == "completed"


def test_a_retry_keeps_the_work_of_an_agent_whose_call_needed_approval():
    agents = [{"name": "Boss", "tools": ["Payer"]}, PAYER["agents"][0] | {"role": "tool"}]
    team = {"pattern": "single", "agents": agents, "approvals": ["Payer"]}
    script = ScriptedModel(
        by_agent={"Boss": [Calls(("Payer", {"task": "Pay"})), BROKEN]}, otherwise=pays_once
    )
    first = rehearse(team, "Pay", script, person=lambda _: True)
    second = first.retry(ScriptedModel(BROKEN), person=lambda _: True)
    third = second.retry(ScriptedModel("Done."), person=lambda _: True)
    assert (third.result.output, wired) == ("Done.", [5])


@pytest.mark.parametrize("hiccups", [0, 1])
def test_in_a_fork_a_nested_team_that_had_reached_its_limit_stays_stopped(hiccups):
    inner = {"pattern": "pipeline", "limits": {"max_calls": 2 + hiccups}}
    team = {"pattern": "vote", "agents": [{"name": "A"}, {"name": "B", "team": inner}]}
    lines = [*[ModelError("provider_error", "500")] * hiccups, "notes", "draft"]
    first = rehearse(team, "Task", ScriptedModel(*lines, by_agent={"A": ["Answer: 1"]}))
    last = [event["step"] for event in first.events if event["type"] == "step_started"][-1]
    fork = first.fork(ScriptedModel(), {"step": last})
    assert (fork.result.details, fork.result.usage.calls) == (first.result.details, 0)
    assert sum(event["type"] == "step_kept" for event in fork.events) == 3 + hiccups


def test_a_fork_gives_a_question_only_one_of_its_choices_and_can_be_forked_there_again():
    nodes = {"pick": {"person": "Which?", "choices": ["a", "b", "c"]}}
    first = rehearse(
        {"pattern": "graph", "options": {"nodes": nodes}}, "Task", ScriptedModel(), person=lambda _: "a"
    )
    step = next(event["step"] for event in first.events if event["type"] == "question")
    with pytest.raises(InvalidInput, match="choice"):
        first.fork(ScriptedModel(), {"step": step, "answer": "z"})
    second = first.fork(ScriptedModel(), {"step": step, "answer": "b"})
    assert second.fork(ScriptedModel(), {"step": step, "answer": "c"}).result.output == "c"


@pytest.mark.parametrize("guardian", [None, {"name": "Warden"}])
def test_a_fork_that_answers_for_a_hook_is_known_as_one(guardian):
    team = {"pattern": "single", "hooks": [{"when": "turn", "policy": "Be kind.", "guardian": guardian}]}
    verdict = {"reason": "Kind.", "allow": True}
    first = rehearse(team, "Task", ScriptedModel("Hello.", verdict))
    steps = [event["step"] for event in first.events if event["type"] == "step_started"]
    forks = [forking.fork(first.journal, forking.Fork(id="x", step=step, answer=verdict)) for step in steps]
    assert [fork.overrules_hook for fork in forks] == [False, True]


def test_a_failure_that_a_nested_team_outlived_is_reported_and_can_be_retried():
    team = {"pattern": "single", "agents": [{"name": "Panel", "team": "vote"}]}
    first = rehearse(team, "Task", ScriptedModel(BROKEN, "Answer: 1", "Answer: 1"))
    (nested,) = first.result.details["nested_failures"]
    assert (nested["team"], nested["failures"][0]["code"]) == ("Panel", "bad_request")
    again = first.retry(ScriptedModel("Answer: 1")).result
    assert (again.details, again.usage.calls) == ({}, 1)


@pytest.mark.parametrize("shuffle", range(5))
def test_steps_that_are_kept_together_come_in_the_order_of_those_kept_one_by_one(shuffle):
    model, items = ScriptedModel(otherwise=lambda asked: asked.prompt[-20:]), [f"Item {n}" for n in range(12)]
    first = rehearse({"pattern": "map", "options": {"concurrency": 5}}, items, model, shuffle=shuffle)
    step = [entry.step for entry in first.journal if entry.type == "started"][-1]
    together, singly = (
        [
            entry.step
            for entry in first.fork(model, {"step": step}, replay=replay).journal
            if entry.type == "kept"
        ]
        for replay in (False, True)
    )
    assert (together, len(together)) == (singly, 11)
