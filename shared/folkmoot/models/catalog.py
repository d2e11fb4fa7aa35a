"""The models that a process can call, by the names that teams use for them."""

import asyncio
import hashlib
import importlib
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from folkmoot.models.backend import Backend
from folkmoot.models.failures import broken_reply
from folkmoot.models.keys import public_url, require_key
from folkmoot.models.local import Host, LocalBackend, hosts_of
from folkmoot.models.names import (
    LATENT_EXTRA,
    LOCAL,
    key_name,
    key_variable,
    needs_servers_key,
    open_to_tasks,
    unknown_model,
)
from folkmoot.models.pricing import reported_tokens
from folkmoot.models.request import chat_request
from folkmoot.models.stream import ReplyStream
from folkmoot.models.types import (
    Completion,
    EmbedCall,
    Embeddings,
    ModelCall,
    ModelError,
    ModelInfo,
    ModelSpec,
    OnDelta,
    Spend,
)

if TYPE_CHECKING:
    import aiohttp

_LONGEST_ERROR = 1000
_MOST_KEPT = 1000
_UNSENT_KEY = "never sent"

T = TypeVar("T")


class Models:
    """`specs` is what the operator offers. Any other name is a task's own, and is held to stricter rules."""

    def __init__(self, specs: Mapping[str, ModelSpec], *, own_keys_only: bool = False) -> None:
        self._own_keys_only = own_keys_only
        self._specs = dict(specs)
        self._backends: dict[str, Backend] = {}
        self._connector: aiohttp.TCPConnector | None = None
        self._hosts: dict[str, dict[str, Host]] = {}
        self._structured_loaded = False

    async def describe(self, name: str, *, own_key: bool = False) -> ModelInfo:
        """Raises `unknown_model` or `missing_key`. Makes no request, and loads no weights."""
        if own_key:
            return (await self._open(name, self._keyless_spec(name), _UNSENT_KEY)).info
        return (await self._backend(name)).info

    async def warm(self, name: str) -> None:
        """Do now what would make the first call slow: imports, and loading a local model."""
        backend = await self._backend(name)
        await self._load_structured()
        with _named(name, backend):
            await backend.warm()

    async def complete(self, call: ModelCall, on_delta: OnDelta) -> Completion:
        """Make exactly one request. Cancelling aborts it."""
        backend = await self._backend(call.model)
        if call.json_schema is not None:
            await self._load_structured()
        with _named(call.model, backend):
            return await _complete(backend, call, on_delta)

    async def complete_with(self, name: str, key: str, call: ModelCall, on_delta: OnDelta) -> Completion:
        """The same with a caller's own key, of which nothing is kept."""
        if call.json_schema is not None:
            await self._load_structured()
        return await self._with_key(call.model, name, key, lambda backend: _complete(backend, call, on_delta))

    def basis(self, model: str) -> str:
        """The same for any two names of one model. Vectors of different bases never meet."""
        spec = self._keyless_spec(model)
        essence = [spec.model, public_url(spec.url or spec.api_base or ""), sorted(spec.params.items())]
        return hashlib.blake2b(repr(essence).encode(), digest_size=8).hexdigest()

    async def embed(self, call: EmbedCall, own_key: tuple[str, str] | None = None) -> Embeddings:
        """Make exactly one request. `own_key` is a caller's, after its name."""
        await _import("embeddings")
        if own_key:
            return await self._with_key(call.model, *own_key, lambda backend: _embed(backend, call))
        backend = await self._backend(call.model)
        with _named(call.model, backend):
            return await _embed(backend, call)

    async def _with_key(self, model: str, name: str, key: str, ask: Callable[[Backend], Awaitable[T]]) -> T:
        if key_name(model, self._specs) != name:
            raise ModelError("missing_key", f"On this worker, model {model!r} takes no key for {name}.")
        backend = await self._open(model, self._keyless_spec(model), key)
        try:
            with _named(model, backend):
                try:
                    return await ask(backend)
                except ModelError:
                    raise
                except Exception as error:  # it would be logged, and the log's filter does not know this key
                    raise broken_reply(f"{type(error).__name__}: {error}") from None
        finally:
            await backend.close()

    def _keyless_spec(self, name: str) -> ModelSpec:
        alike = (spec for spec in self._specs.values() if spec.model == name and name.startswith(LOCAL))
        return self._specs.get(name) or next(alike, None) or ModelSpec(model=name)

    async def close(self) -> None:
        for backend in list(self._backends.values()):
            await backend.close()
        self._backends.clear()
        self._hosts.clear()
        if self._connector:
            await self._connector.close()
            self._connector = None

    async def _load_structured(self) -> None:
        if not self._structured_loaded:
            await _import("structured")
            self._structured_loaded = True

    async def _backend(self, name: str) -> Backend:
        if backend := self._backends.get(name):
            return backend
        spec = await self._spec(name)
        if self._own_keys_only and needs_servers_key(spec):
            raise ModelError("missing_key", f"Model {name!r} needs a caller's key: own_keys_only is on.")
        backend = await self._open(name, spec)
        # Tasks can make up names without end.
        if name in self._specs or len(self._backends) < _MOST_KEPT:
            return self._backends.setdefault(name, backend)
        return backend

    async def _spec(self, name: str) -> ModelSpec:
        if name in self._specs:
            return self._specs[name]
        if name.startswith(LOCAL):
            for spec in self._specs.values():
                if spec.model == name:
                    return spec
        elif open_to_tasks(name):
            variable = key_variable(name.partition("/")[0])
            require_key(name, variable)
            return ModelSpec(model=name, api_key_env=variable)
        raise await asyncio.to_thread(unknown_model, name, list(self._specs))

    async def _open(self, name: str, spec: ModelSpec, key: str = "") -> Backend:
        if spec.url:
            await _import("direct")
            from folkmoot.models.direct import DirectBackend
            from folkmoot.models.endpoint import new_connector

            self._connector = self._connector or new_connector()
            return DirectBackend(name, spec, self._connector, key)
        if spec.model.startswith(LOCAL) and spec.embedding:
            from folkmoot.models.local_embedder import LocalEmbedder

            return LocalEmbedder(spec)
        if spec.model.startswith(LOCAL):
            return LocalBackend(spec, self._hosts.setdefault(spec.model, hosts_of(spec.model)))
        await _import("hosted")
        from folkmoot.models.hosted import HostedBackend

        return await asyncio.to_thread(HostedBackend, name, spec, key)


