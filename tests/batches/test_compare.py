import csv
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.support.model_server import Reply, schema_of

COLUMNS = ("--input", "question", "--expected", "ANSWER")


def team(name, instructions=None, **fields):
    agents = [{"name": "Solver", "instructions": instructions or name}]
    Path(f"{name}.json").write_text(json.dumps({"pattern": "single", "agents": agents} | fields))
    return "--team", f"{name}.json"


def by_name(findings):
    return {team["name"]: team for team in findings["teams"]}


def answers():
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def sums(cli, model, word):
    """20 questions. The `expert` gets all right, and anyone else the even ones."""

    def respond(body):
        n = int(re.search(r"double (\d+)", json.dumps(body["messages"]))[1])
        is_right = n % 2 == 0 or "expert" in body["messages"][0]["content"]
        return f"I took {n} twice.\nAnswer: {2 * n if is_right else -1}"

    model.respond = respond
    Path("sums.csv").write_text(
        "Question,Answer\n" + "".join(f"{word} double {n},{2 * n}\n" for n in range(20))
    )
    return "compare", "sums.csv", *COLUMNS, "--score", "numeric"


def test_a_better_team_is_named_and_an_equal_one_is_not(cli, model, sums):
    findings = cli(*sums, *team("expert"), *team("twin"), "--json")
    single, expert, twin = findings["teams"]
    assert [(t["name"], t["n"], t["score"]) for t in findings["teams"]] == [
        ("single", 20, 0.5),
        ("expert", 20, 1),
        ("twin", 20, 0.5),
    ]
    assert single["interval"] == pytest.approx([0.2993, 0.7007], abs=1e-4)
    assert (expert["difference"]["wins"], expert["difference"]["adjusted_p"]) == (10, 4 / 1024)
    assert findings["verdict"].splitlines() == [
        "expert: better than single by 50.0 points.",
        "twin: no clear difference from single.",
    ]
    assert sum(t["tokens"] for t in findings["teams"]) * 0.001 == pytest.approx(findings["spent_usd"])
    assert twin["stop_reasons"] == {"answered": 20}
    runs = cli("ls", "--label", f"comparison={findings['comparison']}", "--json")
    assert {run["priority"] for run in runs} == {"background"}
    assert re.search(r"expert +20 +100.0% \(84 to 100\) +\+50.0", cli(*sums, *team("expert")).stdout)
    assert len(model.requests) == 60


def test_only_what_is_missing_or_changed_is_paid_for(cli, model, sums):
    def new_runs(*options):
        before, findings = len(model.requests), cli(*sums, *options, "--json")
        assert findings["runs"]["new"] == len(model.requests) - before
        return findings["runs"]["new"], findings["teams"][0]["n"]

    assert new_runs(*team("a"), "--limit", "2") == (4, 2)
    assert new_runs(*team("a"), "--limit", "3") == (2, 3)
    assert new_runs(*team("a"), "--limit", "3", "--repeat", "2") == (6, 6)
    assert new_runs(*team("a", "Changed."), "--limit", "3", "--repeat", "2") == (6, 6)


def test_a_failed_run_scores_zero_and_its_retry_counts_the_steps_that_it_kept(cli, model, sums):
    healthy = model.respond
    model.respond = lambda body: Reply(status=400) if "tighten" in str(body) else healthy(body)
    command = (*sums, "--team", "pipeline", "--limit", "1", "--json")
    failed = by_name(cli(*command))["pipeline"]
    assert (failed["n"], failed["score"], failed["failed"]) == (1, 0, 1)  # though its partial work is right
    model.respond = healthy
    retried = by_name(cli(*command))["pipeline"]
    assert (retried["score"], retried["failed"], retried["calls"]) == (1, 0, 3)


def test_the_voting_baseline_costs_about_what_the_team_does(cli, sums):
    voters = [{"name": f"V{n}", "instructions": "You are an expert. Be brief."} for n in range(5)]
    teams = by_name(
        cli(*sums, *team("five", pattern="vote", agents=voters), "--limit", "2", "--vote", "--json")
    )
    vote = teams[teams["five"]["difference_from_vote"]["against"]]
    assert (vote["role"], vote["score"]) == ("vote", 0.5)
    assert vote["cost_usd"] == pytest.approx(teams["five"]["cost_usd"], rel=0.25)
    assert by_name(cli(*sums, "--limit", "2", "--voters", "4", "--json"))["vote of 4"]["calls"] == 8


def test_a_budget_buys_whole_rows_and_is_never_passed(cli, model, sums):
    first = cli(*sums, *team("expert"), "--max-calls", "11", "--csv", "out.csv", "--json", status=1)
    assert len(model.requests) == 11
    assert (first["rows"], first["left_out"]) == (5, {"the budget ran out": 15})
    assert [(t["n"], t["failed"]) for t in first["teams"]] == [(first["rows"], 0)] * 2
    assert sum(row["score"] != "" for row in answers()) == 11
    assert cli(*sums, *team("expert"), "--json")["rows"] == 20
    assert len(model.requests) == 40


def test_the_baseline_is_asked_to_mark_its_answer_and_a_verdict_on_form_says_so(cli, model, word):
    model.respond = lambda body: "Answer: Paris" if "`Answer: ...`" in str(body) else "The capital is Paris."
    Path("a.csv").write_text(f"input,expected\n{word},Paris\n")
    findings = cli("compare", "a.csv", "--team", "vote", *team("unasked"), "--json")
    assert {t["name"]: t["score"] for t in findings["teams"]} == {"single": 1, "vote": 1, "unasked": 0}
    assert "only the form of the answers" in findings["verdict"] and "(1 of unasked)" in findings["verdict"]


