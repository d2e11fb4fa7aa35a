"""Takes a team's pattern to its end: the output meets the team's schema, and passes its hooks."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from folkmoot.task import Failure, as_text
from folkmoot.team import Agent
from folkmoot.teamwork.pattern import Outcome
from folkmoot.teamwork.schemas import Schema
from folkmoot.validation import parse

if TYPE_CHECKING:
    from folkmoot.teamwork.run import Run

RESTATE = "Give that answer as JSON in the required schema. Change nothing of its substance."


async def perform(run: "Run") -> Outcome:
    team, guards = run.team, run.backstage.guards
    pattern = run.backstage.patterns[team.pattern]
    options = [parse(pattern.options, team.options)] if pattern.options else []
    outcome = await pattern.function(run, *options)
    outcome = outcome if isinstance(outcome, Outcome) else Outcome(outcome)
    if team.output_schema is not None and not outcome.error:
        run.partial = outcome.output
        outcome = replace(outcome, output=await _in_schema(run, outcome.output, team.output_schema))
    if guards.watches("result"):
        action = f"The team gives this result:\n{as_text(outcome.output)}"
        if reason := await guards.objection("result", action, lambda: [run.task]):
            failure = Failure(code="blocked", message=f"the result was blocked: {reason}")
            return Outcome(None, failure.code, failure)
    return outcome


def work_so_far(run: "Run") -> Any:
    """Nothing, under a hook on the result: what it has not seen must not get out."""
    if run.backstage.guards.watches("result"):
        return None
    return run.backstage.last_said if run.partial is None else run.partial


async def _in_schema(run: "Run", output: Any, schema: Schema) -> Any:
    from folkmoot.models.structured import read_structured  # jsonschema is slow to import

    data, problem = read_structured(text := as_text(output), schema, truncated=False)
    if problem is None:
        return data
    prompt = run.task, "The answer:", text, RESTATE
    return (await run.unguarded(Agent(name="Formatter"), *prompt, schema=schema)).data
