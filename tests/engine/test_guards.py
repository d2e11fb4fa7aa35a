import pytest

import folkmoot
from folkmoot import InvalidInput
from folkmoot.config.operator import Config
from folkmoot.models.types import ModelError
from folkmoot.testing import Calls, ScriptedModel, rehearse

GATED = Config.model_validate({"tools": {"give_back": {"approval": "required"}}})
ALLOW, BLOCK = {"reason": "Fine.", "allow": True}, {"reason": "Too much.", "allow": False}
given_back = []


@folkmoot.tool
def give_back(amount: int) -> str:
    given_back.append(amount)
    return "refunded"


@folkmoot.tool(read_only=True)
def look_up_order() -> str:
    return "It cost 5."


@pytest.fixture(autouse=True)
def _nothing_given_back():
    given_back.clear()


def desk(**fields):
    return {"pattern": "single", "agents": [{"name": "Desk", "tools": ["give_back"]}], **fields}


def nested(team, **fields):
    return {"pattern": "single", "agents": [{"name": "Inner", "team": team}], **fields}


def refunds(*amounts):
    return Calls(*(("give_back", {"amount": amount}) for amount in amounts))


@pytest.mark.parametrize("shuffle", range(4))
def test_gated_calls_in_a_nested_team_are_answered_in_any_order_and_a_denied_one_never_runs(shuffle):
    def person(question):
        return question["arguments"]["amount"] != 2 or {"answer": False, "reason": "Not that one."}

    model = ScriptedModel(refunds(1, 2, 3), "Done")
    events = rehearse(nested(desk()), "Task", model, config=GATED, person=person, shuffle=shuffle).events
    questions = [event for event in events if event["type"] == "question"]
    assert len({question["id"] for question in questions}) == 3
    assert (questions[0]["kind"], questions[0]["team"]) == ("approval", ["Inner"])
    assert sorted(given_back) == [1, 3]
    assert "denied: Not that one." in model.asked[1].call.messages[-2].text


def test_edited_arguments_are_what_runs_and_the_model_is_told():
    model = ScriptedModel(refunds(500), "Done")
    rehearse(
        desk(approvals=["give_back"]),
        "Task",
        model,
        person=lambda _: {"answer": True, "arguments": {"amount": 5}},
    )
    assert given_back == [5]
    assert 'changed the arguments to {"amount":5}' in model.asked[1].prompt


@pytest.mark.parametrize(
    ("tool", "arguments", "edited", "problem"),
    [
        ("give_back", {"amount": 500}, {"amount": "five"}, "amount: 'five' is not of type 'integer'"),
        ("give_back", {"amount": 500}, {}, "'amount' is a required property"),
        ("give_back", {"amount": 500}, {"amount": 5, "to": "me"}, "'to' was unexpected"),
        ("board_write", {"section": "a", "text": "b"}, {"section": "a"}, "'text' is a required property"),
    ],
)
def test_edited_arguments_that_do_not_fit_the_tool_are_refused(tool, arguments, edited, problem):
    team = {"pattern": "single", "agents": [{"name": "Desk", "tools": [tool]}], "approvals": [tool]}
    model = ScriptedModel(Calls((tool, arguments)))
    with pytest.raises(InvalidInput, match=f"arguments: these do not fit the tool {tool}.*{problem}"):
        rehearse(team, "Task", model, person=lambda _: {"answer": True, "arguments": edited})


@pytest.mark.parametrize(("config", "ran"), [(Config(), [5]), (GATED, [])])
def test_an_approval_expires_to_its_default_but_the_operators_only_to_a_denial(config, ran):
    team = desk(approvals={"give_back": {"timeout_s": 60, "default": True}})
    rehearse(team, "Task", ScriptedModel(refunds(5), "Done"), config=config)
    assert given_back == ran


def test_an_outer_teams_approval_binds_the_teams_inside():
    inner = desk(approvals={"give_back": {"timeout_s": 1, "default": True}})
    rehearse(
        nested(inner, approvals=["give_back"]),
        "Task",
        ScriptedModel(refunds(5), "No"),
        person=lambda _: False,
    )
    assert given_back == []


