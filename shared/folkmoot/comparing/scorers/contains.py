"""The output has the expected words in it, or each of a list of them."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import regex

from folkmoot.comparing.expected import settled
from folkmoot.comparing.numbers import respelt
from folkmoot.comparing.questions import Question, Terms
from folkmoot.errors import InvalidInput
from folkmoot.task import as_text

HEEDS = ("decimal",)

_IN_A_WORD = r"[\p{Latin}\p{Cyrillic}\p{Greek}\d]"  # other scripts may run their words together


def targets(questions: Sequence[Question], terms: Terms) -> list[Any]:
    found = []
    for question, cell in zip(questions, settled(questions, terms), strict=True):
        parts = cell if isinstance(cell, list) else [cell]
        found.append([_plain(part) for part in parts])
        if not (parts and all(found[-1])):
            raise InvalidInput(f"row {question.number}: every output contains an empty answer")
    return found


def score(output: Any, expected: list[str]) -> bool:
    text = _plain(output)
    return all(regex.search(_whole(part), text) for part in expected)


def has(output: Any, words: str) -> bool:
    return bool(part := _plain(words)) and score(output, [part])


def _plain(value: Any) -> str:
    text = unicodedata.normalize("NFKC", respelt(as_text(value))).replace("**", "")
    return " ".join(text.replace("\u2019", "'").replace("\u2212", "-").casefold().split())


def _whole(part: str) -> str:
    """`no` is not in `know`, `can` in `can't` or `C` in `C++`, nor 18 in 180, 18.5 or -18."""
    before = rf"(?<!{_IN_A_WORD})" * bool(regex.match(_IN_A_WORD, part))
    before += r"(?<!\d[.,/]|(?<!\w)-)" * part[0].isdigit()
    after = rf"(?!{_IN_A_WORD}|'t\b|\+\+|#)" * bool(regex.match(_IN_A_WORD, part[-1]))
    return before + regex.escape(part) + after + r"(?![.,]0*[1-9]|/\d)" * part[-1].isdigit()
