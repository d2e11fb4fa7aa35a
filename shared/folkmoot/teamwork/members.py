"""Asks the members of a team, whether each is a model, a nested team or a function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from folkmoot.errors import InvalidInput, StepError
from folkmoot.team import Agent, Team
from folkmoot.teamwork.chat import Reply
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.run import Run
from folkmoot.teamwork.schemas import Schema

USUAL_SEATS = 4


def seats(agents: Sequence[Agent], count: int | None) -> dict[str, Agent]:
    """`count` places, each under a name of its own, which the agents fill in turn."""
    count = count or (USUAL_SEATS if len(agents) == 1 else len(agents))
    if count == len(agents):
        return {agent.name: agent for agent in agents}
    seated = [agents[place % len(agents)] for place in range(count)]
    return {f"{agent.name} {number}": agent for number, agent in enumerate(seated, 1)}


def check_seats(team: Team, option: str, count: int | None) -> None:
    if count and count < (agents := len(team.members)):
        raise InvalidInput(f"{count} would leave out some of the {agents} agents", ("options", option))


def stand_in(agent: Agent) -> Agent:
    """The agent as a bare model, for a small choice that is not worth running its team, code or tools."""
    return agent.model_copy(update={"team": None, "function": None, "tools": []})


def worker_for(run: Run, lead: Agent) -> Agent:
    """What the agents that a lead creates are copies of: the team's `worker`, or its own model and tools."""
    return run.cast("worker") or lead.model_copy(update={"instructions": "", "team": None, "function": None})


async def ask_all(
    run: Run,
    agents: Mapping[str, Agent],
    prompt: Callable[[str], Sequence[Any]],
    schema: Schema | None = None,
) -> dict[str, Reply]:
    """Ask them side by side. Those that fail are reported and left out; if all do, so does this."""
    ends = await run.settle(run.ask(agent, *prompt(name), schema=schema) for name, agent in agents.items())
    replies = {}
    for name, end in zip(agents, ends, strict=True):
        if isinstance(end, StepError):
            note_failure(run, end, agent=name)
        else:
            replies[name] = end
    if not replies and isinstance(ends[0], StepError):
        raise ends[0]
    return replies


async def ask_for_fields(
    run: Run, agent: Agent, *prompt: Any, schema: Schema, plain: Callable[[str], dict[str, Any]]
) -> dict[str, Any]:
    """A reply in the schema. A function need not know of it: `plain` makes the fields from its text."""
    if not agent.function:
        return dict((await run.ask(agent, *prompt, schema=schema)).data)
    from folkmoot.models.structured import read_structured  # jsonschema is slow to import

    text = (await run.ask(agent, *prompt)).text
    data, problem = read_structured(text, schema, truncated=False)
    return plain(text) if problem else dict(data)