def test_waiting_counts_against_wait_timeout_only():
    team = desk(limits={"timeout_s": 5, "wait_timeout_s": 3600})
    rehearsal = rehearse(team, "Task", ScriptedModel(refunds(5)), config=GATED)
    assert (rehearsal.result.status, rehearsal.result.stop_reason) == ("exhausted", "wait_timeout_s")
    assert rehearsal.events[-1]["at"] - rehearsal.events[0]["at"] == 3601


def test_the_question_of_a_team_that_was_stopped_is_withdrawn():
    inner = desk(limits={"wait_timeout_s": 10})
    team = {"pattern": "map", "agents": [{"name": "Inner", "team": inner}], "options": {"concurrency": 1}}
    events = rehearse(team, ["a", "b"], ScriptedModel(refunds(5), "Nothing to do"), config=GATED).events
    assert [event["how"] for event in events if event["type"] == "answer"] == ["withdrawn"]


def test_an_agent_can_ask_the_user():
    team = {"pattern": "single", "agents": [{"name": "Aide", "tools": ["ask_user"]}]}
    model = ScriptedModel(Calls(("ask_user", {"question": "Which city?"})), "Sunny")
    rehearse(team, "Weather?", model, person=lambda question: f"{question['text']} Oslo")
    assert model.asked[1].call.messages[-1].text == "Which city? Oslo"


def test_a_guardian_looks_things_up_sees_the_transcript_and_blocks_with_a_reason():
    guardian = {"name": "Guard", "tools": ["look_up_order"]}
    hook = {"when": "tool_call", "policy": "Never more than it cost.", "guardian": guardian}
    model = ScriptedModel(refunds(500), "Sorry", by_agent={"Guard": [Calls(("look_up_order", {})), BLOCK]})
    result = rehearse(nested(desk(), hooks=[hook]), "Refund order 7", model).result
    assert given_back == []
    assert result.details["blocked"] == [{"when": "tool_call", "tool": "give_back", "reason": "Too much."}]
    for seen in ("Never more than it cost.", "Refund order 7", '{"amount":500}', "It cost 5."):
        assert seen in model.asked[2].prompt
    assert "blocked: Too much." in model.asked[-1].prompt


@pytest.mark.parametrize("line", ["Looks fine to me", ModelError("auth", "no key")])
def test_a_hook_that_cannot_decide_blocks(line):
    model = ScriptedModel(by_agent={"Desk": [refunds(5), "Sorry"]}, otherwise=line)
    rehearse(desk(hooks=[{"when": "tool_call", "policy": "Be careful."}]), "Task", model)
    assert given_back == []


def test_arguments_that_a_person_edited_are_checked_again():
    team = desk(approvals=["give_back"], hooks=[{"when": "tool_call", "policy": "At most 10."}])
    model = ScriptedModel(refunds(5), ALLOW, BLOCK, "Sorry")
    rehearse(team, "Task", model, person=lambda _: {"answer": True, "arguments": {"amount": 500}})
    assert given_back == []


def test_a_guardian_may_have_only_read_only_tools():
    hook = {"when": "turn", "policy": "Be nice.", "guardian": {"name": "Guard", "tools": ["give_back"]}}
    with pytest.raises(InvalidInput, match=r"hooks\[0\].guardian.tools: .*read-only"):
        rehearse(desk(hooks=[hook]), "Task", ScriptedModel())


def test_a_blocked_turn_is_written_again_and_nobody_sees_the_first():
    team = {
        "pattern": "pipeline",
        "agents": [{"name": "A"}, {"name": "B"}],
        "hooks": [{"when": "turn", "policy": "Be nice."}],
    }
    model = ScriptedModel("rude", BLOCK, "nice", ALLOW, "worse", BLOCK, "worst", BLOCK)
    result = rehearse(team, "Task", model).result
    assert "rude" not in model.asked[4].prompt
    assert (result.status, result.stop_reason, result.output) == ("failed", "blocked", "nice")


