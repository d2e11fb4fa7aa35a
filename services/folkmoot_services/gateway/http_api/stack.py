"""Who is calling, what the stack offers, and how it is."""

from fastapi import Request, Response
from pydantic import BaseModel, Field

from folkmoot.config.tokens import Role
from folkmoot.contract import replies
from folkmoot.task import PriorityName
from folkmoot_services.gateway.gateway import Calling, gateway_of
from folkmoot_services.gateway.http_api.routing import Json, json_router

router = json_router("The stack")


class Me(BaseModel):
    name: str | None = Field(description="`null` at a gateway that has no tokens.")
    roles: list[Role]
    space: str
    budget: str | None
    max_priority: PriorityName
    runs_per_minute: int | None
    requests_per_minute: int | None
    max_streams: int | None
    trace_url: str | None = Field(description="Where a trace can be read, with `{trace_id}` to fill in.")


@router.get("/me", response_model=Me)
async def me(caller: Calling, request: Request) -> Response:
    """The caller's token and its rules."""
    return Json(caller.describe() | {"trace_url": gateway_of(request).site.trace_url})


@router.get("/patterns", response_model=replies.Patterns)
async def patterns(caller: Calling) -> Response:
    """The patterns, with their options."""
    return Json(await caller.offered("patterns"))


@router.get("/teams", response_model=replies.Teams)
async def teams(caller: Calling) -> Response:
    """The operator's named teams."""
    return Json(await caller.offered("teams"))


@router.get("/providers/models", response_model=replies.Models)
async def models(caller: Calling) -> Response:
    """The models that a task may name."""
    return Json(await caller.offered("models"))


@router.get("/agents", response_model=replies.Agents)
async def agents(caller: Calling) -> Response:
    """The tools and custom agents that a team may use. An admin also gets the services and the records."""
    return Json(await caller.offered("agents"))


@router.get("/stats", response_model=replies.Stats)
async def stats(caller: Calling) -> Response:
    """Runs, queues, budgets and cool-downs of the whole stack. For an admin."""
    return Json(await caller.stats())
