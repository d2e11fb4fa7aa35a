"""The direct path's HTTP, byte by byte, since it writes its requests itself."""

import asyncio
import gzip
import re
from contextlib import AsyncExitStack

import aiohttp
import pytest
from yarl import URL

from folkmoot.models.backends.direct.endpoint import Endpoint, new_connector
from folkmoot.models.types import ModelError

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"
ZIPPED = gzip.compress(b"hi")


class Server:
    """Gives `reply` to every request, and then hangs up if that has no length."""

    def __init__(self):
        self.reply, self.requests, self.connections = OK, [], 0

    async def talk(self, reader, writer):
        self.connections += 1
        self.writer = writer
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                (length,) = re.findall(r"(?i)content-length: (\d+)", head)
                self.requests.append((head.split("\r\n"), await reader.readexactly(int(length))))
                writer.write(self.reply)
                if b"Content-Length" not in self.reply:
                    break
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        writer.close()


@pytest.fixture
async def http():
    server = Server()
    async with AsyncExitStack() as stack:
        listener = await asyncio.start_server(server.talk, "127.0.0.1", 0)
        stack.callback(listener.close)
        server.at = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        server.connector = await stack.enter_async_context(new_connector())
        url = URL(f"http://{server.at}/v1/a b?v=1")
        server.endpoint = Endpoint(server.connector, url, {"Authorization": "Bearer k"}, None)
        yield server


async def whole(response, content):
    return response.code, await content.read()


async def test_requests_share_a_connection_and_no_headers_of_their_own(http):
    large = "é".encode() * 2**21
    assert await http.endpoint.post(large, {"X-Run": "one"}, whole) == (200, b"hi")
    assert await http.endpoint.post(b"{}", {}, whole) == (200, b"hi")
    (first, first_body), (second, second_body) = http.requests
    assert first[0] == "POST /v1/a%20b?v=1 HTTP/1.1"
    assert {f"Host: {http.at}", "Authorization: Bearer k", "X-Run: one"} <= set(first)
    assert "X-Run: one" not in second
    assert (first_body, second_body, http.connections) == (large, b"{}", 1)


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n" + OK,
        b"HTTP/1.0 200 OK\r\n\r\nhi",
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (len(ZIPPED), ZIPPED),
    ],
    ids=["interim", "until closed", "gzip"],
)
async def test_every_form_of_a_reply_is_read(http, reply):
    http.reply = reply
    assert [await http.endpoint.post(b"{}", {}, whole) for _ in range(2)] == [(200, b"hi")] * 2


async def test_a_reply_that_was_not_read_to_its_end_is_not_taken_for_the_next(http):
    async def code(response, _):
        return response.code

    http.reply = b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhi"
    await http.endpoint.post(b"{}", {}, code)
    http.reply = OK
    assert (await http.endpoint.post(b"{}", {}, whole), http.connections) == ((200, b"hi"), 2)


async def test_a_reply_that_came_to_an_idle_connection_is_not_taken_for_the_next(http):
    await http.endpoint.post(b"{}", {}, whole)
    ((idle, _),) = next(iter(http.connector._conns.values()))
    arrived, feed = asyncio.Event(), idle.feed_data
    idle.feed_data = lambda *reply: (feed(*reply), arrived.set())
    http.writer.write(b"HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n")
    await asyncio.wait_for(arrived.wait(), 30)
    assert await http.endpoint.post(b"{}", {}, whole) == (200, b"hi")
    assert (len(http.requests), http.connections) == (2, 2)


async def test_what_is_not_http_and_a_hang_up_are_errors(http):
    http.reply = b"SSH-2.0-OpenSSH\r\n\r\n"
    with pytest.raises(ModelError, match="no usable HTTP answer"):
        await http.endpoint.post(b"{}", {}, whole)
    http.reply = b""
    with pytest.raises(aiohttp.ServerDisconnectedError):
        await http.endpoint.post(b"{}", {}, whole)


async def test_a_header_cannot_begin_another(http):
    with pytest.raises(ModelError, match="line break"):
        await http.endpoint.post(b"{}", {"X-Run": "a\r\nX-Other: b"}, whole)
    assert http.requests == []


async def test_a_proxy_gets_the_whole_url_and_its_credentials(http):
    url = URL(f"http://{http.at}/v1")
    endpoint = Endpoint(http.connector, url, {}, f"http://ann:pw@{http.at}")
    for _ in range(2):
        assert await endpoint.post(b"{}", {}, whole) == (200, b"hi")
        head, _ = http.requests.pop()
        assert head[0] == f"POST {url} HTTP/1.1"
        assert "Proxy-Authorization: Basic YW5uOnB3" in head


async def test_a_malformed_chunk_ends_the_reply_at_once_and_is_named(http):
    async def spoil(_, content):
        await content.readexactly(2)
        http.writer.write(b"zz\r\n")
        await content.read()

    http.reply = b"HTTP/1.1 200 OK\r\nX-Content-Length: no\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n"
    with pytest.raises(aiohttp.ClientPayloadError, match="chunk size"):
        await asyncio.wait_for(http.endpoint.post(b"{}", {}, spoil), 10)
    http.reply += b"zz\r\n"  # in one packet with the head
    with pytest.raises(ModelError, match="chunk size") as raised:
        await http.endpoint.post(b"{}", {}, whole)
    assert (raised.value.code, raised.value.unconfirmed) == ("provider_error", True)
