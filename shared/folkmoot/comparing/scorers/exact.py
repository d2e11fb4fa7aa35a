"""The answer is the expected one, as a vote would count them."""

import re
from typing import Any

from folkmoot.comparing.expected import settled, unformatted
from folkmoot.comparing.numbers import respelt
from folkmoot.comparing.scorers import contains
from folkmoot.task import as_text
from folkmoot.teamwork.choices.answers import answer_in, data_in, marked_answer, match_key

HEEDS = ("decimal",)
NEEDS_MARKS = True
UNMARKED = "it has the expected words, but marks no answer"

_CHOICE = re.compile(r"\(?([a-j])(?:\)|[.:] )(?!.*\b[a-j]\))", re.S)  # `B) Paris`, but no list of choices

targets = settled


def score(output: Any, expected: Any) -> dict[str, Any]:
    said, wanted = as_text(output), as_text(expected)
    if _is_same(said, wanted):
        return {"score": True}
    is_unmarked = not marked_answer(said) and contains.has(said, wanted)
    return {"score": False, "note": UNMARKED if is_unmarked else ""}


def _is_same(said: str, wanted: str) -> bool:
    data, given = data_in(wanted), data_in(said) or data_in(answer_in(said))
    is_only_an_answer = isinstance(data, dict) and len(data) == 1 and marked_answer(wanted)
    if data and given and not is_only_an_answer:
        return _typed(data) == _typed(given) or match_key(wanted) == match_key(said)
    answer = match_key(respelt(unformatted(answer_in(said))))
    choice = _CHOICE.match(answer.replace("*", ""))
    ways = (answer, match_key(respelt(said)), choice and choice[1])
    return match_key(respelt(answer_in(wanted))) in ways


def _typed(data: Any) -> Any:
    """Python takes `true` for 1."""
    if isinstance(data, dict):
        return {name: _typed(value) for name, value in data.items()}
    return list(map(_typed, data)) if isinstance(data, list) else (isinstance(data, bool), data)
