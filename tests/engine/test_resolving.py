import pytest

from folkmoot import InvalidInput
from folkmoot.client.tasks import make_task
from folkmoot.config.operator import Config
from folkmoot.journal.entries import to_entry, to_record
from folkmoot.resolving.resolver import Resolver
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.testing import ScriptedModel, rehearse
from folkmoot.tools.info import ToolInfo


def resolve(team, tools=(), **config):
    offered = {name: ToolInfo(name=name, source=source, queue="q") for name, source in tools}
    resolver = Resolver(known_patterns(), Config.model_validate({"default_model": "m", **config}), offered)
    return resolver.resolve(make_task(team, "input").team), resolver


def with_tools(*tools):
    return {"pattern": "single", "agents": [{"name": "A", "tools": list(tools)}]}


@pytest.mark.parametrize(
    ("team", "message"),
    [
        ("debat", "did you mean 'debate'"),
        ({"pattern": "debate", "limit": {}}, "team.limit: unknown field 'limit'; did you mean 'limits'"),
        ({"pattern": "debate", "options": {"round": 1}}, "options.round: .*did you mean 'rounds'"),
        ({"pattern": "debate", "options": {"mode": "concensus"}}, "did you mean 'consensus'"),
        ({"pattern": "debate", "limits": {"max_calls": 0}}, "limits.max_calls: .*greater than 0"),
        ({"pattern": "debate", "agents": [{"name": "A"}]}, "at least 2"),
        ({"pattern": "debate", "agents": [{"name": "A"}, {"name": "a"}]}, "2 agents are named"),
        ({"pattern": "map", "agents": [{"name": "A", "role": "reducr"}]}, "did you mean 'reducer'"),
        ({"pattern": "map", "agents": [{"name": "A", "team": "singel"}]}, r"agents\[0\].team.pattern: "),
        (
            {"pattern": "single", "output_schema": {"$ref": "file:///etc/passwd"}},
            "must point into the schema",
        ),
        (with_tools("ask_usr"), r"agents\[0\].tools\[0\]: .*did you mean 'ask_user'"),
        (with_tools("A"), "each other's tools"),
        ({"pattern": "single", "approvals": [{"mail": {"timeout_s": 5}}]}, "approvals: a list holds only"),
        ({"pattern": "single", "approvals": {"mail": False}}, "approvals.mail: expected keys and values"),
        ({"pattern": "graph", "options": {"nodes": {"a b": {}}}}, "options.nodes.a b: a node's name"),
    ],
)
def test_a_mistake_names_its_field_and_the_near_match(team, message):
    with pytest.raises(InvalidInput, match=message):
        resolve(team)


@pytest.mark.parametrize("name", ["a\nb", "a\tb", "a\x00", "\x1b[2Ja", "a\x9bb", "a\u2028b"], ids=ascii)
def test_no_name_holds_a_control_character_and_neither_does_the_refusal(name):
    for fields in (
        {"agents": [{"name": name}]},
        {"agents": [{"name": "A", "memory": name}]},
        {"agents": [{"name": "A", "writes": [name]}]},
        {"agents": [{"name": "A", "specialities": {name: 1}}]},
        {"hooks": [{"when": "turn", "policy": "p", "guardian": {"name": name}}]},
        {"board": name},
        {"model": name},
        {"options": {"tasks": [{"id": name, "description": "d"}]}},
    ):
        with pytest.raises(InvalidInput, match="cannot hold a line break or control character") as refusal:
            resolve({"pattern": "conversation", **fields})
        assert refusal.value.message.isprintable()


@pytest.mark.parametrize(
    "name", ["Zo\u00eb\u00a0B.", "\u0645\u06cc\u200c\u0631", "\U0001f469\u200d\U0001f52c"]
)
def test_a_name_may_be_in_any_script(name):
    assert resolve({"pattern": "single", "agents": [{"name": f"{name}\n"}]})[0].agents[0].name == name


def test_a_journal_stays_readable_whatever_its_agents_were_named():
    record = to_record(rehearse("single", "Task", ScriptedModel("Done")).journal[0])
    record["team"]["agents"][0]["name"] = "a\tb"
    assert to_entry(record).team.agents[0].name == "a\tb"


