"""What an agent reports of a piece of work, and how a run ends when some pieces were not done."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, Field

from folkmoot.errors import InvalidInput, StepError
from folkmoot.task import Failure
from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.pattern import Outcome
from folkmoot.teamwork.prompts import on_one_line, under
from folkmoot.teamwork.run import Run
from folkmoot.validation import parse

# Asked for a `result`, or told of the statuses here, a small model writes a status in place of its work.
FORMAT = "Do it now, and write out your `answer` in full."
PARTLY = "only partly done"
# A second try would repeat a side effect, or go round a guard or a limit.
_FINAL = ("unknown_outcome", "blocked")


class Report(BaseModel):
    status: Literal["success", "partial", "failure"] = "success"
    result: Any
    confidence: float | None = Field(None, ge=0, le=1)
    error: Failure | None = None  # the agent broke down, as against saying that it could not do it
    fault: str | None = Field(None, exclude=True)  # why a result that it stood by was not accepted
    final: bool = Field(False, exclude=True)  # it must not be tried again
    extras: dict[str, Any] = Field({}, exclude=True)

    @classmethod
    def of_error(cls, error: StepError) -> "Report":
        return cls(
            status="failure",
            result=error.partial,
            error=Failure(code=error.code, message=error.message),
            final=error.exhausted or error.code in _FINAL,
        )

    def turned_down(self, fault: str) -> "Report":
        return self.model_copy(update={"status": "failure", "fault": fault})

    @property
    def usable(self) -> bool:
        return self.status != "failure"

    @property
    def problem(self) -> str:
        if self.error:
            return self.error.message
        return self.fault or f"the agent reported failure: {str(self.result)[:300]}"

    def shown(self, title: str) -> list[Any]:
        """As parts of a prompt."""
        if not self.usable:
            return [on_one_line(f"{title} FAILED: {self.problem}")]
        return under(f"{title}{f' ({PARTLY})' * (self.status == 'partial')}:", self.result)


async def report(run: Run, agent: Agent, *prompt: Any, **extras: schemas.Schema) -> Report:
    """Have an agent do a piece of work. Its failure is a report too. `extras` are further fields to ask for.

    A team or a function is held to no schema. It may give the same fields; anything else is a success.
    """
    try:
        if agent.team or agent.function:
            return _volunteered((await run.ask(agent, *prompt)).value, extras)
        schema = schemas.record(
            answer=schemas.bounded(schemas.text(), run.room(agent, 0.7)),
            status=schemas.choice(["success", "partial", "failure"]),
            confidence=schemas.number(0, 1),
            **extras,
        )
        return _volunteered((await run.ask(agent, *prompt, FORMAT, schema=schema)).data, extras)
    except StepError as error:
        note_failure(run, error, agent=agent.name)
        return Report.of_error(error)


def _volunteered(value: Any, extras: Mapping[str, schemas.Schema]) -> Report:
    from folkmoot.models.structured import validator_of  # jsonschema is slow to import

    found = Report(result=value)
    own = ("answer", "status", "confidence")
    if isinstance(value, dict) and "answer" in value and len(value) > 1 and value.keys() <= {*own, *extras}:
        with suppress(InvalidInput):
            rating = {key: value[key] for key in own[1:] if key in value}
            found = parse(Report, {"result": value["answer"], **rating})
            found.extras = {key: value[key] for key in extras if key in value}
    for key, extra in found.extras.items():
        if problem := next(validator_of(extras[key]).iter_errors(extra), None):
            raise StepError("invalid_output", f"its `{key}` cannot be used: {problem.message[:300]}")
    if found.result is None or (isinstance(found.result, str) and not found.result.strip()):
        return found.turned_down("the result was empty")
    return found


def give_up(failed: Mapping[str, Report], code: str = "max_attempts") -> StepError:
    """Agents that broke down fail the run. If they only said that they could not do it, it is exhausted."""
    broken = {name: report for name, report in failed.items() if report.error}
    name, first = next(iter((broken or failed).items()))
    message = f"{name} was not done: {first.problem}"
    return StepError("tasks_failed" if broken else code, message, exhausted=not broken)


def naming_gaps(answer: str, gaps: list[str], stop_reason: str) -> Outcome:
    """What is missing is named here, as a model may gloss over it."""
    if not gaps:
        return Outcome(answer, stop_reason)
    return Outcome("\n".join([answer, "", "Incomplete:", *(f"- {gap}" for gap in gaps)]), "partial")
