"""The scorers and the statistics, with no stack."""

import random
from fractions import Fraction
from pathlib import Path

import openpyxl
import pytest

from folkmoot import InvalidInput
from folkmoot.comparing import inference, scorers
from folkmoot.comparing.numbers import final_number
from folkmoot.comparing.questions import Question, Terms, questions_in
from folkmoot.comparing.scorers import contains, exact, numeric
from folkmoot.comparing.scoring import find_scorer
from folkmoot.datafiles import read_table
from folkmoot.teamwork.choices.answers import answer_in


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("She has 3 left, so she makes $1,234.50.", "1234.5"),
        ("16 - 7 = <<16-7=9>>9 eggs\n#### 18", 18),
        ("2 and 3 make 5\nA: -5", -5),
        ("**Answer:** 18 dollars, for 9 eggs\nI hope that 1 of these helps.", 18),
        ("Answer: 16 - 7 = 9", 9),
        ("So it is $\\boxed{\\frac{3}{4}}$ of the 8.", "3/4"),
        ("\\boxed{12{,}000}", 12000),
        ('{"answer": 7, "confidence": 0.9}', 7),
        ("Es sind 1.234,5 Liter, also 2,5", "2.5"),
        ("1.234,5 Liter", "1234.5"),
        ("It takes 1 1/2 hours", "3/2"),
        ("pages 10-12", 12),
        ("a loss of -$5 or \u22127", -7),
        ("the list 1,2,3", 3),
        ("an area of 12 m2, or 12 m^2", 12),
        ("about 1.5e3", 1500),
        ("Rs 1,00,000", 100000),
        ("just .5", "1/2"),
        ("The answer is 18.\n\nLet me know if you want 1 more!", 18),
        ("The answer is **18**.\n\nCheck: 9 x 2, with 16 eggs", 18),
        ("**Final Answer**\n\n18\n\nThat took 3 steps", 18),
        ("<answer>18</answer> after 3 steps", 18),
        ("She makes **$18** a day from 9 eggs.", 18),
        ("**Step 3:** she makes 18", 18),
        ("Answer: In 3 days she earns $54.", 54),
        ("Answer: 18 (16 - 7 = 9 eggs at $2)", 18),
        ("Answer: 2 * (16 - 7) = 18", 18),
        ("So the answer is 18, since 3 + 4 = 7", 18),
        ("Answer:\n1. She sells 9 eggs\n2. She makes $18", 18),
        ("\\boxed{5}. No, \\boxed{18} for 9 eggs", 18),
        ("Answer: 70 000", 70000),
        ("\\boxed{70\\,000}", 70000),
        ("\\boxed{70,\\!000}", 70000),
        ("\\boxed{2\\frac{1}{2}}", "5/2"),
        ("Answer: 2½", "5/2"),
        ("Answer: 3 \\times 10^{8}", 3 * 10**8),
        ("no idea", None),
        ("9" * 5000, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_final_number_of_a_reply(text, number):
    assert final_number(text) == (number and Fraction(number))


def expected_in(path, **terms):
    table = read_table(path, ["input", "expected"])
    return numeric.targets(questions_in(table), Terms(delimiter=table.delimiter, **terms))


@pytest.mark.parametrize(
    "text",
    [
        "input,expected\na,1.5\nb,1234\nc,-0.125\n",
        'input,expected\na,$1.50\nb,"1,234"\nc,(0.125)\n',
        "\ufeffSums\n\nInput;EXPECTED\na;1,5\n;\nb;1.234\nc;-0,125\n",
        "input\texpected\na\t1,50 €\nb\t1\u00a0234,00\nc\t0,125-\n",
        "input;expected\na;1,5 kg\nb;1.234 kg\nc;-0,125 °C\n",
        "input;expected\na;R$ 1,5\nb;ca. 1.234\nc;-0,125 m2\n",
        "input;expected\na;1.5\nb;1'234\nc;\u22121.25E-01\n",
    ],
)
def test_expected_numbers_as_spreadsheets_write_them(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert expected_in(tmp_path / "a.csv") == [1.5, 1234, -0.125]


def test_a_number_that_may_be_two_is_refused_until_its_mark_is_given(tmp_path):
    (tmp_path / "a.csv").write_text("input;expected\na;7\nb;1,250\n")
    with pytest.raises(InvalidInput, match=r"row 3: '1,250' may be 1250 or 1.25; .* --decimal"):
        expected_in(tmp_path / "a.csv")
    assert expected_in(tmp_path / "a.csv", decimal=",") == [7, 1.25]


def test_a_stored_number_keeps_its_point_among_decimal_commas(tmp_path):
    book = openpyxl.Workbook()
    for row in [("input", "expected"), ("a", "2,5"), ("b", 1.125)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert expected_in(tmp_path / "a.xlsx") == [2.5, 1.125]


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("", "empty"),
        ("n/a", "no number"),
        ("#DIV/0!", "formula"),
        ("3-Apr", "a date"),
        ("4 Mar", "a date"),
        ("2024-03-04", "several"),
    ],
)
def test_an_expected_cell_that_is_no_number_is_named(tmp_path, cell, problem):
    (tmp_path / "a.csv").write_text(f"input,expected\na,1\nb,{cell}\n")
    with pytest.raises(InvalidInput, match=f"row 3: .*{problem}"):
        expected_in(tmp_path / "a.csv")


def test_numbers_must_be_equal_unless_a_tolerance_is_given():
    assert not numeric.score("1000000000000001", Fraction(10**15), Terms())["score"]
    assert not numeric.score("3.14", Fraction("3.1416"), Terms())["score"]
    assert numeric.score("3.14", Fraction("3.15"), Terms(tolerance=0.01))["score"]


@pytest.mark.parametrize(
    ("output", "expected", "is_exact", "is_within"),
    [
        ("Paris.", "paris", True, True),
        ("It is large.\nAnswer: **Paris**", "Paris", True, True),
        ("Surely Paris", "Paris", False, True),
        ("I know", "no", False, False),
        ("180 or 18.5 or 2.18", "18", False, False),
        ("It is 18.", "18", False, True),
        ("C++", "C++", True, True),
        ("C++", "C", False, False),
        ("-18 or 18/5", "18", False, False),
        ("New **York**", "New York", False, True),
        ("It is 1,250", "1250", False, True),
        ("The answer is Paris.\n\nHope that helps!", "Paris", True, True),
        ("The answer is (B).", "B", True, True),
        ("Answer: B) Paris", "B", True, True),
        ("A) Rome\nB) Paris", "A", False, True),
        ('```json\n{"a":1}\n```', '{"a": 1}', True, False),
        ('{"a": true}', '{"a": 1}', False, False),
        ('{"answer": "a", "n": 1}', '{"answer": "a", "n": 2}', False, False),
        ("首都是北京市", "北京", False, True),
        ({"a": 1, "b": 2}, '{"b": 2, "a": 1}', True, False),
    ],
)
def test_exact_and_contains(output, expected, is_exact, is_within):
    assert exact.score(output, expected)["score"] == is_exact
    assert contains.score(output, [expected.casefold()]) == is_within


@pytest.mark.parametrize("scorer", [exact, contains])
def test_every_scorer_reads_a_column_of_decimal_commas(tmp_path, scorer):
    (tmp_path / "a.csv").write_text("input;expected\na;7,5\nb;1.250\nc;1,125\n")
    table = read_table(tmp_path / "a.csv", ["input", "expected"])
    targets = scorer.targets(questions_in(table), Terms(delimiter=table.delimiter))
    for outputs, is_right in [(["7.5", "1,250", "1.125"], True), (["75", "1.25", "1125"], False)]:
        for output, target in zip(outputs, targets, strict=True):
            score = scorer.score(f"Answer: {output}", target)
            assert (score["score"] if scorer is exact else score) == is_right


@pytest.mark.parametrize(("cell", "number"), [("(5)", -5), ("2.5-", -2.5), ("1.25E+03", 1250), ("7.00", 7)])
def test_every_scorer_reads_a_number_in_its_cells_format(cell, number):
    questions = [Question(2, "a", cell, {})]
    assert contains.score(f"It is {number}.", *contains.targets(questions, Terms()))
    for output in (cell, number):
        assert exact.score(output, *exact.targets(questions, Terms()))["score"]


@pytest.mark.parametrize(("expected", "is_right"), [("1500000", True), ("1.5", True), ("1500", False)])
def test_millions_count_with_or_without_the_word(expected, is_right):
    assert numeric.score("Answer: $1.5 million", Fraction(expected), Terms())["score"] == is_right


def test_a_list_of_choices_is_not_taken_for_a_closing_answer():
    assert answer_in("Two and two.\nA: 4") == "4"
    for text in ("A: Paris", "Choose:\nA: Paris\nB: Rome", "Notes\n#### 2 ways"):
        assert answer_in(text) == text


def ones(right, wrong, value=1):
    return [[value]] * right + [[0]] * wrong


def test_right_or_wrong_gives_the_textbook_figures():
    assert inference.score_interval(ones(81, 182)) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert inference.score_interval(ones(0, 20)) == pytest.approx((0, 0.1611), abs=1e-4)
    assert inference.p_value(ones(9, 40) + ones(1, 0, -1)) == 22 / 1024
    assert inference.p_value(ones(220, 0) + ones(180, 0, -1)) == pytest.approx(0.0511, abs=2e-4)
    assert inference.holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])


