"""Finds the keys that a process holds, to keep them out of what its tools give back."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from folkmoot.config.operator import Config
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.models.keys import Scrubber, key_in, param_secrets, url_secrets
from folkmoot.tools.mcp_spec import McpServer
from folkmoot.tools.variables import variables_in

_HOLDS_A_KEY = re.compile(r"(.+_)?(KEY|KEY_ID|TOKEN|SECRET|PASSWORD)(_BEDROCK)?")


def scrubber_for(settings: Settings, config: Config, servers: Iterable[McpServer] = ()) -> Scrubber:
    """`servers` are those of `config`, with their variables filled in."""
    variables = [name for name in os.environ if _HOLDS_A_KEY.fullmatch(name)]
    urls = [*(settings.nats_url or "").split(","), settings.redis_url]
    keys = []
    for spec in config.models.values():
        variables += filter(None, [spec.api_key_env])
        urls += spec.url, spec.api_base
        keys += param_secrets(spec.params)
    for written, server in zip(config.mcp_servers.values(), servers, strict=True):
        variables += variables_in(written.headers)
        urls.append(server.url)
        keys += param_secrets(server.headers)
        keys += (value for name, value in server.env.items() if _HOLDS_A_KEY.fullmatch(name))
    for agent in config.a2a_agents.values():
        variables += variables_in(agent.headers)
        keys += param_secrets(agent.headers)
        urls += agent.url, agent.endpoint
        with suppress(InvalidInput):  # only agent workers have its variables
            filled = agent.filled_in()
            urls += filled.url, filled.endpoint
    return Scrubber(
        [*keys, *map(key_in, variables), *(key for url in urls for key in url_secrets(url or ""))]
    )
