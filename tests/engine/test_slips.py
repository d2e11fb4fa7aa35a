"""Slips in one's own pattern or test are named, and give no wrong result."""

import asyncio

import pytest

import folkmoot
from folkmoot import InvalidInput
from folkmoot.task import Task
from folkmoot.teamwork import pattern
from folkmoot.testing import Calls, ScriptedModel, rehearse
from folkmoot.validation import parse


@pytest.fixture(autouse=True)
def _forget_patterns(monkeypatch):
    monkeypatch.setattr(pattern, "_declared", pattern.known_patterns())


def test_a_wrong_argument_is_placed_at_the_authors_line():
    @folkmoot.pattern
    async def by_name(run):
        await run.ask("Assistant", run.task)

    assert "at test_slips.py:" in rehearse(by_name, "Task", ScriptedModel()).result.error.message


def test_sleeping_with_asyncio():
    @folkmoot.pattern
    async def sleepy(run):
        await asyncio.sleep(1)

    assert "run.sleep" in rehearse(sleepy, "Task", ScriptedModel()).result.error.message


def test_one_criterion_is_not_split_into_letters():
    @folkmoot.pattern
    async def scoring(run):
        await run.judge.score("Work", "It is short.")

    model = ScriptedModel({"issues": [], "score": 9})
    rehearse(scoring, "Task", model)
    assert "- It is short." in model.asked[0].prompt


def test_a_function_that_was_not_declared():
    def plain():
        pass

    with pytest.raises(InvalidInput, match=r"tools\[0\]: declare plain with @folkmoot.tool"):
        rehearse({"pattern": "single", "agents": [{"name": "A", "tools": [plain]}]}, "Task", ScriptedModel())
    with pytest.raises(InvalidInput, match=r"declare plain with @folkmoot.pattern"):
        rehearse(plain, "Task", ScriptedModel())


@pytest.mark.parametrize(
    ("schema", "words"), [({"name": "string"}, "'name' is no keyword"), (list[str], "or a pydantic model")]
)
def test_an_output_schema_that_is_none(schema, words):
    with pytest.raises(InvalidInput, match=f"output_schema: .*{words}"):
        rehearse({"pattern": "single", "output_schema": schema}, "Task", ScriptedModel())
    nodes = {"only": {"agent": "A", "schema": schema}}
    with pytest.raises(InvalidInput, match=f"nodes.only.schema: .*{words}"):
        rehearse(
            {"pattern": "graph", "agents": [{"name": "A"}], "options": {"nodes": nodes}},
            "Task",
            ScriptedModel(),
        )


def test_a_script_that_lacks_its_brackets():
    with pytest.raises(TypeError, match="is a list of lines"):
        ScriptedModel(by_agent={"Writer": "Hello"})
    with pytest.raises(TypeError, match="each call is a pair"):
        Calls("add", {"a": 1})


def test_a_teams_field_beside_the_team():
    with pytest.raises(InvalidInput, match="unknown field 'limits'; it belongs to the team"):
        parse(Task, {"team": "debate", "input": "Task", "limits": {"max_calls": 5}})


def test_a_reply_that_is_only_an_objects_address_is_none():
    class Mute:
        pass

    class Ticket:
        def __str__(self):
            return "T-17"

    def ending(value):
        clerk = folkmoot.agent(name="clerk")(lambda prompt: value)
        team = {"pattern": "single", "agents": [{"name": "Clerk", "function": clerk}]}
        return rehearse(team, "Task", ScriptedModel()).result

    assert ending(Ticket()).output == "T-17"
    assert "the class Mute has no text" in ending(Mute()).error.message
