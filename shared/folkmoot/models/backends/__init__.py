"""The back ends. Each module has `async def open_backend(name, spec, key, commons) -> Backend`.

A module serves the operator's models that begin with its name, as `local` does `local/...`. A model with a
`url` goes to `direct`, and any other to `hosted`. `key` is a caller's own, or else empty.
"""

import asyncio
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from folkmoot.models.backend import Backend, Commons
from folkmoot.models.types import ModelSpec


async def backend_for(name: str, spec: ModelSpec, key: str, commons: Commons) -> Backend:
    module = await asyncio.to_thread(_module_for, spec)  # an import can take seconds, and leases are renewed
    backend: Backend = await module.open_backend(name, spec, key, commons)
    return backend


def _module_for(spec: ModelSpec) -> ModuleType:
    if spec.url:
        return import_module(f"{__name__}.direct")
    named = (module.name for module in iter_modules(__path__) if spec.model.startswith(f"{module.name}/"))
    return import_module(f"{__name__}.{next(named, 'hosted')}")
