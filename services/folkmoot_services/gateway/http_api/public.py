"""The routes that need no token, and tell nothing of any run."""

from functools import cache

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from folkmoot.contract.asyncapi import asyncapi
from folkmoot_services.gateway.gateway import gateway_of
from folkmoot_services.gateway.http_api.routing import Json

router = APIRouter(tags=["The gateway"], generate_unique_id_function=lambda route: route.name)
_asyncapi = cache(asyncapi)


@router.get("/healthz", response_class=PlainTextResponse)
async def alive() -> str:
    """Whether it responds."""
    return "alive\n"


@router.get(
    "/readyz",
    response_class=PlainTextResponse,
    responses={503: {"description": "Why not.", "content": {"text/plain": {}}}},
)
async def ready(request: Request) -> Response:
    """Whether it has NATS, and an orchestrator answers there."""
    trouble = await gateway_of(request).readiness.trouble()
    return PlainTextResponse(f"{trouble or 'ready'}\n", 503 if trouble else 200)


@router.get("/asyncapi.json")
async def nats_contract() -> Response:
    """The public NATS subjects, as AsyncAPI."""
    return Json(_asyncapi())
