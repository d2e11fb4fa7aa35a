import pytest

import folkmoot
from folkmoot import Action, CallContext, schemas
from folkmoot.models.turns import chat_messages
from folkmoot.models.types import ModelError
from folkmoot.testing import Calls, ScriptedModel, World, rehearse

keys = []


@folkmoot.tool
def plus(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@folkmoot.tool(safe=True)
async def fetch_page(size: int, context: CallContext) -> str:
    keys.append(context.idempotency_key)
    return "страница " * size


@folkmoot.tool
def explode() -> None:
    raise RuntimeError("boom")


def user(model, *tools, **directions):
    team = {"pattern": "single", "agents": [{"name": "User", "tools": list(tools)}]}
    return rehearse(team, "Task", model, **directions)


def results(asked):
    return [message.text for message in asked.call.messages if message.role == "tool"]


def test_parallel_calls_each_get_their_own_result_although_their_ids_are_empty():
    model = ScriptedModel(Calls(("plus", {"a": 1, "b": 2}), ("plus", {"a": 3, "b": 4})), "Done")
    events = user(model, plus, shuffle=1).events
    assert results(model.asked[1]) == ["3", "7"]
    assert [event["type"] for event in events[3:5]] == ["step_started", "step_started"]
    *_, called, first, second = chat_messages(model.asked[1].call.messages)
    assert [call["id"] for call in called["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]
    assert first["tool_call_id"] != second["tool_call_id"]


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("plus", '{"a":'), "not valid JSON"),
        (("plus", "null"), "must be a JSON object"),
        (("plus", "[]"), "must be a JSON object"),
        (("plus", {"a": 1}), "b: field required"),
        (("pluss", {}), "did you mean 'plus'"),
        (("fetch_page", {"size": 1}), "unknown tool"),
        (("explode", ""), "RuntimeError: boom"),
    ],
)
def test_a_bad_call_is_an_error_that_the_model_reads(call, told):
    model = ScriptedModel(Calls(call), "Sorry")
    assert user(model, plus, explode).result.status == "completed"
    assert told in results(model.asked[1])[0]


def test_a_call_cut_off_by_the_output_cap_does_not_run():
    model = ScriptedModel(Calls(("plus", {"a": 1, "b": 2}), text="Let me", truncated=True), "Done")
    rehearsal = user(model, plus)
    assert "output limit" in results(model.asked[1])[0]
    assert "Let me" in model.asked[1].prompt
    assert rehearsal.result.details["truncated"] == ["User"]
    assert not any(event.get("kind") == "tool" for event in rehearsal.events)


def test_the_same_call_again_and_again_is_stopped_early_with_the_work_so_far():
    model = ScriptedModel(otherwise=Calls(("plus", {"a": 1, "b": 1}), text="It may be 2."))
    result = user(model, plus).result
    assert (result.stop_reason, result.output, len(model.asked)) == ("repeated_tool_call", "It may be 2.", 4)
    assert "made this call before" in model.asked[2].prompt


def test_a_turn_has_a_bound_on_its_tool_rounds():
    model = ScriptedModel(otherwise=lambda asked: Calls(("plus", {"a": len(asked.prompt), "b": 1})))
    team = {"pattern": "single", "agents": [{"name": "User", "tools": "plus", "max_tool_rounds": 3}]}
    assert rehearse(team, "Task", model).result.stop_reason == "max_tool_rounds"


def test_after_a_crash_only_a_safe_tool_runs_again():
    keys.clear()
    model = ScriptedModel(Calls(("plus", {"a": 1, "b": 2}), ("fetch_page", {"size": 1})), "Done")
    user(model, plus, fetch_page, lose=[2, 3])
    unsafe, safe = results(model.asked[1])
    assert "may or may not have taken effect" in unsafe
    assert (safe, len(keys)) == ("страница ", 1)


def test_a_huge_result_shrinks_first_and_calls_stay_with_their_results():
    def small_context(asked):
        return ModelError("context_overflow", "too long") if len(asked.prompt) > 9000 else "Done"

    lines = Calls(("plus", {"a": 1, "b": 2})), Calls(("fetch_page", {"size": 3000}))
    model = ScriptedModel(*lines, otherwise=small_context)
    assert user(model, plus, fetch_page).result.output == "Done"
    assert results(model.asked[-1])[0] == "3"
    assert "cut to fit" in results(model.asked[-1])[1]


def test_trimming_takes_a_call_and_its_result_together():
    calls = [Calls(("fetch_page", {"size": 10 + n})) for n in range(12)]
    model = ScriptedModel(*calls, ModelError("context_overflow", "too long"), "Done")
    user(model, fetch_page, replay=False)
    messages = model.asked[-1].call.messages
    called = [call["id"] for m in messages if m.role == "assistant" for call in m.extra["tool_calls"]]
    assert called == [m.extra["tool_call_id"] for m in messages if m.role == "tool"]
    assert 0 < len(called) < 12
    assert messages[0].text == "Task"


def test_an_agent_or_a_whole_team_can_be_a_tool():
    agents = [
        {"name": "Lead", "tools": ["Fact checker"]},
        {"name": "Fact checker", "role": "tool", "team": "pipeline"},
    ]
    model = ScriptedModel(Calls(("Fact_checker", {"task": "Is it so?"})), "a", "b", "It is so.", "Yes")
    assert rehearse({"pattern": "single", "agents": agents}, "Task", model).result.usage.calls == 5
    assert results(model.asked[-1]) == ["It is so."]


