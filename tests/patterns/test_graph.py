import pytest

import folkmoot
from folkmoot import InvalidInput, StepError
from folkmoot.teamwork.graphs.expressions import evaluate
from folkmoot.testing import ScriptedModel, rehearse
from tests.patterns.plans import slow, spans
from tests.patterns.scripts import BROKEN, prompts


@folkmoot.tool
def times(number: float, by: int = 2) -> float:
    """Multiply."""
    return number * by


def edge(source, target, when=None, loops=None, **more):
    return {
        "from": list(source),
        "to": "end" if target == "end" else list(target),
        "when": when,
        "max_loops": loops,
        **more,
    }


def team(names, *edges, output=None, **nodes):
    """Each letter is a node, with an agent named by its capital."""
    nodes = {name: {"agent": name.upper()} for name in names} | nodes
    agents = [{"name": name.upper()} for name in names]
    return {
        "pattern": "graph",
        "agents": agents,
        "options": {"nodes": nodes, "edges": edges, "output": output},
    }


def echo(**lines):
    return ScriptedModel(by_agent=lines, otherwise=lambda asked: f"<{asked.agent}>")


def path(result):
    return "".join(result.details["path"])


def test_the_default_graph_revises_until_the_reviewer_approves():
    model = ScriptedModel(
        "one", {"feedback": "Shorter.", "approved": False}, "two", {"feedback": "", "approved": True}
    )
    result = rehearse("graph", "Go.", model).result
    assert (result.output, result.stop_reason) == ("two", "end")
    assert all(mark in prompts(model, "Writer")[1] for mark in ("one", "Shorter."))


def test_branches_run_side_by_side_and_their_join_runs_once():
    played = rehearse(
        team("abcde", edge("a", "bc"), edge("c", "d"), edge("bd", "e")), "Go.", echo(), call_s=slow(B=9)
    )
    assert spans(played, "D")[0][1] < spans(played, "B")[0][1] == spans(played, "E")[0][0]
    assert (path(played.result), played.result.output) == ("abcde", "<E>")


def test_a_join_after_a_skipped_branch_runs_once_with_the_live_input():
    model = echo()
    graph = team(
        "abcde", edge("a", "b", "a == '<A>'"), edge("a", "c", False), edge("c", "d"), edge("bd", "e")
    )
    result = rehearse(graph, "Go.", model).result
    assert (path(result), result.details["states"]["d"], "<B>" in prompts(model, "E")[0]) == (
        "abe",
        "skipped",
        True,
    )


@pytest.mark.parametrize(
    ("names", "edges", "expected"),
    [
        pytest.param(
            "abcd",
            [edge("ab", "c"), edge("c", "d"), edge("d", "c", "visits.d < 2", 5)],
            "abcdcd",
            id="to a join",
        ),
        pytest.param(
            "abc", [edge("ab", "c"), edge("c", "a", "visits.c < 2", 5)], "abcac", id="to one of its inputs"
        ),
        pytest.param(
            "abc", [edge("ab", "c"), edge("c", "ab", "visits.c < 2", 5)], "abcabc", id="to both of them"
        ),
        pytest.param(
            "abcd",
            [edge("a", "bc"), edge("bc", "a", "visits.a < 2", 5), edge("bc", "d")],
            "abcabcd",
            id="from two reviewers",
        ),
        pytest.param(
            "abc", [edge("a", "bc"), edge("b", "a", "visits.b < 2", 5)], "ababc", id="with a way out midway"
        ),
        pytest.param(
            "abc",
            [edge("a", "b", "visits.a < 3"), edge("b", "a", None, 5), edge("a", "c", "visits.a == 3")],
            "ababac",
            id="while",
        ),
        pytest.param(
            "abc",
            [
                edge("a", "b"),
                edge("b", "b", "visits.b % 2 == 1", 5),
                edge("b", "c"),
                edge("c", "a", "visits.c < 2", 5),
            ],
            "abbcabbc",
            id="nested",
        ),
    ],
)
def test_a_loop_runs_each_node_once_a_pass_and_what_follows_once(names, edges, expected):
    result = rehearse(team(names, *edges), "Go.", echo(), shuffle=1).result
    assert (path(result), result.stop_reason) == (expected, "end")


@pytest.mark.parametrize(
    ("way_out", "status", "nodes"), [(None, "completed", "aaab"), ("a == 'ok'", "exhausted", "aaa")]
)
def test_a_loop_that_runs_out_says_so(way_out, status, nodes):
    result = rehearse(team("ab", edge("a", "a", None, 2), edge("a", "b", way_out)), "Go.", echo()).result
    assert (result.status, result.stop_reason, path(result)) == (status, "max_loops", nodes)


def test_a_graph_that_reaches_no_end_fails_unless_an_edge_ends_it():
    never = edge("a", "b", "a == 'go'")
    assert rehearse(team("ab", never), "Go.", echo()).result.error.code == "dead_end"
    assert rehearse(team("ab", never, edge("a", "end", "a != 'go'")), "Go.", echo()).result.output == "<A>"


def test_a_join_gets_two_results_and_one_error_but_no_tool_acts_on_them():
    model = echo(B=[BROKEN])
    graph = team("abcd", edge("abc", "d"), edge("d", "t"), t={"tool": "times", "arguments": {"number": 1}})
    result = rehearse(graph, "Go.", model).result
    assert all(mark in prompts(model, "D")[0] for mark in ("<A>", "`b` FAILED", "<C>"))
    assert (result.status, path(result), result.output["d"]) == ("failed", "abcd", "<D>")


