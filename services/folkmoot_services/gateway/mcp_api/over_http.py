"""Streamable HTTP with no state in the gateway, so that any replica can take any request.

Before 2026, a client cancels with a notification in a request of its own. So it is given a session id, which
is only a name, and each call listens on a NATS subject that is made of that and its request's id.
"""

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from nats.aio.msg import Msg
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from folkmoot.errors import InvalidInput
from folkmoot.task import MAX_TASK_BYTES
from folkmoot.validation import parse_json
from folkmoot_services.gateway.caller import Caller
from folkmoot_services.gateway.gateway import Gateway, caller_of
from folkmoot_services.gateway.mcp_api.server import Context, server_for
from folkmoot_services.gateway.turns.desertion import Desertion, subject_for, subscribed

SESSION = "mcp-session-id"


@asynccontextmanager
async def opened(gateway: Gateway) -> AsyncIterator[ASGIApp]:
    connection = gateway.api.connection

    @asynccontextmanager
    async def cancellable(
        context: Context, caller: Caller, cancel: Callable[[], None]
    ) -> AsyncIterator[None]:
        async def hear(_: Msg) -> None:
            cancel()

        subject = _subject(caller, _request(context), context.request_id)
        async with subscribed(connection, subject, hear) if subject else nullcontext():
            yield

    desertion = Desertion(connection)
    server = server_for(lambda context: caller_of(_request(context)), desertion, cancellable)
    manager = StreamableHTTPSessionManager(server, stateless=True, max_request_body_size=MAX_TASK_BYTES)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        caller = await caller_of(request)
        unread: list[Message] = [{"type": "http.request", "body": await request.body()}]
        added: list[tuple[bytes, bytes]] = []
        with suppress(InvalidInput):  # the library words the protocol's refusals
            match parse_json(unread[0]["body"]):
                case {"method": "initialize"}:
                    added.append((SESSION.encode(), secrets.token_hex(16).encode()))
                case {"method": "notifications/cancelled", "params": {"requestId": id}}:
                    if subject := _subject(caller, request, id):
                        await connection.publish(subject)

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_session(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], *added]}
            await send(message)

        await manager.handle_request(scope, receive_again, send_with_session)

    try:
        async with manager.run():
            yield app
    finally:
        desertion.call_off()


def _request(context: Context) -> Request:
    assert isinstance(context.request, Request)
    return context.request


def _subject(caller: Caller, request: Request, id: object) -> str | None:
    session = request.headers.get(SESSION)
    return subject_for(caller, f"{session} {id}") if session else None
