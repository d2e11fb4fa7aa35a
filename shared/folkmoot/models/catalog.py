"""The models that a process can call, by the names that teams use for them."""

import asyncio
import hashlib
import importlib
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from folkmoot.models import calling
from folkmoot.models.backend import Backend, Commons
from folkmoot.models.backends import backend_for
from folkmoot.models.failures import broken_reply
from folkmoot.models.keys import public_url, require_key
from folkmoot.models.names import (
    key_name,
    key_variable,
    needs_servers_key,
    offered_spec,
    open_to_tasks,
    unknown_model,
)
from folkmoot.models.places import placed_errors
from folkmoot.models.types import (
    Completion,
    EmbedCall,
    Embeddings,
    ModelCall,
    ModelError,
    ModelInfo,
    ModelSpec,
    OnDelta,
)

_MOST_KEPT = 1000
_UNSENT_KEY = "never sent"

T = TypeVar("T")


class Models:
    """`specs` is what the operator offers. Any other name is a task's own, and is held to stricter rules."""

    def __init__(self, specs: Mapping[str, ModelSpec], *, own_keys_only: bool = False) -> None:
        self._own_keys_only = own_keys_only
        self._specs = dict(specs)
        self._backends: dict[str, Backend] = {}
        self._commons = Commons()
        self._structured_loaded = False

    async def describe(self, name: str, *, own_key: bool = False) -> ModelInfo:
        """Raises `unknown_model` or `missing_key`. Makes no request, and loads no weights."""
        if own_key:
            backend = await self._open(name, self._keyless_spec(name), _UNSENT_KEY)
        else:
            backend = await self._backend(name)
        return backend.info.model_copy(update={"provider": backend.provider})

    async def warm(self, name: str) -> None:
        """Do now what would make the first call slow: imports, and loading a local model."""
        backend = await self._backend(name)
        await self._load_structured()
        with placed_errors(name, backend.place, backend.scrubber):
            await backend.warm()

    async def complete(self, call: ModelCall, on_delta: OnDelta) -> Completion:
        """Make exactly one request. Cancelling aborts it."""
        backend = await self._backend(call.model)
        if call.json_schema is not None:
            await self._load_structured()
        with placed_errors(call.model, backend.place, backend.scrubber):
            return await calling.complete(backend, call, on_delta)

    async def complete_with(self, name: str, key: str, call: ModelCall, on_delta: OnDelta) -> Completion:
        """The same with a caller's own key, of which nothing is kept."""
        if call.json_schema is not None:
            await self._load_structured()
        return await self._with_key(
            call.model, name, key, lambda backend: calling.complete(backend, call, on_delta)
        )

    def basis(self, model: str) -> str:
        """The same for any two names of one model. Vectors of different bases never meet."""
        spec = self._keyless_spec(model)
        essence = [spec.model, public_url(spec.url or spec.api_base or ""), sorted(spec.params.items())]
        return hashlib.blake2b(repr(essence).encode(), digest_size=8).hexdigest()

    async def embed(self, call: EmbedCall, own_key: tuple[str, str] | None = None) -> Embeddings:
        """Make exactly one request. `own_key` is a caller's, after its name."""
        await _import("embeddings")
        if own_key:
            return await self._with_key(call.model, *own_key, lambda backend: calling.embed(backend, call))
        backend = await self._backend(call.model)
        with placed_errors(call.model, backend.place, backend.scrubber):
            return await calling.embed(backend, call)

    async def _with_key(self, model: str, name: str, key: str, ask: Callable[[Backend], Awaitable[T]]) -> T:
        if key_name(model, self._specs) != name:
            raise ModelError("missing_key", f"On this worker, model {model!r} takes no key for {name}.")
        backend = await self._open(model, self._keyless_spec(model), key)
        with placed_errors(model, backend.place, backend.scrubber):
            try:
                return await ask(backend)
            except ModelError:
                raise
            except Exception as error:  # it would be logged, and the log's filter does not know this key
                raise broken_reply(f"{type(error).__name__}: {error}") from None

    def _keyless_spec(self, name: str) -> ModelSpec:
        return offered_spec(name, self._specs) or ModelSpec(model=name)

    async def close(self) -> None:
        self._backends.clear()
        await self._commons.close()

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
        if spec := offered_spec(name, self._specs):
            return spec
        if open_to_tasks(name):
            variable = key_variable(name.partition("/")[0])
            require_key(name, variable)
            return ModelSpec(model=name, api_key_env=variable)
        raise await asyncio.to_thread(unknown_model, name, list(self._specs))

    async def _open(self, name: str, spec: ModelSpec, key: str = "") -> Backend:
        return await backend_for(name, spec, key, self._commons)


async def _import(module: str) -> None:
    """In a thread, so that leases are renewed meanwhile."""
    await asyncio.to_thread(importlib.import_module, f"folkmoot.models.{module}")