def test_a_blocked_result_does_not_get_out():
    team = {"pattern": "pipeline", "hooks": [{"when": "result", "policy": "No secrets."}]}
    blocked = rehearse(team, "Task", ScriptedModel("a", "b", "the secret", BLOCK)).result
    stopped = rehearse(
        team | {"limits": {"max_calls": 3}}, "Task", ScriptedModel("a", "b", "the secret")
    ).result
    assert (blocked.status, stopped.status) == ("failed", "exhausted")
    assert "the secret" not in blocked.model_dump_json() + stopped.model_dump_json()
    assert rehearse(team, "Task", ScriptedModel("a", "b", "c", ALLOW)).result.output == "c"


def test_a_narrow_decision_goes_to_the_judges_quick_model():
    @folkmoot.pattern
    async def narrow_decision(run):
        return await run.judge.decide("Is it urgent?", run.task)

    result = rehearse(
        {"pattern": "narrow_decision", "judge": {"quick_model": "tiny"}},
        "Fire!",
        ScriptedModel({"choice": "yes"}),
    ).result
    assert (result.output, result.models) == ("yes", ["tiny"])


@pytest.mark.parametrize(
    ("outer", "inner"), [({"timeout_s": 1, "default": True}, {}), ({}, {"timeout_s": 1, "default": True})]
)
def test_neither_of_two_teams_loosens_the_others_approval(outer, inner):
    team = nested(desk(approvals={"give_back": inner}), approvals={"give_back": outer})
    assert rehearse(team, "Task", ScriptedModel(refunds(1))).result.stop_reason == "wait_timeout_s"
    assert given_back == []


def test_a_guardians_own_pattern_may_call_only_read_only_tools():
    graph = {
        "pattern": "graph",
        "options": {"nodes": {"pay": {"tool": "give_back", "arguments": {"amount": 1}}}},
    }
    team = desk(hooks=[{"when": "result", "policy": "p", "guardian": {"name": "Guard", "team": graph}}])
    with pytest.raises(InvalidInput, match="only read-only tools"):
        rehearse(team, "Task", ScriptedModel())


def test_a_hook_on_hosted_search_is_refused_since_it_could_check_nothing():
    team = desk(hooks=[{"when": "tool_call", "policy": "p", "tools": ["web_search"]}])
    with pytest.raises(InvalidInput, match="no hook can check it"):
        rehearse(team, "Task", ScriptedModel())


@pytest.mark.parametrize(("when", "tools"), [("result", ["python"]), ("turn", ["python"]), ("tool_call", [])])
def test_a_hook_whose_tools_would_switch_it_off_is_refused(when, tools):
    team = desk(hooks=[{"when": when, "policy": "p", "tools": tools}])
    with pytest.raises(InvalidInput, match=r"hooks\[0\]\.tools: with this the hook would check nothing"):
        rehearse(team, "Task", ScriptedModel())


def test_a_handoff_in_a_blocked_turn_does_not_take_effect():
    team = {
        "pattern": "handoff",
        "agents": [{"name": "A"}, {"name": "B"}],
        "hooks": [{"when": "turn", "policy": "p"}],
    }
    model = ScriptedModel(Calls(("handoff", {"to": "B", "note": "A secret"})), BLOCK, "Mine.", ALLOW)
    assert rehearse(team, "Task", model).result.output == "Mine."


@pytest.mark.parametrize(
    ("given", "words"), [("yes", "takes `true` or `false`"), ({"answer": True, "args": {}}, "field 'args'")]
)
def test_a_rehearsal_refuses_the_answers_that_a_stack_does(given, words):
    with pytest.raises(InvalidInput, match=words):
        rehearse(desk(), "Task", ScriptedModel(refunds(1), "Done"), config=GATED, person=lambda _: given)
    assert not given_back


def test_a_graph_nodes_value_is_the_tools_own_also_after_an_edit():
    node = {"tool": "give_back", "arguments": {"amount": 9}}
    graph = {"pattern": "graph", "options": {"nodes": {"a": node}}}
    edit = {"answer": True, "arguments": {"amount": 5}}
    result = rehearse(graph, "Task", ScriptedModel(), config=GATED, person=lambda _: edit).result
    assert (result.output, given_back) == ("refunded", [5])
