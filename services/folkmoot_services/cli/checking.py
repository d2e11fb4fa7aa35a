"""Checks a team or the operator's file with no stack, for `validate` and `doctor`."""

import re
from dataclasses import replace
from pathlib import Path

from pydantic_core import to_json

from folkmoot.client.tasks import pointing_into
from folkmoot.config.files import reading
from folkmoot.config.operator import Config, load_config
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.models.names import DEFAULT_LOCAL_MODEL, open_to_tasks, unknown_model
from folkmoot.resolving.resolver import Resolver
from folkmoot.team import Team
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.tools.a2a_spec import remote_agents
from folkmoot.tools.declaring import known_tools
from folkmoot.tools.info import ToolInfo


def check_operators(path: Path, settings: Settings) -> Config:
    config = load_config(replace(settings, config=path))
    with reading(path) as content:
        for name in config.teams:
            written = content["teams"].get(name)
            try:
                with pointing_into(path.parent / written if isinstance(written, str) else name):
                    resolve_here(name, config)
            except InvalidInput as error:
                raise InvalidInput(error.problem, ("teams", name, *error.path[1:]), error.code) from None
    return config


def resolve_here(asked: str | Team, config: Config) -> Team:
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
