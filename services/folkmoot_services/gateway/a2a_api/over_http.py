"""Serves the cards, and JSON-RPC in versions 1.0 and 0.3."""

import hashlib
import json
import logging
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from a2a.utils.constants import VERSION_HEADER
from a2a.utils.errors import A2AError
from sse_starlette.sse import EventSourceResponse
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from folkmoot.errors import InvalidInput
from folkmoot_services.gateway.a2a_api.card import card_for
from folkmoot_services.gateway.a2a_api.handler import Handler
from folkmoot_services.gateway.a2a_api.reading import RpcRequest
from folkmoot_services.gateway.gateway import Gateway, caller_of, gateway_of
from folkmoot_services.gateway.http_api.sse import STALLED_S

KEEP_ALIVE_S = 2  # a2a-sdk's client gives up after 5 s of silence, unless it is told otherwise
PARSE_ERROR = -32700
CARD_LIFE_S = 60
_LOGGERS = ("a2a.server.routes.jsonrpc_dispatcher", "a2a.compat.v0_3.jsonrpc_adapter")


class _WithRequest(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state["request"] = request
        if version := request.query_params.get(VERSION_HEADER):
            context.state["headers"].setdefault(VERSION_HEADER.lower(), version)
        return context


def _is_our_fault(record: logging.LogRecord) -> bool:
    """The library also logs each bad request, and quotes from it."""
    error = record.exc_info and record.exc_info[1]
    return bool(error) and not isinstance(error, A2AError) and not str(record.msg).startswith("Failed to")


async def _answer(dispatcher: JsonRpcDispatcher, request: RpcRequest) -> Response:
    await caller_of(request)  # refused in HTTP's terms, as A2A has it
    try:
        await request.read()
    except InvalidInput as error:
        return JSONResponse(
            {"jsonrpc": "2.0", "id": None, "error": {"code": PARSE_ERROR, "message": error.message}}
        )
    response = await dispatcher.handle_requests(request)
    if isinstance(response, EventSourceResponse):
        response.ping_interval, response.send_timeout = KEEP_ALIVE_S, STALLED_S
        events = aiter(response.body_iterator)
        # For 0.3 the library calls the handler only once the stream is read, when its status has been sent.
        response.body_iterator = _final_at_a_question(await anext(events), events)
    if request.refusal:
        raise request.refusal
    return response


async def _final_at_a_question(first: Any, events: AsyncIterable[Any]) -> AsyncIterator[Any]:
    """In 0.3 a stream's last event is `final`. The library marks only that of a task that has ended."""
    yield first
    async for event in events:
        match '"input-required"' in event["data"] and json.loads(event["data"]):
            case {"result": {"final": False, "status": {"state": "input-required"}} as update} as reply:
                update["final"] = True
                yield {"data": json.dumps(reply)}
            case _:
                yield event


async def _card(request: Request) -> Response:
    known = gateway_of(request).accounts.anyone or "authorization" in request.headers
    card = await card_for(request, await caller_of(request) if known else None)
    response = JSONResponse(agent_card_to_dict(card))
    tag = f'"{hashlib.sha256(response.body).hexdigest()[:32]}"'
    headers = {"Vary": "Authorization", "Cache-Control": f"private, max-age={CARD_LIFE_S}", "ETag": tag}
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    response.headers.update(headers)
    return response


@asynccontextmanager
async def opened(_: Gateway) -> AsyncIterator[ASGIApp]:
    dispatcher = JsonRpcDispatcher(Handler(), _WithRequest(), enable_v0_3_compat=True)
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_our_fault)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        request = RpcRequest(scope, receive)
        response = await (_answer(dispatcher, request) if request.method == "POST" else _card(request))
        await response(scope, receive, send)

    yield app