def test_of_two_calls_that_end_a_turn_one_takes_effect_and_the_others_still_run():
    @folkmoot.pattern
    async def passing(run):
        passed = []

        async def hand_on(arguments):
            passed.append(arguments["to"])

        action = Action("hand_on", "", schemas.record(to=schemas.choice("AB")), hand_on, ends_turn=True)
        await run.ask(run.agents[0], run.task, actions=[action])
        return passed

    model = ScriptedModel(
        Calls(
            ("hand_on", {"to": "Z"}),
            ("hand_on", {"to": " b"}),
            ("plus", {"a": 1, "b": 1}),
            ("hand_on", {"to": "A"}),
        )
    )
    rehearsal = rehearse({"pattern": "passing", "agents": [{"name": "U", "tools": [plus]}]}, "Task", model)
    assert rehearsal.result.output == ["B"]
    assert any(event.get("tool") == "plus" for event in rehearsal.events)


def pair(model, first, second, **directions):
    agents = [{"name": "Ann", **first}, {"name": "Bob", **second}]
    return rehearse({"pattern": "pipeline", "agents": agents}, "Task", model, **directions)


def test_the_board_keeps_to_permissions_and_tells_of_a_conflict():
    def write(section, **more):
        return Calls(("board_write", {"section": section, "text": f"my {section}", **more}))

    model = ScriptedModel(
        write("plan"),
        write("secret"),
        "Done",
        write("plan", expect_version=0),
        write("secret"),
        Calls(("board_read", {})),
        "Done",
    )
    pair(model, {"tools": "board"}, {"tools": "board", "reads": "plan", "writes": "plan"})
    conflict, forbidden, seen = results(model.asked[-1])
    assert "'plan' is at version 1, by Ann, not 0" in conflict
    assert forbidden.startswith("Error")
    assert "my plan" in seen
    assert "secret" not in seen


def test_messages_are_typed_and_reach_only_whom_they_are_for():
    def send(**fields):
        return Calls(("send_message", {"text": "Look", "to": "Bob", **fields}))

    good = {"task_id": "t1", "status": "partial", "confidence": 0.5}
    model = ScriptedModel(
        send(type="task_result", data=good | {"confidence": 7}),
        send(type="task_result", data=good),
        Calls(("read_messages", {})),
        "Done",
        Calls(("read_messages", {})),
        Calls(("read_messages", {})),
        "Done",
    )
    pair(model, {"tools": "mail"}, {"tools": "mail"})
    refused, _, own = results(model.asked[3])
    assert "data.confidence" in refused
    first, second = results(model.asked[-1])
    assert (own, second) == ("[]", "[]")
    assert '"status":"partial"' in first


def test_a_subscriber_hears_of_later_changes_by_others():
    @folkmoot.pattern(agents=[folkmoot.Agent(name="A"), folkmoot.Agent(name="B")])
    async def subscribing(run):
        a, b = run.agents
        await run.board.write("plan", "before", by=b)
        await run.board.subscribe("plan", by=a)
        for section, author in (("plan", a), ("other", b), ("plan", b)):
            await run.board.write(section, f"by {author.name}", by=author)
        return [(mail.type, mail.text, mail.data["version"]) for mail in await run.board.inbox(a)]

    assert rehearse("subscribing", "Task", ScriptedModel()).result.output == [["changed", "by B", 3]]


def test_a_task_is_claimed_once_and_only_after_what_it_needs():
    model = ScriptedModel(
        Calls(("task_add", {"description": "dig"})),
        Calls(("task_add", {"description": "plant", "depends_on": ["task-1"]})),
        Calls(("task_claim", {})),
        "Done",
        Calls(
            ("task_claim", {"id": "task-1"}),
            ("task_claim", {"id": "task-2"}),
            ("task_complete", {"id": "task-1", "result": "x"}),
        ),
        "Done",
    )
    pair(model, {"tools": "tasks"}, {"tools": "tasks"})
    taken, blocked, not_his = results(model.asked[-1])
    assert "in_progress, with Ann" in taken
    assert "waits for task-1" in blocked
    assert "not in progress with Bob" in not_his


def test_a_memory_outlives_its_run():
    team, world = {"pattern": "single", "agents": [{"name": "Aide", "memory": "customer-7"}]}, World()
    rehearse(
        team,
        "Hi",
        ScriptedModel(Calls(("remember", {"topic": "drink", "text": "Likes tea"})), "Ok"),
        world=world,
    )
    later = ScriptedModel("Tea?")
    rehearse(team, "Hi again", later, world=world)
    assert "drink: Likes tea" in later.asked[0].prompt


def test_a_swarms_own_notes_leave_the_notice_about_web_search_alone():
    team = {"pattern": "swarm", "agents": [{"name": "A", "tools": ["web_search"]}], "options": {"rounds": 1}}
    details = rehearse(team, "Task", ScriptedModel(otherwise="An idea")).result.details
    assert details["notes"] == [{"agent": "A 1", "text": "An idea"}]
    assert details["notices"] == ["scripted has no hosted web search, so A went without"]


def test_web_search_degrades_with_a_note_where_the_provider_has_none():
    model = ScriptedModel("From memory")
    assert "no hosted web search" in user(model, "web_search").result.details["notices"][0]
    assert (model.asked[0].call.web_search, model.asked[0].call.tools) == (False, None)
