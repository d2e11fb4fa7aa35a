"""Puts an agent worker's tools, custom agents and MCP servers on offer."""

import asyncio
import importlib
from contextlib import AsyncExitStack

from folkmoot.config.secrets import scrubber_for
from folkmoot.errors import InvalidInput, within
from folkmoot.models.keys import Scrubber
from folkmoot.service.node import Node
from folkmoot.service.tools import OwnTools
from folkmoot.service.worker import Capability, Worker
from folkmoot.store.leases import live_offers
from folkmoot.store.offered import Catalog
from folkmoot.tools.a2a_spec import remote_agents
from folkmoot.tools.choosing import rule_for
from folkmoot.tools.declaring import DEFAULT_CONCURRENCY, known_tools
from folkmoot.tools.info import BUILT_IN, ToolInfo

ANNOUNCE_S = 30


class Offering:
    def __init__(self, node: Node, worker: Worker) -> None:
        self._node = node
        self._worker = worker
        self._catalog = Catalog(node.pipe, node.retention_s)
        self._tools = known_tools()
        # A module with no tools is listed too, since it may have had some.
        self._modules: dict[str, list[ToolInfo]] = {module: [] for module in node.config.modules}
        for tool in self._tools.values():
            if tool.info.source != BUILT_IN:
                self._modules.setdefault(tool.info.source, []).append(tool.info)
                worker.offer.sources[tool.name] = tool.info.source
        self._servers = {}
        for name, spec in node.config.mcp_servers.items():
            with within("mcp_servers", name):
                self._servers[name] = spec.filled_in()
        self._remotes = {}
        for name, info in remote_agents(node.config.a2a_agents).items():
            with within("a2a_agents", name):
                if name in self._tools:
                    raise InvalidInput(f"{self._tools[name].info.source} declares this name too")
                self._remotes[name] = info, node.config.a2a_agents[name].filled_in()
            self._modules[info.source], worker.offer.sources[name] = [info], info.source
        self._connections = AsyncExitStack()
        self._links: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        """Call it once the worker has a lease, so that two that start together see each other."""
        node, rules = self._node, self._node.config.tools
        await self._refuse_namesakes()
        scrubber = scrubber_for(node.settings, node.config, self._servers.values())
        own = OwnTools(node, scrubber)
        for name, tool in self._tools.items():
            await self._worker.serve(tool.info.queue, own.capability(tool.under(rule_for(name, rules))))
        if self._remotes:
            await self._serve_remotes(scrubber)
        await self._announce()
        node.every(ANNOUNCE_S, self._announce)
        if self._servers:
            await asyncio.to_thread(importlib.import_module, f"{__package__}.mcp_tools")  # slow
            from folkmoot_services.agent_worker.mcp_tools import McpTools

            for name, spec in self._servers.items():
                served = McpTools(name, spec, rules, scrubber, self._worker, self._catalog.announce)
                self._links.append(node.spawn(served.link.keep_up()))

    async def stop(self) -> None:
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links, return_exceptions=True)
        await self._connections.aclose()

    async def _serve_remotes(self, scrubber: Scrubber) -> None:
        await asyncio.to_thread(importlib.import_module, f"{__package__}.a2a_member")  # slow
        from folkmoot_services.agent_worker.a2a_member import RemoteMember

        for name, (info, spec) in self._remotes.items():
            rule = rule_for(name, self._node.config.tools)
            member = RemoteMember(name, spec, rule, scrubber)
            self._connections.push_async_callback(member.close)
            can = Capability(member.perform, rule.concurrency or DEFAULT_CONCURRENCY)
            await self._worker.serve(info.queue, can)

    async def _refuse_namesakes(self) -> None:
        mine = self._worker.offer.sources
        for other in await live_offers(self._node.pipe):
            for name in mine.keys() & other.sources.keys():
                if mine[name] != other.sources[name]:
                    both = f"{mine[name]} here and {other.sources[name]} in {other.holder}"
                    raise InvalidInput(f"both {both} declare {name!r}")

    async def _announce(self) -> None:
        for module, tools in self._modules.items():
            await self._catalog.announce(module, tools)
