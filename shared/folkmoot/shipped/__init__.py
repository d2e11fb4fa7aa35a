"""The teams that come with Folkmoot: one file each, which a task names without its suffix."""

from functools import cache
from pathlib import Path

from folkmoot.config.operator import load_team
from folkmoot.team import Team

FILES = {file.stem: file for file in sorted(Path(__file__).parent.glob("*.yaml"))}


@cache
def shipped_team(name: str) -> Team:
    return load_team(FILES[name])


def over_shipped(team: Team) -> Team:
    """The shipped team that this one names, with whatever this one sets in place of its own."""
    shipped = shipped_team(team.pattern)
    limits = shipped.limits.model_copy(update=team.limits.model_dump(exclude_unset=True))
    given = {field: getattr(team, field) for field in team.model_fields_set - {"pattern"}}
    return shipped.model_copy(update=given | {"limits": limits, "options": shipped.options | team.options})
