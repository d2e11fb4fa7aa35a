"""`local/` models, whose weights are loaded on the worker's own machine."""

from folkmoot.models.backend import Backend, Commons
from folkmoot.models.backends.local.chat import LocalBackend
from folkmoot.models.backends.local.embedder import LocalEmbedder
from folkmoot.models.types import ModelSpec


async def open_backend(name: str, spec: ModelSpec, key: str, commons: Commons) -> Backend:
    return LocalEmbedder(spec) if spec.embedding else LocalBackend(spec, commons)
