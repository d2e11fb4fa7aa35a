"""A connection to one MCP server that is made again whenever it breaks."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2
import structlog
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from folkmoot.models.keys import Scrubber
from folkmoot.tools.mcp_spec import McpServer
from folkmoot_services.agent_worker import tether

log = structlog.get_logger()

CONNECT_S = 120  # uvx or npx may have to fetch the server first
RELIST_S = 30
FIRST_PAUSE_S = 0.1
LONGEST_PAUSE_S = 5
LONGEST_LOG_LINE = 100_000

BROKEN = (ConnectionClosedError, SessionNotFoundError)


class Link:
    """`report` hears the server's tools each time that they are listed, and None while it cannot be had."""

    def __init__(
        self,
        name: str,
        spec: McpServer,
        scrubber: Scrubber,
        report: Callable[[list[types.Tool] | None], Awaitable[None]],
    ) -> None:
        self._name = name
        self._spec = spec
        self._scrubber = scrubber
        self._report = report
        self._client: Client | None = None
        self._under_way: set[object] = set()  # calls
        self._up = asyncio.Event()
        self._broke = asyncio.Event()

    async def client(self) -> Client:
        """One that has just been heard from, so that a restart between two calls spoils neither."""
        pause_s = FIRST_PAUSE_S
        while True:
            await self._up.wait()
            if client := self._client:
                try:
                    await client.session.send_ping()
                except BROKEN as error:
                    self._lost(client, error)
                    await asyncio.sleep(pause_s)
                    pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
                    continue
                except MCPError:  # the newest protocol has no ping, but a refusal is an answer too
                    pass
                if client is self._client:
                    return client

    async def call(self, client: Client, tool: str, arguments: Any, meta: Any) -> types.CallToolResult:
        self._under_way.add(mark := object())
        try:
            return await client.call_tool(tool, arguments, meta=meta)
        except BROKEN as error:
            self._under_way.remove(mark)
            self._lost(client, error)
            raise
        finally:
            self._under_way.discard(mark)

    def _lost(self, client: Client, error: Exception) -> None:
        """Over HTTP one request can fail alone, and closing the client would break off all the others."""
        if isinstance(error, SessionNotFoundError) or not self._under_way:
            self._drop(client)

    def _drop(self, client: Client) -> None:
        if client is self._client:
            self._client = None
            self._up.clear()
            self._broke.set()

    async def keep_up(self) -> None:
        """The SDK's client must be entered and left in one task, which is this one."""
        pause_s, trouble = FIRST_PAUSE_S, ""
        while True:
            try:
                async with asyncio.timeout(CONNECT_S) as deadline, self._connected() as client:
                    await self._report(await _list(client))
                    deadline.reschedule(None)
                    log.info("connected to an MCP server", server=self._name)
                    pause_s, trouble = FIRST_PAUSE_S, ""
                    await self._hold(client)
            except Exception as error:
                if trouble != (trouble := self._scrubber.error(_cause(error))):
                    log.warning("cannot use an MCP server; trying on", server=self._name, cause=trouble)
                await self._report(None)
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    async def _hold(self, client: Client) -> None:
        self._client = client
        self._broke.clear()
        self._up.set()
        try:
            while not self._broke.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._broke.wait(), RELIST_S)
                if not self._broke.is_set():
                    # Only a broken connection is given up here: a slow one may have calls under way.
                    try:
                        await self._report(await asyncio.wait_for(_list(client), RELIST_S))
                    except BROKEN as error:
                        self._lost(client, error)
                    except (MCPError, TimeoutError):
                        continue
        finally:
            self._drop(client)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Client]:
        # A result that misses its own schema is still of use to a model, and the call has had its effect.
        async with Client(self._transport(), cache=None, validate_tool_results=False) as client:
            yield client

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        spec = self._spec
        if spec.url:
            patient = httpx2.Timeout(None, connect=10)  # each call has a timeout of its own
            async with (
                httpx2.AsyncClient(
                    headers=spec.headers, timeout=patient, event_hooks={"response": [_check_proxy]}
                ) as http,
                streamable_http_client(
                    spec.url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=None
                ) as streams,
            ):
                yield streams
            return
        tethered = ["-I", "-S", tether.__file__, str(os.getpid()), str(spec.command), *spec.args]
        child = StdioServerParameters(command=sys.executable, args=tethered, env=spec.env, cwd=spec.cwd)
        reading, writing = os.pipe()
        threading.Thread(target=self._relay, args=[reading], name="MCP log", daemon=True).start()
        with os.fdopen(writing, "w") as errors:
            async with stdio_client(child, errors) as streams:
                yield streams

    def _relay(self, descriptor: int) -> None:
        with os.fdopen(descriptor, errors="replace") as lines:
            while line := lines.readline(LONGEST_LOG_LINE):
                log.info("an MCP server says", server=self._name, line=self._scrubber.text(line.rstrip()))


async def _list(client: Client) -> list[types.Tool]:
    """An empty cursor is a cursor. A server that means the end by it gives it again, or refuses it."""
    tools: dict[str, types.Tool] = {}
    cursor, followed = None, set[str | None]()
    while cursor not in followed:
        followed.add(cursor)
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            if cursor == "" and error.code == types.INVALID_PARAMS:
                break
            raise
        tools |= {tool.name: tool for tool in page.tools}
        cursor = page.next_cursor
    return list(tools.values())


async def _check_proxy(response: httpx2.Response) -> None:
    """The SDK would take a proxy's word that it got no answer for the server's word that the call failed."""
    if response.status_code in (502, 503, 504):
        raise httpx2.RemoteProtocolError(f"HTTP {response.status_code} {response.reason_phrase}")


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{type(error).__name__}: {error}".removesuffix(": ")
