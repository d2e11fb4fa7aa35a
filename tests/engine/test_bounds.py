import pytest

import folkmoot
from folkmoot import InvalidInput
from folkmoot.config.operator import load_team
from folkmoot.engine import branches
from folkmoot.models.structured import read_structured
from folkmoot.teamwork import flow
from folkmoot.testing import ScriptedModel, rehearse

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def test_references_that_stand_for_billions_of_checks_are_given_up():
    levels = {f"l{n}": DIALECT | {"anyOf": [{"$ref": f"#/$defs/l{n + 1}"}] * 10} for n in range(12)}
    schema = DIALECT | {"$ref": "#/$defs/l0", "$defs": levels | {"l12": {"type": "string"}}}
    assert "20,000 of the schema's references" in read_structured("1", schema, truncated=False)[1]


def test_a_pattern_that_backtracks_for_years_is_given_up_and_others_still_work():
    schema = {"type": "string", "pattern": "^(a|aa)+$"}
    assert "take too long" in read_structured(f'"{"a" * 200}!"', schema, truncated=False)[1]
    assert read_structured('"aaa"', schema, truncated=False) == ("aaa", None)
    assert "does not match" in read_structured('"b"', schema, truncated=False)[1]


def graph_asking_for(schema):
    return {"pattern": "graph", "options": {"nodes": {"draft": {"agent": "Writer", "schema": schema}}}}


@pytest.mark.parametrize(
    ("team", "input", "refusal"),
    [
        ({"pattern": "single", "output_schema": {"description": "x" * 70_000}}, "Task", "65,536 bytes"),
        ({"pattern": "single", "output_schema": {"patternProperties": {"a": {}}}}, "Task", "propertyNames"),
        (graph_asking_for({"description": "x" * 70_000}), "Task", "65,536 bytes"),
        (graph_asking_for({"patternProperties": {"a": {}}}), "Task", "propertyNames"),
        ("map", [0] * 100_001, "100,000 items"),
        ({"pattern": "vote", "agents": [{"name": str(n)} for n in range(1001)]}, "Task", "at most 1000"),
    ],
    ids=["schema", "patterns", "a node's schema", "a node's patterns", "items", "agents"],
)
def test_past_a_limit_a_task_is_refused(team, input, refusal):
    with pytest.raises(InvalidInput, match=refusal):
        rehearse(team, input, ScriptedModel())


def test_teams_nest_eight_deep():
    team = "single"
    for _ in range(8):
        team = {"pattern": "single", "agents": [{"name": "Inner", "team": team}]}
    assert rehearse(team, "Task", ScriptedModel("Deep")).result.output == "Deep"
    with pytest.raises(InvalidInput, match="8 deep"):
        rehearse({"pattern": "single", "agents": [{"name": "Inner", "team": team}]}, "Task", ScriptedModel())


def test_yaml_aliases_count_as_what_they_expand_to(tmp_path):
    lines = [f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 10)}]" for n in range(12)]
    (file := tmp_path / "team.yaml").write_text("\n".join(["pattern: single", "options:", *lines]))
    with pytest.raises(InvalidInput, match="100,000 values"):
        load_team(file)


def test_a_list_longer_than_what_runs_at_once_is_worked_through_in_order(monkeypatch):
    monkeypatch.setattr(flow, "MOST_AT_ONCE", 3)
    model = ScriptedModel(otherwise=lambda asked: asked.call.messages[-1].text)
    assert rehearse("map", list("abcdefgh"), model, shuffle=1).result.output == list("abcdefgh")


def test_a_crowded_run_narrows_its_fan_outs_and_only_a_runaway_fails(monkeypatch):
    monkeypatch.setattr(branches, "CROWD", 12)
    monkeypatch.setattr(branches, "MAX_BRANCHES", 40)
    team = {"pattern": "map", "agents": [{"name": "Inner", "team": "map"}]}
    result = rehearse(team, [[0] * 10] * 10, ScriptedModel(otherwise="x"), replay=False).result
    assert result.output == [["x"] * 10] * 10

    @folkmoot.pattern
    async def runaway(run):
        while True:
            run.spawn(run.sleep(1))

    assert rehearse("runaway", "Task", ScriptedModel()).result.stop_reason == "too_wide"
