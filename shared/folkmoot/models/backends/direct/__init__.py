"""A server that speaks OpenAI's chat protocol, called with aiohttp alone: the path where CPU counts."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
from aiohttp.http import RawResponseMessage
from pydantic_core import from_json, to_json
from yarl import URL

from folkmoot.models.backend import Backend, Commons
from folkmoot.models.backends.direct.endpoint import Endpoint, new_connector
from folkmoot.models.backends.direct.proxies import proxy_for
from folkmoot.models.failures import broken_reply, error_words, refused_request
from folkmoot.models.keys import basic_credentials, require_key
from folkmoot.models.request import Json, asks_for_an_object, embedding_request
from folkmoot.models.stream import ReplyStream
from folkmoot.models.types import ModelCall, ModelError, ModelSpec

MOST_REPLY_BYTES = 128 * 2**20
_PATH = "/chat/completions"
_EMBEDDINGS = "/embeddings"


async def open_backend(name: str, spec: ModelSpec, key: str, commons: Commons) -> Backend:
    return DirectBackend(name, spec, commons.once("connector", new_connector), key)


class DirectBackend(Backend):
    def __init__(self, name: str, spec: ModelSpec, connector: aiohttp.TCPConnector, key: str = "") -> None:
        base = checked_url(name, spec.url or "")
        key = key or (require_key(name, spec.api_key_env) if spec.api_key_env else "")
        super().__init__(spec, "openai_compatible", [key])
        path = base.path.rstrip("/").removesuffix(_PATH).removesuffix(_EMBEDDINGS)
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        elif credentials := basic_credentials(spec.url or ""):
            headers["Authorization"] = f"Basic {credentials}"
        host, proxy = base.host or "", proxy_for(base)
        self._chat, self._embeddings = (
            Endpoint(connector, base.with_user(None).with_path(path + end, keep_query=True), headers, proxy)
            for end in (_PATH, _EMBEDDINGS)
        )
        self._is_openai = host.endswith(("api.openai.com", ".openai.azure.com"))
        # OpenAI's reasoning models refuse `max_tokens`, and many other servers know nothing else.
        self._new_cap_field = self._is_openai or "max_completion_tokens" in spec.params

    def takes_schema(self, call: ModelCall) -> bool:
        fits = not self._is_openai or asks_for_an_object(call)
        return (self.spec.response_format or fits) and super().takes_schema(call)

    async def send(self, body: Json, stream: ReplyStream, headers: dict[str, str]) -> None:
        if self._new_cap_field and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        async with stream.deadline():
            try:
                await self._chat.post(_encoded(body), headers, partial(_read, stream))
            except aiohttp.ClientError as error:
                if not stream.ended:
                    raise _broke(error) from None

    async def embed(self, texts: list[str], headers: dict[str, str]) -> Any:
        body = embedding_request(texts, self.spec)
        try:
            return await self._embeddings.post(_encoded(body), headers, _read_json)
        except aiohttp.ClientError as error:
            raise _broke(error) from None


def _encoded(body: Json) -> bytes:
    try:
        return to_json(body)
    except ValueError as error:
        raise ModelError("bad_request", f"the request cannot be written as JSON: {error}") from None


def _broke(error: aiohttp.ClientError) -> ModelError:
    return broken_reply(f"the connection broke before the reply's end: {error}")


def checked_url(name: str, url: str) -> URL:
    with suppress(ValueError):
        base = URL(url.strip())
        if base.scheme in ("http", "https") and base.host:
            return base
    raise ModelError("unknown_model", f"The url of model {name!r} must look like http://host:8000/v1.")


async def _refusal(response: RawResponseMessage, content: aiohttp.StreamReader) -> ModelError:
    body = await _all_of(content)
    try:
        words = error_words(from_json(body))
    except ValueError:
        words = body.decode(errors="replace") or response.reason
    if response.code == 404:
        words += "; check the model's name, and the url, which usually ends in /v1"
    elif response.code < 400:
        words = f"redirects are not followed; this one leads to {response.headers.get('Location')}"
    return refused_request(response.code, words, response.headers)


async def _read(stream: ReplyStream, response: RawResponseMessage, content: aiohttp.StreamReader) -> None:
    if response.code < 300 and "event-stream" in response.headers.get("Content-Type", ""):
        await _read_events(content, stream)
    else:
        stream.add(await _read_json(response, content))
        stream.ended = True


async def _read_json(response: RawResponseMessage, content: aiohttp.StreamReader) -> Any:
    if response.code >= 300:
        raise await _refusal(response, content)
    return _parsed(await _all_of(content))


async def _all_of(content: aiohttp.StreamReader) -> bytes:
    body = bytearray()
    while piece := await content.readany():
        body += piece
        _check_size(len(body))
    return bytes(body)


async def _read_events(content: aiohttp.StreamReader, stream: ReplyStream) -> None:
    size = 0
    unfinished: list[bytes] = []
    data: list[bytes] = []
    while True:
        piece = await content.readany()
        size += len(piece)
        _check_size(size)
        # The end of the body also ends its last event.
        *lines, rest = (piece or b"\n\n").split(b"\n")
        if lines:
            lines[0] = b"".join([*unfinished, lines[0]])
            unfinished.clear()
        unfinished.append(rest)
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:])
            elif data and line in (b"", b"\r"):
                event = b"\n".join(data).strip()
                data.clear()
                if event == b"[DONE]":
                    stream.ended = True
                    await _drain(content)
                    return
                if event:
                    stream.add(_parsed(event))
        if not piece:
            return


async def _drain(content: aiohttp.StreamReader) -> None:
    """A connection can be used again only once its body has ended, which may come a packet later."""
    if not content.is_eof():
        with suppress(TimeoutError):
            async with asyncio.timeout(0.1):
                await content.wait_eof()


def _parsed(encoded: bytes) -> Any:
    try:
        return from_json(encoded)
    except ValueError:
        raise broken_reply(f"the reply is not JSON: {encoded.decode(errors='replace')}") from None


def _check_size(size: int) -> None:
    if size > MOST_REPLY_BYTES:
        raise broken_reply(f"the reply is over {MOST_REPLY_BYTES // 2**20} MiB")
