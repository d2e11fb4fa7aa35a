import pytest

from folkmoot import InvalidInput
from folkmoot.testing import ScriptedModel, rehearse
from tests.patterns.scripts import BROKEN, team


def voted(*lines, agents="ABC", **options):
    return rehearse(team("vote", *agents, **options), "Which?", ScriptedModel(*lines)).result


def test_the_majority_wins_in_a_voters_own_spelling():
    result = voted("Answer: 900", "It adds up.\nAnswer: $1,000", {"answer": 1000.0})
    assert (result.output, result.stop_reason) == ("It adds up.\nAnswer: $1,000", "majority")
    assert (result.details["answer"], result.details["confidence"], result.details["tied"]) == (
        "$1,000",
        2 / 3,
        [],
    )
    assert result.details["tally"] == [
        {"answer": "$1,000", "votes": 2, "voters": ["B", "C"]},
        {"answer": "900", "votes": 1, "voters": ["A"]},
    ]


def test_voters_answer_alone_in_plain_text():
    model = ScriptedModel(otherwise="Answer: teal")
    assert rehearse("vote", "Which?", model).result.usage.calls == 3
    assert not any("teal" in asked.prompt or asked.call.json_schema for asked in model.asked)


def test_a_tie_is_explicit_and_half_is_no_majority():
    result = voted("Answer: C", "Answer: C++", "Answer: C#")
    assert (result.stop_reason, result.details["tied"]) == ("tie", ["C", "C++", "C#"])
    assert voted("x", "x", "y", "z", agents="ABCD").stop_reason == "plurality"


@pytest.mark.parametrize(("options", "answer"), [({}, "y"), ({"method": "majority"}, "x")])
def test_weights_count_unless_a_plain_majority_is_asked_for(options, answer):
    assert (
        voted("x", "x", "y", agents=["A", "B", {"name": "C", "weight": 3}], **options).details["answer"]
        == answer
    )


@pytest.mark.parametrize("scale", [1e-12, 0.1, 1e12])
def test_only_the_ratios_of_the_weights_matter(scale):
    agents = [{"name": name, "weight": weight * scale} for name, weight in zip("ABC", (1, 2, 3), strict=True)]
    assert voted("x", "x", "y", agents=agents).stop_reason == "tie"
    assert voted("x", "y", "y", agents=agents).details["confidence"] == pytest.approx(5 / 6)


@pytest.mark.parametrize(("ruling", "settled"), [("go.", ("Go", 1 / 3)), ("Zig", ("Zig", 0))])
def test_an_authority_may_overrule_the_count(ruling, settled):
    result = voted("Rust", "Rust", "Go", f"Answer: {ruling}", method="authority")
    assert (result.stop_reason, result.details["answer"], result.details["confidence"]) == (
        "authority",
        *settled,
    )


def test_a_failed_voter_is_reported_and_only_a_missed_quorum_fails_the_vote():
    result = voted("x", BROKEN, "x")
    assert (result.status, result.details["failures"][0]["agent"]) == ("completed", "B")
    result = voted("x", BROKEN, "x", quorum=3)
    assert (result.status, result.stop_reason) == ("failed", "no_quorum")


def test_a_reply_that_was_cut_off_is_no_vote():
    result = voted("Answer: 1234", "Answer: 99", agents=[{"name": "A", "max_output_tokens": 2}, "B"])
    assert (result.details["answer"], result.details["abstained"]) == ("99", ["A"])


def test_a_quorum_above_the_number_of_voters_is_refused():
    with pytest.raises(InvalidInput, match=r"options\.quorum"):
        voted(quorum=4)
