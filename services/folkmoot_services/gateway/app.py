"""Puts the protocols together as one ASGI app."""

import pkgutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from http import HTTPStatus
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from folkmoot.errors import FolkmootError
from folkmoot.validation import explain
from folkmoot_services.gateway.gateway import Gateway
from folkmoot_services.gateway.guard import Guard
from folkmoot_services.gateway.refusals import response_to

# Each is an `APIRouter`, or `part(app, gateway)`: an async context manager that adds its routes or mounts
# to the app, and is open for as long as the gateway serves. An earlier route wins.
PARTS = [
    "http_api.starting:router",
    "http_api.runs:router",
    "http_api.stack:router",
    "http_api.public:router",
    "signin.routes:router",
    "console.routes:part",
    "keys.routes:router",
    "openai_api.routes:part",
    "mcp_api.routes:part",
    "a2a_api.routes:part",
]


@asynccontextmanager
async def open_app(gateway: Gateway) -> AsyncIterator[FastAPI]:
    app = FastAPI(title="Folkmoot", version=version("folkmoot"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, gateway=gateway)

    for kind in (FolkmootError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _refuse)
    async with AsyncExitStack() as parts:
        for name in PARTS:
            part = pkgutil.resolve_name(f"{__package__}.{name}")
            if isinstance(part, APIRouter):
                app.include_router(part)
            else:
                await parts.enter_async_context(part(app, gateway))
        yield app


async def _refuse(request: Request, error: Exception) -> Response:
    """Every error has the shape that it has on NATS."""
    match error:
        case FolkmootError():
            return response_to(error)
        case RequestValidationError():
            first = error.errors()[0]
            # Its place begins with `body` or `query`, which is worth naming only if nothing follows.
            return response_to(explain(first | {"loc": first["loc"][1:] or first["loc"]}))
        case HTTPException():
            message = str(error.detail)
            if error.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
                asked = f"{request.method} {request.scope['path'][:80]}"
                message = f"there is no route {asked!r}; /openapi.json lists them"
            response = response_to(FolkmootError(HTTPStatus(error.status_code).name.lower(), message))
            response.status_code = error.status_code
            response.headers.update(error.headers or {})
            return response
        case ClientDisconnect():
            return response_to(FolkmootError("bad_json", "the request was cut short"))
    return response_to(FolkmootError("internal", "a fault in Folkmoot; the gateway's log has more"))
