import asyncio
import sys

import click

from folkmoot.config.operator import operators_file
from folkmoot.config.settings import Settings
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import print_json, tell
from folkmoot_services.cli.stack import connected
from folkmoot_services.gateway.gateway import Gateway
from folkmoot_services.gateway.mcp_api.server import serve_stdio


@click.command()
@json_option("Print the settings with which a host starts this command, and serve nothing.")
def command(as_json: bool) -> None:
    """Offer the named teams as MCP tools, on standard input and output. With none, it offers the patterns.

    It uses the stack at FOLKMOOT_NATS_URL, or else the local one, which it starts if need be.

    \b
    Example:
      folkmoot mcp --json > .mcp.json
    """
    if as_json:
        print_json({"mcpServers": {"folkmoot": _for_a_host(Settings.from_env())}})
    else:
        asyncio.run(_serve())


def _for_a_host(settings: Settings) -> dict[str, object]:
    """A host has another folder and path, and passes on few variables. Keys and URLs are left out."""
    variables = {"FOLKMOOT_DATA_DIR": str(settings.data_dir.absolute())}
    if config := operators_file(settings):
        variables["FOLKMOOT_CONFIG"] = str(config.absolute())
    if settings.model:
        variables["FOLKMOOT_MODEL"] = settings.model
    return {"command": sys.executable, "args": ["-m", "folkmoot_services", "mcp"], "env": variables}


async def _serve() -> None:
    async with connected("submit") as client, Gateway.on(client) as gateway:
        if sys.stdin.isatty():
            tell("Waiting for an MCP host's requests. `folkmoot mcp --json` prints the settings for a host.")
        await serve_stdio(gateway)
