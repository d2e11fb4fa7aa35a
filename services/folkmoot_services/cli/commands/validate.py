from pathlib import Path

import click

from folkmoot.client.tasks import make_task, pointing_into, team_file
from folkmoot.config.files import reading
from folkmoot.config.operator import DEFAULT_FILE, Config, load_config, operators_file
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.team import Team
from folkmoot_services.cli import completing, wording
from folkmoot_services.cli.checking import check_operators, resolve_here
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import one_line, print_json
from folkmoot_services.cli.stack import request


@click.command()
@click.argument("target", required=False, shell_complete=completing.teams)
@json_option("Print what was understood, with the defaults filled in, as JSON.")
def command(target: str | None, as_json: bool) -> None:
    """Check a team file, a pattern, a named team or the operator's file. Exits 2 if it has a fault.

    With no TARGET, it checks the operator's file. It needs no stack and no key, but with
    FOLKMOOT_NATS_URL set, a team is checked by that stack.

    \b
    Example:
      folkmoot validate review.yaml
    """
    settings = Settings.from_env()
    path = team_file(target) if target else operators_file(settings)
    if not (target or path):
        raise InvalidInput(f"there is no {DEFAULT_FILE} here. Name a file, or write one with `folkmoot init`")
    if path and (not target or _is_operators(path)):
        config = check_operators(path, settings)
        # Without URLs and parameters, which can hold secrets.
        hidden = {"models": {"__all__": {"url", "api_base", "params"}}}
        found = {"config": config.model_dump(exclude=hidden, exclude_defaults=True)}
        summary = (
            f"{wording.count(len(config.models), 'model')} and {wording.count(len(config.teams), 'team')}"
        )
    else:
        assert target
        with pointing_into(target):
            asked = make_task(target, "(none)").team
            team = _resolve_there(asked) if settings.nats_url else resolve_here(asked, load_config(settings))
        found = {"team": team.model_dump(exclude_defaults=True)}
        summary = f"{team.pattern} with {', '.join(agent.name for agent in team.agents)}, on {team.model}"
    if as_json:
        print_json({"valid": True, **found})
    else:
        click.echo(one_line(f"{target or path} is valid: {summary}"))


def _is_operators(path: Path) -> bool:
    with reading(path) as content:
        keys = set(content) if isinstance(content, dict) else set()
    return "pattern" not in keys and (path.stem == DEFAULT_FILE.stem or bool(keys & set(Config.model_fields)))


def _resolve_there(asked: str | Team) -> Team:
    team = asked if isinstance(asked, str) else asked.model_dump(exclude_unset=True)
    return Team.model_validate(request("read", "validate", {"team": team})["team"])
