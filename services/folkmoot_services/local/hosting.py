"""Decides which of a program's own code a run needs, and has a guest host it."""

import asyncio
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from folkmoot.client.api import Api, NoOrchestrator
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput, within
from folkmoot.task import Task
from folkmoot.team import Team
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.tools.declaring import known_tools
from folkmoot.tools.info import BUILT_IN
from folkmoot_services.local.mentions import Mentions, is_own

if TYPE_CHECKING:
    from folkmoot_services.local.guest import Guest


class Hosting:
    def __init__(self, api: Api, settings: Settings, id: str, leaving: AsyncExitStack) -> None:
        self._api = api
        self._settings = settings
        self._id = id
        self._leaving = leaving
        self._guest: Guest | None = None
        self._arriving = asyncio.Lock()

    async def for_task(self, run: str, task: Task) -> str | None:
        """Gives the `host` that the task must carry, if it needs one."""
        with within("team"):
            team = task.team if isinstance(task.team, Team) else Team(pattern=task.team)
            mentions = await self._mentioned(team)
        if not (names := [*mentions.patterns, *mentions.tools]):
            return None
        if not self._settings.redis_url:
            raise InvalidInput(
                f"to host {', '.join(names)} in this program, set FOLKMOOT_REDIS_URL to the stack's Redis. "
                "Or give the stack the code, under `modules` in the operator's file"
            )
        guest = await self._visit()
        earlier = await guest.accepted(run)  # then this program is taking over from one that has ended
        host = (earlier and earlier.host) or self._id
        await guest.offer(host, mentions)
        return host

    async def for_fork_of(self, run: str) -> None:
        """A fork has its parent's host."""
        declared = any(tool.info.source != BUILT_IN for tool in known_tools().values())
        if self._settings.redis_url and (declared or any(map(is_own, known_patterns().values()))):
            guest = await self._visit()
            if (parent := await guest.accepted(run)) and parent.host:
                await guest.offer(parent.host, await self._mentioned(parent.team))

    async def _mentioned(self, team: Team) -> Mentions:
        """What the stack has from the same module is left to it, so that the run outlives this program."""
        mentions = Mentions(known_tools(), patterns := known_patterns())
        mentions.find(team)
        tools = {(name, tool.info.source) for name, tool in mentions.tools.items()}
        own = {(name, patterns[name].function.__module__) for name in mentions.patterns}
        if any(source != "__main__" for _, source in tools | own):
            with suppress(NoOrchestrator):
                offered = await self._api.request("agents")
                for row in [*offered["tools"], *offered["agents"]]:
                    if (row["name"], row["source"]) in tools and (
                        row["workers"] or not self._settings.redis_url
                    ):
                        del mentions.tools[row["name"]]
                for row in offered["patterns"]:
                    if (row["name"], row["source"]) in own:
                        del mentions.patterns[row["name"]]
        return mentions

    async def _visit(self) -> "Guest":
        async with self._arriving:
            if self._guest is None:
                from folkmoot_services.local.guest import Guest  # which loads FastStream and Redis

                self._guest = await self._leaving.enter_async_context(Guest.visiting(self._settings))
        return self._guest
