"""POSTs to one URL, on aiohttp's connections and parser.

A `ClientSession` works out the URL, the headers and the body's writer anew for each request, which is a
fifth of a worker's CPU. Here aiohttp does that once. The pool, DNS, TLS, proxies and decoding stay its own.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError, RawResponseMessage
from yarl import URL

from folkmoot.models.backend import CONNECT_TIMEOUT_S
from folkmoot.models.failures import broken_reply
from folkmoot.models.types import ModelError

T = TypeVar("T")

_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=CONNECT_TIMEOUT_S)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class _Handler(ResponseHandler):
    """aiohttp's own tells no reader of a body that its chunks are malformed, and so leaves it waiting."""

    def set_exception(self, exc: BaseException, *cause: Any, **named: Any) -> None:
        if isinstance(exc, HttpProcessingError) and self._payload is not None and not self._payload.is_eof():
            self._payload.set_exception(aiohttp.ClientPayloadError(f"malformed HTTP: {exc.message}"))
        super().set_exception(exc, *cause, **named)


def new_connector() -> aiohttp.TCPConnector:
    # Common servers close an idle connection after 5 s, and a request that races that close is lost.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4)
    connector._factory = partial(_Handler, loop=asyncio.get_running_loop())  # type: ignore[assignment]
    return connector


class Endpoint:
    def __init__(
        self, connector: aiohttp.TCPConnector, url: URL, headers: Mapping[str, str], proxy: str | None
    ) -> None:
        self._connector = connector
        self._request = aiohttp.ClientRequest(
            "POST", url, headers=headers, proxy=URL(proxy) if proxy else None, loop=asyncio.get_running_loop()
        )
        self._opening = ""

    async def post(
        self,
        body: bytes,
        headers: Mapping[str, str],
        read: Callable[[RawResponseMessage, aiohttp.StreamReader], Awaitable[T]],
    ) -> T:
        """Follows no redirect. Raises `aiohttp.ClientError` if the connection breaks."""
        try:
            connection = await self._connect()
        except TimeoutError:
            raise ModelError("unreachable", f"no connection within {CONNECT_TIMEOUT_S} s") from None
        except aiohttp.ClientConnectorError as error:
            problem = f"cannot connect: {error.os_error}; check the url, and that the server is up"
            raise ModelError("unreachable", problem) from None
        except aiohttp.ClientResponseError as error:  # from a proxy
            raise ModelError("unreachable", f"no usable HTTP answer: {error.message}") from None
        try:
            protocol, transport = connection.protocol, connection.transport
            if protocol is None or transport is None or transport.is_closing():
                raise aiohttp.ClientConnectionResetError("it was closed before the request")
            protocol.set_response_params(read_until_eof=True)
            self._opening = self._opening or self._write_opening()
            head = f"{self._opening}{_lines(headers)}Content-Length: {len(body)}\r\n\r\n"
            transport.write(head.encode() + body)
            try:
                response, content = await protocol.read()
                while response.code in (100, 102, 103):
                    response, content = await protocol.read()
            except HttpProcessingError as error:  # perhaps over a chunk that came with the head
                raise broken_reply(f"no usable HTTP answer: {error.message}") from None
            outcome = await read(response, content)
            if not (transport.is_closing() or transport.get_write_buffer_size()):
                connection.release()  # to the pool, if its reply was read to the end
            return outcome
        finally:
            connection.close()

    async def _connect(self) -> Connection:
        """A reply that came while a connection was idle, such as a parting 408, is to no request of ours."""
        while True:
            connection = await self._connector.connect(self._request, [], _TIMEOUT)
            if connection.protocol is None or len(connection.protocol) == 0:  # always so for a new one
                return connection
            connection.close()

    def _write_opening(self) -> str:
        """Only once it has connected, which is when aiohttp adds a proxy's credentials."""
        request = self._request
        target = request.url if request.proxy and not request.is_ssl() else request.url.raw_path_qs
        request.headers.popall("Content-Length", None)
        return f"POST {target} HTTP/1.1\r\n{_lines(request.headers)}"


def _lines(headers: Mapping[str, str]) -> str:
    if _CONTROL.search("".join(headers.values())):
        raise ModelError("bad_request", "a header holds a line break or another control character")
    return "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