def test_repeats_that_agree_add_no_certainty():
    once = ones(4, 6)
    often = [cluster * 10 for cluster in once]
    for figure in (inference.score_interval, inference.difference_interval, inference.p_value):
        assert figure(often) == pytest.approx(figure(once))


@pytest.mark.parametrize(("rows", "repeats"), [(10, 1), (40, 1), (15, 5)])
def test_intervals_cover_the_truth_and_equal_teams_are_seldom_told_apart(rows, repeats):
    chance, trials, covered, spans_zero, alarms = random.Random(1), 300, 0, 0, 0
    for _ in range(trials):
        ease = [chance.betavariate(0.7, 0.3) for _ in range(rows)]
        one, other = ([[chance.random() < p for _ in range(repeats)] for p in ease] for _ in range(2))
        paired = [[a - b for a, b in zip(x, y, strict=True)] for x, y in zip(one, other, strict=True)]
        (low, high), (least, most) = inference.score_interval(one), inference.difference_interval(paired)
        covered += low <= 0.7 <= high
        spans_zero += least <= 0 <= most
        alarms += inference.p_value(paired) < inference.ALPHA
    assert min(covered, spans_zero) >= 0.9 * trials  # Wilson itself covers 92% at 10 rows
    assert alarms <= 0.05 * trials


def test_the_example_file_is_read():
    assert expected_in(Path(__file__).parents[2] / "examples/compare/sums.csv")[:3] == [84, 7.5, 1250]


def test_a_long_run_of_digits_and_commas_is_read_in_one_pass():
    assert final_number("1" + ",11" * 100_000) == 11


async def test_a_new_built_in_scorer_is_one_file(tmp_path, monkeypatch):
    (tmp_path / "short.py").write_text('HEEDS = ("tolerance",)\nscore = lambda output: len(output) < 5\n')
    monkeypatch.setattr(scorers, "__path__", [*scorers.__path__, str(tmp_path)])
    scorer = find_scorer("short")
    grade = await scorer.grade(Question(1, "Why?", None, {}), {"output": "No."}, None, Terms())
    assert (grade.score, scorer.heeds, scorer.needs_expected) == (1, ("tolerance",), False)
