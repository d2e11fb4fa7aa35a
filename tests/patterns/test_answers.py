from itertools import combinations

import pytest

from folkmoot.teamwork.choices.answers import answer_in, match_key
from folkmoot.work.votes import Ballots, count

# The answers in a row are one answer, and no two rows are.
ROWS = [
    ["1000", "1,000", "1000.0", "$1000", "$1,000.00", "+1000", "1000.", "**1000**", "1000 dollars"],
    ["7000", r"\boxed{7000}", r"$\boxed{7{,}000}$", r"\$7,000", r"\(7000\)", "$ 7000"],
    ["Python", "python", "PYTHON.", '"Python"', "`Python`", "*Python*", "**Python.**", " Python "],
    ["New York", "new  york"],
    ["café", "cafe\u0301"],
    ["0.5", ".5", "1/2", "0.50", r"\frac{1}{2}"],
    ["-5", "\u22125", "-$5", "$-5"],
    ["50%", "50 %", "50.0%", "50 percent"],
    ["1,000 km", "1000km", "1000 KM"],
    ["€1,000", "€1000"],
    *(
        [alone]
        for alone in (
            *(
                "C",
                "C++",
                "C#",
                "A",
                "A*",
                "A+",
                "A-",
                ".NET",
                "NET",
                "cafe",
                "Maße",
                "Masse",
                "no",
                "not Python",
            ),
            *("5", "5!", "--5", "-$-5", "<5", ">5", "5 million", "5 m", "5 mW", "5 MW", "5 Mb", "5 MB", "50"),
            *("1,5", "15", "1.5", "1 5", "1-5", "1:5", "0,500", "500", "007", "7", "1/0", "0", "1/3", "0.33"),
            *(
                "£1000",
                "1,2,3",
                "123",
                "1.2.3",
                "(1, 2)",
                "[1, 2]",
                "2**3",
                "23",
                "__init__",
                "init",
                "?",
                ".",
            ),
            *("12345678901234567890", "12345678901234567891", "x²", "x2"),
        )
    ),
]


@pytest.mark.parametrize("row", [row for row in ROWS if len(row) > 1], ids=lambda row: row[0])
def test_one_answer_written_differently_is_one(row):
    assert {answer: match_key(answer) for answer in row} == dict.fromkeys(row, match_key(row[0]))


def test_different_answers_are_never_one():
    assert [(a[0], b[0]) for a, b in combinations(ROWS, 2) if match_key(a[0]) == match_key(b[0])] == []


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Six sevens.\nAnswer: 42", "42"),
        ("Six sevens.\r\nanswer:42\r\n", "42"),
        ("Six sevens. Answer: 42", "42"),
        ("Answer: 41\nNo, wait.\nFinal answer: 42\nI hope that helps.", "42"),
        ("Answer: 41. No, wait. Answer: 42", "42"),
        ("**Answer:** 42", "42"),
        ("**Answer**: 42", "42"),
        ("**Answer: 42**.", "42"),
        ("*Answer:* A*", "A*"),
        ("`Answer: 42`", "42"),
        ("* Answer: A*", "A*"),
        ("### Answer:\n\n42", "42"),
        ("Answer: **kwargs", "**kwargs"),
        ("Answer: -5", "-5"),
        ("Answer: 12:05", "12:05"),
        ("Answer: 42\nAnswer: ...", "42"),
        ("Six sevens.\nSo the answer is 42", "42"),
        ('{"why": "Answer: 41", "answer": 42}', "42"),
        ('{"answer": 0}', "0"),
        ('{"answer": false}', "false"),
        ('Here it is:\n```json\n{"Answer": "42"}\n```', "42"),
        ("The answer to this question is 42", "42"),
        ("Python", "Python"),
        ("A wrong answer: 41", "A wrong answer: 41"),
    ],
)
def test_the_answer_is_found_as_models_write_it(reply, answer):
    assert answer_in(reply) == answer


@pytest.mark.parametrize(
    "unit", ["`", "*", '"', "9", "9,999", " ", "Answer:\n", ". Answer:", "the answer is"]
)
def test_a_huge_reply_is_still_read(unit):
    assert match_key(answer_in(f"{unit * 50_000}x")).endswith("x")


def test_fractional_weights_tie_exactly():
    ballots = Ballots(answers={"a": "x", "b": "X", "c": "y"}, weights={"a": 0.1, "b": 0.2, "c": 0.3})
    assert count(ballots).tied == ["x", "y"]
