import random

import pytest

from folkmoot import InvalidInput
from folkmoot.teamwork.choices.stopping import chance_of_leading
from folkmoot.testing import ScriptedModel, anything_valid, rehearse
from tests.patterns.scripts import BROKEN, team

CUT_OFF = "A reply that is too long for its cap. Answer: 1"


def voted(lines, weights=None, replay=False, **options):
    agents = [
        {"name": str(at), "weight": weights[at] if weights else 1, "max_output_tokens": 5}
        for at in range(len(lines))
    ]
    model = ScriptedModel(otherwise=lambda asked: lines[int(asked.agent)])
    return rehearse(team("vote", *agents, **options), "Which?", model, replay=replay, shuffle=1).result


def test_exact_stopping_never_changes_the_winner():
    chance, saved = random.Random(6), 0
    for _ in range(150):
        size = chance.randint(2, 9)
        lines = chance.choices(["1", "1.0", "2", "3", BROKEN, CUT_OFF], [4, 2, 3, 1, 1, 1], k=size)
        weights = chance.choice([None, chance.choices([0.1, 0.2, 0.3, 1, 2], k=size)])
        quorum = chance.choice([1, chance.randint(1, size)])
        whole, early = (voted(lines, weights, quorum=quorum, stop_early=rule) for rule in ("never", "exact"))
        ends = [(r.status, r.output, r.details.get("answer"), r.details.get("tied")) for r in (whole, early)]
        assert ends[0] == ends[1], (lines, weights, quorum)
        saved += whole.usage.calls - early.usage.calls
    assert saved > 50


@pytest.mark.parametrize(
    ("lines", "rule", "calls"),
    [
        ("aaaaa", True, 3),
        ("aabab", "exact", 4),
        ("aabb", "exact", 4),
        ("a" * 20, "exact", 11),
        ("a" * 20, "adaptive", 4),
        ("ab" + "a" * 18, "adaptive", 7),
        ("aaaaa", False, 5),
    ],
)
def test_it_asks_no_more_than_it_takes(lines, rule, calls):
    assert voted(lines, replay=True, stop_early=rule).usage.calls == calls


def test_the_chance_of_leading_is_that_of_the_beta_distribution():
    assert [chance_of_leading(*votes) for votes in [(0, 0), (1, 0), (2, 1), (500, 500)]] == [
        0.5,
        0.75,
        11 / 16,
        0.5,
    ]


def test_samples_stop_early_and_the_judge_gets_those_that_agree():
    model = ScriptedModel(by_agent={"Sampler": ["Answer: 42"] * 4}, otherwise=anything_valid)
    result = rehearse(
        team("self_consistency", samples=30, stop_early="adaptive"), "Six sevens?", model
    ).result
    assert (result.details["answer"], result.usage.calls, len(result.details["not_asked"])) == ("42", 5, 26)


@pytest.mark.parametrize(
    "asked",
    [
        team("vote", method="authority", stop_early="exact"),
        team("vote", "A", {"name": "B", "weight": 2}, stop_early="adaptive"),
        team("self_consistency", overrule=True, stop_early="exact"),
    ],
)
def test_what_needs_every_voter_cannot_stop_early(asked):
    with pytest.raises(InvalidInput, match=r"options\.stop_early"):
        rehearse(asked, "Which?", ScriptedModel())
