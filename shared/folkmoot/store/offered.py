"""What workers and users' programs have offered. It outlives them, so a task can wait for one that is down.

fm:catalog      hash  a module or MCP server -> its tools, and when a worker last offered them
fm:host:<id>    text  the tools and patterns that one program hosts for its own runs
fm:tool-rules   text  the operator's rules, for such programs, which do not read the operator's file
"""

import time
from collections.abc import Iterable, Mapping
from functools import lru_cache

from pydantic import BaseModel

from folkmoot.store.pipe import Pipe
from folkmoot.tools.hosting import Hosted
from folkmoot.tools.info import ToolInfo, ToolRule


class Rules(BaseModel):
    tools: dict[str, ToolRule] = {}
    retention_s: float | None = None
    redacts: bool = True  # until an orchestrator has said that it does not


class _Listing(BaseModel):
    at: float
    tools: list[ToolInfo]


@lru_cache(256)
def _listing(stored: bytes) -> _Listing:
    return _Listing.model_validate_json(stored)


class Catalog:
    def __init__(self, pipe: Pipe, retention_s: float) -> None:
        self._pipe = pipe
        self._retention_s = retention_s

    async def announce(self, source: str, tools: Iterable[ToolInfo]) -> None:
        listing = _Listing(at=time.time(), tools=list(tools))
        await self._pipe.call("HSET", "fm:catalog", source, listing.model_dump_json())

    async def read(self) -> dict[str, list[ToolInfo]]:
        """By source, the latest to be offered last. One that nobody has offered for long is left out."""
        stored = await self._pipe.read_hash("fm:catalog")
        listings = sorted(zip(stored, map(_listing, stored.values()), strict=True), key=lambda x: x[1].at)
        oldest = time.time() - self._retention_s
        return {source: listing.tools for source, listing in listings if listing.at > oldest}

    async def host(self, id: str, hosted: Hosted) -> None:
        life_s = int(self._retention_s) + 3600
        await self._pipe.call("SET", f"fm:host:{id}", hosted.model_dump_json(), "EX", life_s)

    async def hosted_by(self, id: str) -> Hosted | None:
        stored = await self._pipe.call("GET", f"fm:host:{id}")
        return Hosted.model_validate_json(stored) if stored else None

    async def post_rules(self, tools: Mapping[str, ToolRule], *, redacts: bool) -> None:
        rules = Rules(tools=dict(tools), retention_s=self._retention_s, redacts=redacts)
        await self._pipe.call("SET", "fm:tool-rules", rules.model_dump_json())

    async def rules(self) -> Rules:
        return Rules.model_validate_json(await self._pipe.call("GET", "fm:tool-rules") or "{}")
