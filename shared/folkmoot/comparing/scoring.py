"""Finds a scorer and calls it.

A built-in scorer is a module of `scorers`, with a function `score` like a user's own. It may also have
`targets(questions, terms)`, which reads every expected answer before anything is paid for, and
`review(question, output, terms)`, which gives a task for a model, whose output `score` gets as `ruling`.
`HEEDS` names which of `tolerance` and `decimal` it uses, and `NEEDS_MARKS` that it wants an `Answer:` line.
"""

import importlib
import inspect
import math
import runpy
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat

from folkmoot.comparing import scorers
from folkmoot.comparing.questions import Question, Terms
from folkmoot.errors import InvalidInput
from folkmoot.validation import unknown

_OPTIONAL = ("targets", "review", "HEEDS", "NEEDS_MARKS")
_OFFERED = ("output", "expected", "input", "row", "result", "ruling", "terms")


class Grade(NamedTuple):
    score: float
    metrics: dict[str, float]
    note: str = ""


def _as_they_are(questions: Sequence[Question], terms: Terms) -> list[Any]:
    return [question.expected for question in questions]


@dataclass(frozen=True)
class Scorer:
    name: str
    function: Callable[..., Any]
    parameters: dict[str, str]  # what is given for each
    targets: Callable[[Sequence[Question], Terms], list[Any]] = _as_they_are
    review: Callable[[Question, Any, Terms], tuple[dict[str, Any], Any]] | None = None
    heeds: Sequence[str] = ()
    needs_marks: bool = False

    @property
    def needs_expected(self) -> bool:
        return "expected" in self.parameters.values()

    async def grade(self, question: Question, result: Mapping[str, Any], ruling: Any, terms: Terms) -> Grade:
        values = (result["output"], question.target, question.input, question.row, result, ruling, terms)
        offered = dict(zip(_OFFERED, values, strict=True))
        try:
            value = self.function(**{name: offered[what] for name, what in self.parameters.items()})
            return _grade_of(await value if isinstance(value, Awaitable) else value)
        except Exception as error:
            raise InvalidInput(
                f"row {question.number}: the scorer {self.name} failed on the run {result['id']}: "
                f"{type(error).__name__}: {error}. The runs are kept, so trying again costs nothing",
                code="scorer_failed",
            ) from error


def find_scorer(name: str) -> Scorer:
    """`name` is built in, or is `FILE.py:FUNCTION` or `MODULE:FUNCTION`."""
    if name in scorers.names():
        parts = vars(importlib.import_module(f"{scorers.__name__}.{name}"))
        function = parts["score"]
        extras = {part.lower(): parts[part] for part in _OPTIONAL if part in parts}
        return Scorer(name, function, _parameters(function, name), **extras)
    if ":" not in name and not name.endswith(".py"):
        raise InvalidInput(f"{unknown('scorer', name, scorers.names())} (one's own is FILE.py:FUNCTION)")
    source, _, attribute = (name if ":" in name else f"{name}:score").rpartition(":")
    is_file = source.endswith(".py")
    sys.path.append(str(Path(source).absolute().parent if is_file else Path.cwd()))
    try:
        parts = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except (Exception, SystemExit) as error:
        raise InvalidInput(f"cannot load the scorer {source}: {type(error).__name__}: {error}") from error
    if not callable(function := parts.get(attribute)):
        raise InvalidInput(f"{source} has no function named {attribute!r}")
    return Scorer(name, function, _parameters(function, name))


def _parameters(function: Callable[..., Any], name: str) -> dict[str, str]:
    """By name. The first two may be named otherwise, and are then the output and the expected answer."""
    given = {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name in _OFFERED:
            given[parameter.name] = parameter.name
        elif parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL:
            given[parameter.name] = _OFFERED[place] if place < 2 else ""
    if "" in given.values() or len(set(given.values())) < len(given) or not given:
        raise InvalidInput(f"name the parameters of {name} from: {', '.join(_OFFERED[:5])}")
    return given


def _grade_of(value: Any) -> Grade:
    fields = dict(value) if isinstance(value, Mapping) else {"score": value}
    if "score" not in fields:
        raise ValueError(f"its dict needs the key 'score', but has {list(fields)}")
    score, note = fields.pop("score", None), str(fields.pop("note", ""))
    if not (isinstance(score, SupportsFloat) and 0 <= float(score) <= 1):
        raise ValueError(f"a score is True, False or a number from 0 to 1, not {score!r}")
    metrics = {str(name): float(amount) for name, amount in fields.items() if amount is not None}
    if not all(map(math.isfinite, metrics.values())):
        raise ValueError(f"its other figures must be finite, not {metrics}")
    return Grade(float(score), metrics, note)
