"""The MCP server, whatever carries it."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.context import ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from folkmoot.errors import FolkmootError
from folkmoot.validation import unknown
from folkmoot_services.gateway.caller import Caller
from folkmoot_services.gateway.gateway import Gateway
from folkmoot_services.gateway.mcp_api.call import Call, Outcome
from folkmoot_services.gateway.mcp_api.tools import as_tool, saying, teams_of
from folkmoot_services.gateway.turns.desertion import Desertion
from folkmoot_services.gateway.turns.menu import Choice

Context = ServerRequestContext[Any]
# For a transport on which the library does not hear of a cancellation.
Cancellable = Callable[[Context, Caller, Callable[[], None]], AbstractAsyncContextManager[None]]
LAST_WORDS_S = 1.5  # a host gives its server about two seconds to exit


def server_for(
    caller_of: Callable[[Context], Awaitable[Caller]],
    desertion: Desertion,
    cancellable: Cancellable = lambda *_: nullcontext(),
) -> Server[Any]:
    async def list_tools(
        context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        if params and params.cursor:
            raise MCPError(types.INVALID_PARAMS, "no such cursor: all the tools are on one page")
        teams = await _teams(await caller_of(context))
        return types.ListToolsResult(tools=[as_tool(name, team) for name, team in teams.items()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Outcome:
        teams = await _teams(caller := await caller_of(context))
        if params.name not in teams:
            raise MCPError(types.INVALID_PARAMS, unknown("tool", params.name, teams))
        call = Call(context, caller)

        def cancel() -> None:
            if call.run:
                desertion.cancel_soon(caller, call.run)

        try:
            async with cancellable(context, caller, cancel):
                return await call.make(teams[params.name].name, params)
        except FolkmootError as error:
            return saying(error.message, is_error=True)
        except asyncio.CancelledError:
            cancel()
            raise

    return Server(
        "folkmoot",
        version=version("folkmoot"),
        instructions="Each tool hands a task to a team of agents. A call may take minutes, and costs money.",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _teams(caller: Caller) -> dict[str, Choice]:
    try:
        return await teams_of(caller)
    except FolkmootError as error:
        raise MCPError(types.INTERNAL_ERROR, error.message) from None


class _Input(anyio.AsyncFile[str]):
    """The library's own read cannot be cancelled, so Ctrl-C would wait for the next line."""

    async def readline(self) -> str:
        return await anyio.to_thread.run_sync(self.wrapped.readline, abandon_on_cancel=True)


async def serve_stdio(gateway: Gateway) -> None:
    """Until standard input ends. Calls that are open then are cancelled."""

    async def owner(_: Context) -> Caller:
        return gateway.caller()

    desertion = Desertion(gateway.api.connection)
    server = server_for(owner, desertion)
    # Not `sys.stdin`, which Python cannot close at its exit while a read is under way.
    lines = _Input(os.fdopen(0, encoding="utf-8", errors="replace", closefd=False))
    try:
        async with stdio_server(lines) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        await desertion.carry_out(LAST_WORDS_S)
