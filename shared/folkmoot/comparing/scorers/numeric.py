"""The output's final number is the expected one."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from folkmoot.comparing.expected import settled
from folkmoot.comparing.numbers import final_number, numbers_in, readings, with_scales
from folkmoot.comparing.questions import Question, Terms
from folkmoot.datafiles.table import at_row
from folkmoot.errors import InvalidInput
from folkmoot.task import as_text
from folkmoot.teamwork.choices.answers import marked_answer

HEEDS = ("decimal", "tolerance")

_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
_A_DATE = re.compile(rf"\d\d?(?:-|\.? ){_MONTH}|{_MONTH}[- ]\d\d?", re.I)
_ROUNDING = Fraction(1, 10**12)  # what a spreadsheet's arithmetic leaves in a fraction's last digits


def targets(questions: Sequence[Question], terms: Terms) -> list[Any]:
    found = []
    for question, cell in zip(questions, settled(questions, terms), strict=True):
        with at_row(question.number):
            found.append(_expected(as_text(cell)))
    return found


def _expected(text: str) -> Fraction:
    if _A_DATE.fullmatch(text):
        raise InvalidInput(f"the expected answer {text!r} is a date; did a spreadsheet make it of a number?")
    if values := readings(text):
        return values.get(".", values.get(",", Fraction()))
    count = len(numbers_in(marked_answer(text) or text))
    if not count or (count > 1 and not marked_answer(text)):
        problem = "has several numbers, and marks none as the answer" if count else "has no number"
        raise InvalidInput(f"the expected answer {text[:80]!r} {problem}; mend it, or use another --score")
    number = final_number(text)
    assert number is not None
    return number


def score(output: Any, expected: Fraction, terms: Terms) -> dict[str, Any]:
    if (number := final_number(text := as_text(output))) is None:
        return {"score": 0, "note": "no number"}
    slack = max(Fraction(str(terms.tolerance)), _ROUNDING * abs(expected) * (expected.denominator > 1))
    if abs(number - expected) > slack and (scaled := with_scales(text)) != text:  # unless asked in millions
        number = final_number(scaled) or number
    read = f"{float(number):.15g}" if abs(number) < 10**300 else "a very large number"
    return {"score": abs(number - expected) <= slack, "note": f"read as {read}"}
