"""Keeps in a run's details the failures that it outlived. `retry` looks there for what to do again."""

from typing import TYPE_CHECKING, Any

from folkmoot.errors import StepError

if TYPE_CHECKING:
    from folkmoot.teamwork.run import Run

FAILURE_KEYS = _OWN, _NESTED = "failures", "nested_failures"


def note_failure(run: "Run", error: StepError, *, once: bool = False, **where: Any) -> None:
    failure = {**where, "code": error.code, "message": error.message}
    failures = run.details.setdefault(_OWN, [])
    if not (once and failure in failures):
        failures.append(failure)


def note_nested_failures(outer: "Run", inner: "Run", name: str) -> None:
    if outlived := {key: inner.details[key] for key in FAILURE_KEYS if inner.details.get(key)}:
        outer.details.setdefault(_NESTED, []).append({"team": name, **outlived})
