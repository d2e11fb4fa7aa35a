import json
import re
from pathlib import Path

import pytest

from folkmoot.config.operator import Config
from folkmoot.errors import InvalidInput
from folkmoot.factcheck.pattern import FactCheckOptions
from folkmoot.factcheck.story import make_up
from folkmoot.models.types import ModelError
from folkmoot.testing import ScriptedModel, rehearse
from folkmoot.testing.stage import World
from tests.factcheck.readers import careful

DOCUMENTS = {
    "2023-01-05.txt": "The hall has 40 seats.",
    "new.txt": "Date: 2 May 2024\nThe hall now has 55 seats and 3 doors.",
}
OLD = {"document": "2023-01-05.txt", "quote": "The hall has 40 seats", "stance": "supports"}
NEW = {"document": "new.txt", "quote": "The hall now has 55 seats", "stance": "contradicts"}
FALSE = NEW | {"quote": "The hall has 99 seats"}
PLAIN = {"pattern": "fact_check", "options": {"split": "sentences"}}
CLAIM = "The hall has 40 seats."
SMALL = make_up(4)


def says(*evidence, correction=""):
    return {"evidence": list(evidence), "correction": correction}


def check(model, text=CLAIM, team=PLAIN, documents=DOCUMENTS, **directions):
    return rehearse(team, text, model, {"documents": documents}, **directions)


def test_the_newer_document_overrides_and_the_verdict_lands_on_the_board():
    model, world = ScriptedModel(says(OLD, NEW, correction="The hall has 55 seats.")), World()
    output = check(model, team=PLAIN | {"board": "desk"}, world=world).result.output
    assert output["text"] == "The hall has 55 seats."
    (row,) = output["verdicts"]
    assert (row["verdict"], row["document"], row["date"]) == ("superseded", "new.txt", "2024-05-02")
    assert json.loads(world.boards["named/desk"].sections["claim 1"]) == row
    assert "[new.txt, page 1, dated 2024-05-02]" in model.asked[0].prompt


@pytest.mark.parametrize(
    "correction", ["The hall has 60 seats.", "The hall has 5.5 seats.", "55 seats", CLAIM, CLAIM[:-1]]
)
def test_a_correction_with_a_figure_from_nowhere_or_a_mere_fragment_is_not_used(correction):
    output = check(ScriptedModel(says(NEW, correction=correction))).result.output
    assert output["text"] == f"{CLAIM} [contradicted]"


def test_a_false_quote_goes_back_to_the_checker():
    model = ScriptedModel(says(OLD, FALSE), says(NEW))
    assert check(model).result.output["text"] == f"{CLAIM} [contradicted]"
    assert "99 seats" in model.asked[1].prompt


def test_a_checker_that_keeps_to_a_false_quote_gives_no_verdict_and_the_result_says_so():
    model = ScriptedModel(by_agent={"Checker 1": [says(OLD, FALSE)] * 3, "Checker 2": [says()]})
    played = check(model, [CLAIM, "The hall is blue."])
    result = played.result
    assert (result.stop_reason, result.details["failures"][0]["code"]) == ("partly_checked", "invalid_output")
    assert result.output["text"] == f"{CLAIM} [not checked]\n\nThe hall is blue. [no source found]"
    again = played.retry(ScriptedModel(says(NEW))).result
    assert (again.stop_reason, again.usage.calls) == ("checked", 1)


def test_it_fails_if_no_claim_could_be_checked():
    result = check(ScriptedModel(otherwise=ModelError("auth", "Bad key.")), team="fact_check").result
    assert (result.status, result.stop_reason) == ("failed", "auth")


@pytest.mark.parametrize(
    ("merged", "is_used"),
    [
        ("It has 55 seats and 3 doors.", True),
        ("It has 56 seats and 3 doors.", False),
        ("It has 55 seats and 2 doors.", False),
        ("Here it is:\nIt has 55 seats and 3 doors.", False),
    ],
)
def test_two_corrections_of_one_sentence_are_merged_and_the_rest_is_left_alone(merged, is_used):
    claims = [{"sentence": 2, "claim": CLAIM}, {"sentence": 2, "claim": "The hall has 2 doors."}]
    lines = {
        "Splitter": [{"claims": claims}],
        "Checker 1": [says(NEW, correction="It has 55 seats and 2 doors.")],
        "Checker 2": [
            says(NEW | {"quote": "55 seats and 3 doors"}, correction="It has 40 seats and 3 doors.")
        ],
        "Editor": [merged],
    }
    result = check(
        ScriptedModel(by_agent=lines), "# Our hall\n\n- It has 40 seats and\n  2 doors.\n", "fact_check"
    ).result
    marked = f"It has 40 seats and\n  2 doors. [contradicted: {CLAIM}] [contradicted: The hall has 2 doors.]"
    assert result.output["text"] == f"# Our hall\n\n- {merged if is_used else marked}\n"
    assert result.details["no_claim"] == ["Our hall"]


