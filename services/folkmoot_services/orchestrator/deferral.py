"""Holds a task back until the MCP servers that it may need have been listed."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_core import from_json, to_json

from folkmoot.errors import FolkmootError, InvalidInput, Unavailable
from folkmoot.service.node import Node
from folkmoot.store.lobby import Lobby, Ticket
from folkmoot.task import Failure, Result, Status, Task
from folkmoot.team import Team
from folkmoot_services.orchestrator.offerings import Offerings
from folkmoot_services.orchestrator.publisher import Publisher

LOOK_S = 0.5
Body = dict[str, Any]


class NotListed(Unavailable):
    def __init__(self, servers: list[str], error: InvalidInput) -> None:
        super().__init__(f"no worker has reached the MCP server {', '.join(servers)} yet ({error.problem})")
        self.servers = servers


class Deferral:
    def __init__(
        self,
        node: Node,
        offerings: Offerings,
        submit: Callable[[Body, str | None, str], Awaitable[Body]],
    ) -> None:
        self._node = node
        self._lobby = Lobby(node.pipe)
        self._offerings = offerings
        self._publisher = Publisher(node)
        self._submit = submit

    def start(self) -> None:
        # With no servers, only tasks from before the operator's file was changed can be there.
        self._node.every(LOOK_S if self._node.config.mcp_servers else 10 * LOOK_S, self._admit)

    async def defer(
        self, task: Task, id: str, fingerprint: str, traceparent: str | None, why: NotListed
    ) -> Body:
        earlier = await self._lobby.ticket(id)
        if earlier and earlier.fingerprint != fingerprint:
            raise FolkmootError("conflict", f"the id {id!r} belongs to another task")
        team = task.team if isinstance(task.team, Team) else self._node.config.teams.get(task.team)
        limits = (team or Team(pattern="any")).limits
        ticket = Ticket(
            fingerprint=fingerprint,
            traceparent=traceparent,
            labels=task.labels,
            unlisted=why.servers,
            reason=why.message,
            until=earlier.until if earlier else time.time() + limits.wait_timeout_s,
        )
        await self._lobby.enter(id, to_json(task.model_dump(exclude_unset=True) | {"id": id}), ticket)
        return {"id": id, "status": "waiting", "trace_id": None, "duplicate": earlier is not None}

    async def status(self, id: str) -> Body | None:
        if not (ticket := await self._lobby.ticket(id)):
            return None
        return {
            "id": id,
            "status": "waiting",
            "reason": ticket.reason,
            "result": None,
            "questions": [],
        }

    async def cancel(self, id: str) -> bool:
        """False if it is not held back."""
        if not (ticket := await self._lobby.ticket(id)):
            return False
        async with self._lobby.holding(id) as task:
            if not task:
                raise Unavailable(f"the run {id!r} is just being started; cancel it again")
            return await self._end(id, ticket, "cancelled", "cancelled")

    async def _admit(self) -> None:
        if not (tickets := await self._lobby.tickets()):
            return
        unlisted = (await self._offerings.menu()).unlisted
        for id, ticket in tickets.items():
            if ticket.unlisted != unlisted or ticket.until < time.time():
                async with self._lobby.holding(id) as task:
                    if task and ticket.unlisted == unlisted:
                        await self._end(id, ticket, "exhausted", "wait_timeout_s")
                    elif task:
                        await self._try_again(id, task, ticket)

    async def _try_again(self, id: str, task: bytes, ticket: Ticket) -> None:
        try:
            if (await self._submit(from_json(task), ticket.traceparent, id))["trace_id"] is None:
                return  # it waits for another server
        except Unavailable:
            return
        except InvalidInput:
            pass  # it has been given its `rejected` result
        except FolkmootError as error:
            await self._node.shelf.set_aside("folkmoot.submit", task, str(error))
        await self._lobby.leave(id)

    async def _end(self, id: str, ticket: Ticket, status: Status, stop_reason: str) -> bool:
        """False if a run has the id by now, as when the task was sent again once the server was listed."""
        if (await self._node.journals.fields(id, "state"))[0]:
            await self._lobby.leave(id)
            return False
        error = Failure(code="unavailable", message=ticket.reason) if status == "exhausted" else None
        result = Result(id=id, status=status, stop_reason=stop_reason, error=error, labels=ticket.labels)
        await self._node.shelf.keep_rejection(result)
        if not await self._publisher.send(result):
            raise Unavailable("NATS did not take the result of a task that was held back")
        await self._lobby.leave(id)
        return True
