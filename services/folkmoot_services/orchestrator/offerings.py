"""The tools and patterns that a task may name."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import structlog

from folkmoot.errors import InvalidInput
from folkmoot.service.node import Node
from folkmoot.store.leases import live_offers
from folkmoot.store.offered import Catalog
from folkmoot.teamwork.pattern import Pattern
from folkmoot.tools.a2a_spec import remote_agents
from folkmoot.tools.choosing import INNER
from folkmoot.tools.declaring import known_tools
from folkmoot.tools.info import BUILT_IN, ToolInfo
from folkmoot.tools.mcp_spec import source_of
from folkmoot.validation import unknown

log = structlog.get_logger()

LISTING_PATIENCE_S = 30


@dataclass
class Menu:
    tools: dict[str, ToolInfo]
    patterns: Mapping[str, Pattern]
    unlisted: list[str]  # MCP servers whose tools nobody knows yet
    host_can_run: list[str] | None = None


class Offerings:
    def __init__(self, node: Node, patterns: Mapping[str, Pattern]) -> None:
        self._node = node
        self._catalog = Catalog(node.pipe, node.retention_s)
        # What this process knows without asking Redis.
        own = {name: tool.info for name, tool in known_tools().items()}
        self.at_hand = Menu(own | remote_agents(node.config.a2a_agents), patterns, [])
        self._warned: set[str] = set()
        self._since = time.monotonic()

    async def start(self) -> None:
        await self._post_rules()
        if self._node.config.tools:
            self._node.every(self._node.settings.lease_s, self._mind_rules)

    async def menu(self, host: str | None = None) -> Menu:
        sources = await self._catalog.read()
        tools = self.at_hand.tools | {tool.name: tool for listed in sources.values() for tool in listed}
        unlisted = [name for name in self._node.config.mcp_servers if source_of(name) not in sources]
        menu = Menu(tools, self.at_hand.patterns, unlisted)
        if host:
            await self._add_hosted(menu, host)
        return menu

    async def _add_hosted(self, menu: Menu, host: str) -> None:
        if not (hosted := await self._catalog.hosted_by(host)):
            problem = "no program has offered its code under this id; is FOLKMOOT_REDIS_URL this stack's?"
            raise InvalidInput(problem, ("host",))
        for name in hosted.patterns.keys() & {*menu.patterns, *self._node.config.teams}:
            raise InvalidInput(f"both your program and the stack have a pattern or team named {name!r}")
        for name in hosted.tools.keys() & menu.tools.keys():
            theirs = menu.tools[name]
            # One that no worker has now may be the very function, since moved into the program.
            if theirs.source not in (BUILT_IN, hosted.tools[name].source) and (
                name in self.at_hand.tools
                or any(name in offer.sources for offer in await live_offers(self._node.pipe))
            ):
                both = f"{hosted.tools[name].source} in your program and {theirs.source} in the stack"
                raise InvalidInput(f"both {both} declare {name!r}")
        menu.tools |= hosted.tools
        menu.patterns = {**menu.patterns, **{name: one.as_pattern() for name, one in hosted.patterns.items()}}
        menu.host_can_run = hosted.can_run

    def _idle_rules(self, menu: Menu) -> list[str]:
        known = {*INNER, *self._node.config.mcp_servers, *menu.tools}
        known |= {name.partition(".")[2] for name in menu.tools if "." in name}
        return [unknown("tool", name, known) for name in self._node.config.tools if name not in known]

    async def _post_rules(self) -> None:
        config = self._node.config
        await self._catalog.post_rules(config.tools, redacts=config.redact is not None)

    async def _mind_rules(self) -> None:
        """A misspelt rule leaves the real tool unguarded. Workers get time to announce theirs first."""
        await self._post_rules()
        menu = await self.menu()
        workers = [offer for offer in await live_offers(self._node.pipe) if offer.service == "agent-worker"]
        heard = workers and all(worker.sources.keys() <= menu.tools.keys() for worker in workers)
        if (heard and not menu.unlisted) or time.monotonic() - self._since > LISTING_PATIENCE_S:
            for problem in set(self._idle_rules(menu)) - self._warned:
                self._warned.add(problem)
                log.error("a rule under `tools` in the operator's file binds nothing", cause=problem)

    def warnings(self, menu: Menu) -> list[str]:
        return [
            *(f"the MCP server {name} has not been reached yet" for name in menu.unlisted),
            *(f"a rule under `tools` binds nothing: {problem}" for problem in self._idle_rules(menu)),
        ]