def test_a_model_without_tools_works_from_its_first_search():
    model = ScriptedModel(otherwise=careful)
    model.takes_tools = False
    result = check(model, SMALL.stories[0][0], "fact_check", SMALL.archive, lose={2, 5}).result
    assert (result.usage.calls, result.output["counts"]["supported"]) == (1 + 4, 2)
    assert not any(asked.call.tools for asked in model.asked)


SHORT = PLAIN | {"agents": [{"name": "Checker", "max_output_tokens": 200}]}


def picks(words, stance, correction=""):
    def line(asked):
        number = re.search(rf"^(\d)\. .*{words}", asked.prompt, re.M)[1]
        return {"line": int(number), "stance": stance, "correction": correction}

    return line


def test_a_model_with_short_replies_picks_a_line_and_then_one_that_could_overrule_it():
    model = ScriptedModel(picks("40", "supports"), picks("55", "contradicts", "The hall has 55 seats."))
    output = check(model, team=SHORT).result.output
    assert output["text"] == "The hall has 55 seats."
    (row,) = output["verdicts"]
    assert (row["verdict"], row["quote"]) == ("superseded", "The hall now has 55 seats and 3 doors")
    assert len(re.findall(r"^\d\. ", model.asked[1].prompt, re.M)) == 1


def test_a_true_claim_is_never_set_against_an_aside_of_its_own_document():
    model = ScriptedModel(picks("40", "supports"))
    documents = {"a.txt": f"{CLAIM} Please pass this on to your colleagues."}
    assert check(model, team=SHORT, documents=documents).result.output["text"] == CLAIM
    assert "colleagues" not in model.asked[0].prompt


@pytest.mark.parametrize("stance", ["unrelated", "supports"])
def test_a_line_that_is_unrelated_or_has_other_figures_supports_nothing(stance):
    assert check(ScriptedModel(picks("55", stance)), team=SHORT).result.output["counts"] == {"not_found": 1}


def test_a_server_that_refuses_tools_is_asked_without():
    def line(asked):
        return ModelError("bad_request", "it does not support tools") if asked.call.tools else says(OLD)

    result = check(ScriptedModel(otherwise=line)).result
    assert result.output["counts"] == {"supported": 1}
    assert "does not support tools" in result.details["without_tools"]


def test_a_limit_keeps_the_verdicts_so_far_and_a_retry_pays_for_the_rest():
    team = PLAIN | {"limits": {"max_calls": 5}}
    stopped = check(ScriptedModel(otherwise=careful), SMALL.stories[0][0], team, SMALL.archive, replay=False)
    assert stopped.result.status == "exhausted"
    assert [row["verdict"] for row in stopped.result.output["verdicts"]].count("unchecked") == 3
    rest = stopped.retry(ScriptedModel(otherwise=careful), replay=False).result
    assert (rest.stop_reason, rest.usage.calls) == ("checked", 3)


@pytest.mark.parametrize("team", ["fact_check", "fact_check_single", "fact_check_handoff"])
def test_it_is_refused_without_documents(team):
    with pytest.raises(InvalidInput, match="needs documents"):
        check(ScriptedModel(), team=team, documents={})


def test_the_operators_rules_hold_over_a_shipped_team():
    def most_calls(team, **config):
        played = check(ScriptedModel(says()), team=team, config=Config(**config))
        return played.journal[0].team.limits.max_calls

    assert most_calls(PLAIN) == most_calls("desk", teams={"desk": PLAIN}) == 2000
    assert most_calls(PLAIN, ceilings={"max_calls": 50}) == 50
    with pytest.raises(InvalidInput, match="only its own teams"):
        most_calls("fact_check", inline_teams=False)


def test_the_tutorial_names_every_option_and_its_team_file_is_valid(tmp_path):
    page = (Path(__file__).parents[2] / "docs/fact-checker.md").read_text()
    assert [name for name in FactCheckOptions.model_fields if f"| `{name}` |" not in page] == []
    (file := tmp_path / "team.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    claims = {"claims": [{"sentence": 1, "claim": CLAIM}]}
    assert check(ScriptedModel(claims, says(OLD)), team=file).result.output["counts"] == {"supported": 1}