def test_a_budget_in_dollars(cli, sums):
    findings = cli(*sums, *team("expert"), "--budget", "0.9", "--json", status=1)
    assert 0 < findings["spent_usd"] <= 0.9


def test_the_judge_needs_no_expected_column_and_is_not_paid_twice(cli, model, word):
    def respond(body):
        if schema_of(body):
            asked = json.loads(body["messages"][-1]["content"].partition("\n")[0])
            assert asked["criteria"] == ["It rhymes"]
            return json.dumps({"reason": "So it reads.", "score": 9 if "poet" in asked["candidate"] else 2})
        return body["messages"][0]["content"]

    model.respond = respond
    Path("a.jsonl").write_text(f'"{word} a"\n"{word} b"\n')
    command = ("compare", "a.jsonl", *team("poet"), "--score", "judge", "--criteria", "It rhymes", "--json")
    for _ in range(2):
        findings = cli(*command)
        assert [(t["score"], t["calls"]) for t in findings["teams"]] == [(0.2, 2), (0.9, 2)]
        assert findings["judging"]["calls"] == 4
    assert len(model.requests) == 8


def test_a_judge_that_fails_costs_no_team_a_point(cli, model, word):
    model.respond = lambda body: Reply(status=400) if schema_of(body) else "Hello"
    Path("a.jsonl").write_text(f'"{word}"\n')
    findings = cli("compare", "a.jsonl", "--criteria", "Kind", "--html", "out.html", "--json", status=1)
    assert (findings["teams"], findings["left_out"]) == ([], {"the judge gave no score (bad_request)": 1})


def test_ones_own_scorer_gets_what_it_names_and_may_add_figures(cli, model, sums):
    Path("mine.py").write_text(
        "def score(said, wanted): return said.endswith(' ' + wanted)\n"
        "async def rich(row, result): return {'score': 0.25, 'answer': int(row['Answer'])}\n"
        "def broken(output): return 7\n"
        "def unnamed(output): return {'right': True}\n"
    )
    command = ("compare", "sums.csv", *COLUMNS, "--limit", "2", "--json", "--score")
    assert cli(*command, "mine.py")["teams"][0]["score"] == 0.5
    assert cli(*command, "mine.py:rich")["teams"][0]["metrics"] == {"answer": 1}
    assert re.search(
        "row 2: .* from 0 to 1, not 7", cli(*command, "mine.py:broken", status=2)["error"]["message"]
    )
    assert "needs the key 'score'" in cli(*command, "mine.py:unnamed", status=2)["error"]["message"]
    assert len(model.requests) == 2


def test_text_stays_text_in_the_report_and_the_sheet(cli, model, word):
    markup = '</pre><img src=x onerror="alert(1)">'
    model.respond = lambda body: "=1+1;@A1" if "<b>" in str(body["messages"][0]) else markup
    Path("a.jsonl").write_text(json.dumps({"input": f"+{word}{markup}", "expected": markup}))
    cli("compare", "a.jsonl", *team("<b>"), "--csv", "out.csv", "--html", "out.html")
    assert [(row["input"][:2], row["output"]) for row in answers()] == [("'+", markup), ("'+", "'=1+1;'@A1")]

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(Path("out.html").read_text())
    assert "svg" in tags
    assert not {"img", "b", "script", "link", "src", "href"} & set(tags)
    assert {markup, "<b>", f"folkmoot show {answers()[1]['run']}"} <= set(texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--team", "debat"), "debate"),
        (("--score", "numerc"), "numeric"),
        (("--score", "nowhere.py:f"), "cannot load the scorer nowhere.py"),
        (("--expected", "solution"), "solution"),
        (("--expected", "question"), "the same column"),
        (("--criteria", "Kind"), "need --score judge"),
        (("--score", "judge", "--judge-model", "nobody"), "--judge-model"),
        (("--csv", "./sums.csv"), "overwrite"),
        (("--html", "nowhere/out.html"), "No such file"),
        (("--budget", "week"), "month"),
        (("--budget", "0"), "more than 0"),
        (("--repeat", "9999"), "100,000 runs"),
    ],
)
def test_a_fault_is_named_before_anything_is_paid_for(cli, model, sums, options, message):
    assert message in cli(*sums, *options, "--json", status=2)["error"]["message"]
    assert not model.requests


def test_show_names_what_went_wrong(cli, client, model, word):
    model.respond = lambda body: "I agree."
    id = client.run("group_chat", word)["id"]
    assert "echo: Designer only echoed the others" in cli("show", id).output
    assert "Spent the most" in cli("show", id).output
    assert [problem["kind"] for problem in cli("show", id, "--json")["diagnosis"]["problems"]] == ["echo"] * 2


def test_latent_is_refused_on_a_server_with_the_way_out(cli, word):
    assert "folkmoot[latent]" in cli("submit", "latent", word, "--json", status=2)["error"]["message"]


@pytest.mark.parametrize("scorer", ["exact", "contains"])
def test_every_scorer_that_asks_for_the_decimal_mark_takes_it(cli, model, word, scorer):
    Path("one.csv").write_text(f"input;expected\n{word};1,250\n")
    command = ("compare", "one.csv", "--score", scorer, "--json")
    assert "--decimal" in cli(*command, status=2)["error"]["message"]
    model.respond = lambda _: "Answer: 1250"
    assert cli(*command, "--decimal", ".")["teams"][0]["score"] == 1