async def _import(module: str) -> None:
    """In a thread, so that leases are renewed meanwhile."""
    await asyncio.to_thread(importlib.import_module, f"folkmoot.models.{module}")


@contextmanager
def _named(name: str, backend: Backend) -> Iterator[None]:
    """Make an error say which model failed, on one line, without a key."""
    try:
        yield
    except ModelError as error:
        # Scrubbed before it is shortened, or half a key could stay.
        words = backend.scrubber.error(str(error))[:_LONGEST_ERROR]
        words = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", words).strip()
        error.args = (f"Model {name!r}{backend.place}: {words}",)
        error.__cause__ = error.__context__ = None
        raise


async def _complete(backend: Backend, call: ModelCall, on_delta: OnDelta) -> Completion:
    send_schema = False
    if call.json_schema is not None:
        from folkmoot.models.structured import validator_of  # jsonschema is slow to import

        validator_of(call.json_schema)  # a bad schema fails before it costs anything
        send_schema = backend.takes_schema(call)
    body = chat_request(
        call,
        backend.spec,
        cap=backend.info.max_output_tokens,
        send_schema=send_schema,
        state_schema=backend.info.local or not send_schema,
    )
    if call.latent:
        if not backend.info.latent:  # a fallback, or a worker unlike the one that vouched for the task
            raise ModelError("bad_request", f"latent needs a `local/` model, and {LATENT_EXTRA}")
        body["latent"] = call.latent.model_dump()
    if call.web_search:
        body |= backend.search_fields(body)
    stream = ReplyStream(on_delta, backend.scrubber, backend.spec.idle_timeout_s)
    await backend.send(body, stream, call.headers or {})
    if not stream.ended:
        raise broken_reply("the stream stopped before the reply's end")
    completion = stream.completion(call, _spend(backend, stream.usage))
    completion.stages = stream.stages
    return completion


async def _embed(backend: Backend, call: EmbedCall) -> Embeddings:
    from folkmoot.models.embeddings import vectors_in

    patience_s = None if backend.info.local else backend.spec.idle_timeout_s
    try:
        async with asyncio.timeout(patience_s):
            reply = await backend.embed(call.texts, call.headers or {})
    except TimeoutError:
        why = f"it gave nothing for {patience_s:g} s (idle_timeout_s)"
        raise ModelError("stalled", why, unconfirmed=True) from None
    vectors, usage = vectors_in(reply, len(call.texts)), reply.get("usage") or {}
    # Some providers report only a total, all of which is input.
    read = usage.get("prompt_tokens") or usage.get("total_tokens")
    return Embeddings(vectors, _spend(backend, {"prompt_tokens": read}))


def _spend(backend: Backend, usage: dict[str, Any] | None) -> Spend | None:
    if not usage or not (tokens := reported_tokens(usage)):
        return None
    return Spend(
        model=backend.spec.model,
        provider=backend.provider,
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cached_tokens=tokens.cache_read,
        cost_usd=backend.cost_usd(tokens, usage),
    )
