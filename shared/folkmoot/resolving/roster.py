"""Fills a pattern's roster and roles."""

from folkmoot.errors import InvalidInput
from folkmoot.team import TOOL_ROLE, Agent
from folkmoot.teamwork.pattern import Pattern
from folkmoot.validation import unknown


def cast_roster(pattern: Pattern, given: list[Agent]) -> list[Agent]:
    """The given agents, with the pattern's defaults for the roster and the roles that they leave empty."""
    agents = list(given)
    roles = [agent.role for agent in agents]
    for index, role in enumerate(roles):
        here = ("agents", index, "role")
        if role in (None, TOOL_ROLE):
            continue
        if role not in pattern.roles:
            raise InvalidInput(unknown(f"role of {pattern.name}", role, [*pattern.roles, TOOL_ROLE]), here)
        if role in roles[:index]:
            raise InvalidInput(f"only one agent can be the {role}", here)
    count = roles.count(None)
    if count and not pattern.min_agents <= count <= (pattern.max_agents or count):
        bound = (
            f"at least {pattern.min_agents}"
            if count < pattern.min_agents
            else f"at most {pattern.max_agents}"
        )
        raise InvalidInput(f"{pattern.name} takes {bound} without a role, not {count}", ("agents",))
    defaults = [] if count else list(pattern.agents)
    for role, agent in pattern.roles.items():
        if agent and role not in roles:
            defaults.append(agent.model_copy(update={"role": role}))
    taken = {agent.name.casefold() for agent in agents}
    for agent in defaults:
        name = f"{agent.name} ({agent.role or 'default'})" if agent.name.casefold() in taken else agent.name
        agents.append(agent.model_copy(update={"name": name}))
    return agents