def test_an_error_edge_handles_a_failure():
    graph = team("abc", edge("a", "b"), edge("a", "c", "errors.a.contains('broken')", on_error=True))
    result = rehearse(graph, "Go.", echo(A=[BROKEN])).result
    assert (result.status, result.output) == ("completed", "<C>")


def test_a_tool_fans_out_over_a_list_in_order_with_arguments_from_expressions():
    node = {
        "tool": "times",
        "for_each": "input.filter(n, n > 1.5)",
        "arguments": {"number": "item", "by": 10},
    }
    assert rehearse(team("", t=node), [1, 2, 3.5], ScriptedModel(), shuffle=3).result.output == [20, 35]


@pytest.mark.parametrize(("allowed", "status"), [(0, "failed"), (1, "completed")])
def test_a_failed_item_is_reported_and_the_rest_go_on(allowed, status):
    graph = team("a", a={"agent": "A", "for_each": "input", "max_failures": allowed, "concurrency": 1})
    result = rehearse(graph, ["x", "y", "z"], ScriptedModel("1", BROKEN, "3")).result
    assert (result.status, result.details["items"]["a"]) == (
        status,
        ["1", {"error": "A: this model is broken"}, "3"],
    )


def test_a_person_sends_a_teams_work_back():
    nodes = {"t": {"team": "Crew"}, "p": {"person": "Publish?", "choices": ["yes", "no"]}}
    graph = team("", edge("t", "p"), edge("p", "t", "p == 'no'", 3), output="t", **nodes)
    answers = iter(["no", "yes"])
    graph["agents"] = [{"name": "Crew", "team": "single"}]
    assert (
        rehearse(graph, "Go.", ScriptedModel("one", "two"), person=lambda _: next(answers)).result.output
        == "two"
    )


@pytest.mark.parametrize("condition", ["a.score > 1", "a", "1 / 0 == 1", "'%9d' % 1 != ''"])
def test_a_condition_that_cannot_be_decided_fails_the_run(condition):
    result = rehearse(team("ab", edge("a", "b", condition)), "Go.", echo()).result
    assert (result.status, result.stop_reason, result.output) == ("failed", "bad_expression", {"a": "<A>"})


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (team("ab", edge("a", "b"), edge("b", "a")), "options.edges: .*cycle.*max_loops"),
        (team("ab", edge("a", "b", None, 2)), r"edges\[0\].max_loops"),
        (team("ab", edge("a", "z")), r"edges\[0\].to: unknown node"),
        (team("ab", edge("a", "b", "a ==")), r"edges\[0\].when: .*not a CEL"),
        (team("ab", edge("a", "b", "inptu == 1")), "did you mean 'input'"),
        (team("ab", edge("a", "b", "__import__('os')")), "unknown function"),
        (team("ab", edge("a", "b", "(" * 50 + "a" + ")" * 50)), "too deeply"),
        (team("ab", edge("a", "b", "'" + "\\n" * 40)), "backslashes"),
        (
            team("abcd", edge("ab", "c"), edge("c", "d"), edge("c", "a", None, 1), edge("d", "b", None, 1)),
            "overlap",
        ),
        (team("a", b={"agent": "Z"}), "nodes.b.agent: unknown agent"),
        (team("a", b={"team": "A"}), "nodes.b.team"),
        (team("a", b={"agent": "A", "tool": "times"}), "exactly one"),
        (team("a", b={"tool": "tims"}), "did you mean 'times'"),
        (team("a", input={"agent": "A"}), "a node's name"),
    ],
)
def test_a_graph_that_cannot_run_is_refused_at_load(graph, message):
    with pytest.raises(InvalidInput, match=message):
        rehearse(graph, "Go.", ScriptedModel())


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("n >= 7.5 && n == 8.0", True),
        ("m.map(key, key)", ["z", "a"]),
        ("{'k': [m.z, has(m.q), m.a == null]}", {"k": [1, False, True]}),
        ("none == null && n != null", True),
        ("'x' + string(n)", "x8"),
    ],
)
def test_expressions_work_on_json_as_it_comes(source, value):
    assert evaluate(source, {"n": 8, "m": {"z": 1, "a": None}, "none": None}) == value


@pytest.mark.parametrize(
    "source",
    [
        "l.all(a, l.all(b, l.all(c, true))) || true",
        "['xx']" + ".map(s, s + s + s + s)" * 30,
        "[l]" + ".map(s, [s, s, s])" * 30,
    ],
)
def test_an_expression_that_would_run_or_grow_without_end_is_stopped(source):
    with pytest.raises(StepError, match="steps"):
        evaluate(source, {"l": list(range(1000))})


@pytest.mark.parametrize(
    "source",
    ["||".join(["m.typo"] * 60), "&&".join(["m.typo"] * 60), "l.all(n, m.typo)", "l.exists(n, m.typo)"],
)
def test_many_errors_in_one_expression_give_the_first(source):
    with pytest.raises(StepError, match="no such member in mapping: 'typo'"):
        evaluate(source, {"m": {}, "l": list(range(100))})


def test_a_retry_pays_only_for_what_failed():
    graph = team("abcd", edge("a", "d", on_error=True), edge("b", "c"))
    failed = rehearse(graph, "Go.", echo(A=[BROKEN]), call_s=slow(B=3))
    assert failed.retry(ScriptedModel("mended")).result.output == {"a": "mended", "c": "<C>"}
