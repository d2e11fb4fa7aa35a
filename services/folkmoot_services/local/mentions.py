"""Finds which of a program's own tools, custom agents and patterns a team mentions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from folkmoot.errors import InvalidInput, within
from folkmoot.resolving.resolver import MAX_TEAM_DEPTH
from folkmoot.resolving.roster import cast_roster
from folkmoot.team import Team
from folkmoot.teamwork.pattern import Options, Pattern
from folkmoot.tools.declaring import Tool
from folkmoot.tools.info import BUILT_IN
from folkmoot.validation import parse


def is_own(pattern: Pattern) -> bool:
    return not pattern.function.__module__.startswith(("folkmoot.", "folkmoot_services."))


@dataclass
class Mentions:
    """`patterns` gives the tools that each of them calls itself."""

    known_tools: Mapping[str, Tool]
    known_patterns: Mapping[str, Pattern]
    tools: dict[str, Tool] = field(default_factory=dict)
    patterns: dict[str, set[str]] = field(default_factory=dict)

    def find(self, team: Team, depth: int = 0) -> None:
        """Also checks the options of one's own patterns, which the stack cannot do."""
        if depth > MAX_TEAM_DEPTH:
            raise InvalidInput(f"teams may nest {MAX_TEAM_DEPTH} deep")
        names = list(team.approvals)
        if pattern := self.known_patterns.get(team.pattern):
            team = team.model_copy(update={"agents": cast_roster(pattern, team.agents)})
            with within("options"):
                options = parse(pattern.options or Options, team.options)
            names += options.tools()
            if is_own(pattern):
                options.check(team)
                self.patterns.setdefault(pattern.name, set()).update(options.tools())
        for hook in team.hooks:
            names += hook.tools or ()
        teammates = {agent.name for agent in team.agents}
        for index, agent in enumerate(team.everyone):
            names += [*(name for name in agent.tools if name not in teammates), agent.function or ""]
            if agent.team:
                with within(*(("agents", index, "team") if index < len(team.agents) else ("hooks",))):
                    self.find(agent.team, depth + 1)
        for name in names:
            if (tool := self.known_tools.get(name)) and tool.info.source != BUILT_IN:
                self.tools[name] = tool