def test_models_pass_down_from_the_stack_to_the_team_to_its_agents():
    inner = {"pattern": "pipeline", "agents": [{"name": "X"}, {"name": "Y", "model": "own"}]}
    team, _ = resolve(
        {"pattern": "debate", "agents": [{"name": "A"}, {"name": "B", "model": "b", "team": inner}]}
    )
    assert [agent.model for agent in (*team.agents, *team.agents[1].team.agents)] == ["m", "b", "b", "own"]


def test_allow_models_binds_nested_teams_the_judge_and_guardians():
    guardian = {"when": "turn", "policy": "p", "guardian": {"name": "G", "model": "dear"}}
    inner = {"name": "A", "team": {"pattern": "single", "model": "dear"}}
    for fields in ({"agents": [inner]}, {"judge": {"quick_model": "dear"}}, {"hooks": [guardian]}):
        with pytest.raises(InvalidInput, match="unknown model 'dear'"):
            resolve({"pattern": "single", **fields}, allow_models=["m"])


def test_a_task_can_tighten_a_named_teams_limits_and_not_loosen_them():
    teams = {"review": {"pattern": "debate", "limits": {"max_calls": 10, "max_tokens": 500}}}
    team, _ = resolve({"pattern": "review", "limits": {"max_calls": 99, "max_tokens": 100}}, teams=teams)
    assert (team.pattern, team.limits.max_calls, team.limits.max_tokens) == ("debate", 10, 100)
    with pytest.raises(InvalidInput, match="agents: 'review' is a named team"):
        resolve({"pattern": "review", "agents": [{"name": "Mine"}]}, teams=teams)


@pytest.mark.parametrize("team", ["debate", {"pattern": "review", "options": {"rounds": 99}}])
def test_without_inline_teams_only_the_operators_run_as_they_are(team):
    config = {"teams": {"review": {"pattern": "debate"}}, "inline_teams": False}
    assert resolve("review", **config)[0].pattern == "debate"
    with pytest.raises(InvalidInput, match="only its own teams"):
        resolve(team, **config)


def test_a_team_that_contains_itself_is_refused():
    with pytest.raises(InvalidInput, match="contains itself"):
        resolve("loop", teams={"loop": {"pattern": "single", "agents": [{"name": "A", "team": "loop"}]}})


def test_resolving_leaves_the_operators_team_as_it_was():
    config = Config.model_validate(
        {"default_model": "m", "teams": {"t": with_tools("board") | {"approvals": ["mail"]}}}
    )
    before = config.model_dump()
    Resolver(known_patterns(), config).resolve("t")
    assert config.model_dump() == before


def test_tools_of_one_name_are_told_apart_or_refused_with_both_sources():
    tools = [("crm.find", "crm"), ("wiki.find", "wiki"), ("crm__find", "my_tools")]
    assert resolve(with_tools("crm", "wiki"), tools)[0].agents[0].tools == ["crm.find", "wiki.find"]
    with pytest.raises(InvalidInput, match="both crm and wiki"):
        resolve(with_tools("find"), tools)
    with pytest.raises(InvalidInput, match=r"of crm and .* of my_tools"):
        resolve(with_tools("crm.find", "crm__find"), tools)


@pytest.mark.parametrize("key", ["crm", "refund", "crm.refund"])
def test_the_operators_rule_finds_a_tool_by_any_of_its_names(key):
    config = Config.model_validate({"default_model": "m", "tools": {key: {"approval": "required"}}})
    resolver = Resolver(
        known_patterns(), config, {"crm.refund": ToolInfo(name="crm.refund", source="crm", queue="q")}
    )
    resolver.resolve(make_task(with_tools("crm"), "input").team)
    assert resolver.tools["crm.refund"].approval == "required"


def test_allow_models_leaves_the_operators_own_default_usable():
    team, _ = resolve(
        {"pattern": "single", "agents": [{"name": "A", "model": "fast"}]}, allow_models=["fast"]
    )
    assert (team.agents[0].model, team.judge.model) == ("fast", "m")
