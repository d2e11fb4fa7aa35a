import asyncio
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from pydantic_core import to_json

from folkmoot.client.tasks import make_task, pointing_into, team_file
from folkmoot.config.files import reading
from folkmoot.config.operator import DEFAULT_FILE, Config, load_config, operators_file
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.models.names import DEFAULT_LOCAL_MODEL, open_to_tasks, unknown_model
from folkmoot.resolving.resolver import Resolver
from folkmoot.team import Team
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.tools.a2a_spec import remote_agents
from folkmoot.tools.declaring import known_tools
from folkmoot.tools.info import ToolInfo
from folkmoot_services.cli import completing, wording
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import one_line, print_json
from folkmoot_services.cli.stack import connected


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
            team = (
                asyncio.run(_ask_stack(asked))
                if settings.nats_url
                else _resolve(asked, load_config(settings))
            )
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


def check_operators(path: Path, settings: Settings) -> Config:
    config = load_config(replace(settings, config=path))
    with reading(path) as content:
        for name in config.teams:
            written = content["teams"].get(name)
            try:
                with pointing_into(path.parent / written if isinstance(written, str) else name):
                    _resolve(name, config)
            except InvalidInput as error:
                raise InvalidInput(error.problem, ("teams", name, *error.path[1:]), error.code) from None
    return config


def _resolve(asked: str | Team, config: Config) -> Team:
    """As the local stack would, short of looking for keys and prices."""
    offered = [*config.models, *(spec.model for spec in config.models.values())]
    if all(spec.embedding for spec in config.models.values()):
        offered.append(DEFAULT_LOCAL_MODEL)
        config = config.model_copy(update={"default_model": DEFAULT_LOCAL_MODEL})
    tools = {name: tool.info for name, tool in known_tools().items()} | _taken_on_trust(asked, config)
    resolver = Resolver(known_patterns(), config, tools | remote_agents(config.a2a_agents))
    try:
        team = resolver.resolve(asked)
        for name, path in resolver.models.items():
            if name not in offered and not open_to_tasks(name):
                raise InvalidInput(str(unknown_model(name, list(config.models))), path, "unknown_model")
    except InvalidInput as error:
        raise error.under("team") from None
    return team


def _taken_on_trust(asked: str | Team, config: Config) -> dict[str, ToolInfo]:
    """Only a running stack knows an MCP server's tools, so any `server.tool` that the team names will do."""
    written = to_json([asked, config.teams]).decode()
    return {
        name: ToolInfo(name=name, source=server, queue=server, read_only=True)
        for server in config.mcp_servers
        for name in re.findall(rf'"({re.escape(server)}\.[^"]+)"', written) or [f"{server}.*"]
    }


async def _ask_stack(asked: str | Team) -> Team:
    team: Any = asked if isinstance(asked, str) else asked.model_dump(exclude_unset=True)
    async with connected("read") as client:
        return Team.model_validate((await client.request("validate", {"team": team}))["team"])
