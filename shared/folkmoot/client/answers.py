"""Reads what a person typed as an answer, and shows exactly what they are to approve."""

import json
from collections.abc import Mapping
from typing import Any

from folkmoot.errors import InvalidInput
from folkmoot.validation import unknown

Question = Mapping[str, Any]

VERDICTS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_FIELDS = ("answer", "arguments", "reason", "by")


def fields_of(given: Any) -> dict[str, Any]:
    """Reads what a `person` function returned: the answer, or a dict that has it as `answer`."""
    if not (isinstance(given, dict) and "answer" in given):
        return {"answer": given}
    for key in given:
        if key not in _FIELDS:
            raise InvalidInput(unknown("field", key, _FIELDS))
    return given


def is_approval(question: Question) -> bool:
    return bool(question["kind"] == "approval")


def exactly(value: Any, indent: int | None = None) -> str:
    """As JSON, in which no value can pass for another and no character is invisible."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)


def understood(question: Question, typed: str) -> str | bool:
    """A choice may be given in any case, or by its number unless some choice is a number itself."""
    word = typed.strip().casefold()
    if is_approval(question):
        if word not in VERDICTS:
            raise InvalidInput(f"an approval takes yes or no, not {typed[:80]!r}")
        return VERDICTS[word]
    choices: list[str] = question["choices"] or []
    if typed in choices or (word and not choices):
        return typed
    if not word:
        raise InvalidInput("the answer is empty")
    if len(alike := [choice for choice in choices if choice.strip().casefold() == word]) == 1:
        return alike[0]
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    if word in numbered and not has_numbers(choices):
        return numbered[word]
    raise InvalidInput(unknown("choice", typed, choices))


def has_numbers(choices: list[str]) -> bool:
    return any(choice.strip().isdigit() for choice in choices)
