"""What a back end supplies. All else is written once, in `calling` and the modules that it uses."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Protocol, TypeVar

from folkmoot.models.keys import Scrubber, param_secrets, public_url, url_secrets
from folkmoot.models.pricing import Tokens, ceiling, cost_usd
from folkmoot.models.request import Json, output_cap
from folkmoot.models.stream import ReplyStream
from folkmoot.models.types import ModelCall, ModelError, ModelInfo, ModelSpec

CONNECT_TIMEOUT_S = 5


class _Closable(Protocol):
    def close(self) -> Awaitable[None]: ...


C = TypeVar("C", bound=_Closable)


class Commons:
    """What a catalog's models share and it closes: connections, child processes. Never a caller's key."""

    def __init__(self) -> None:
        self._held: dict[str, Any] = {}

    def once(self, name: str, make: Callable[[], C]) -> C:
        if name not in self._held:
            self._held[name] = make()
        held: C = self._held[name]
        return held

    async def close(self) -> None:
        while self._held:
            await self._held.popitem()[1].close()


class Backend(ABC):
    """One model, ready to be called."""

    def __init__(self, spec: ModelSpec, provider: str, keys: Iterable[str] = ()) -> None:
        self.spec = spec
        self.provider = provider
        url = spec.url or spec.api_base
        self.place = f" at {public_url(url)}" if url else ""
        self.scrubber = Scrubber([*keys, *url_secrets(url or ""), *param_secrets(spec.params)])
        self.info = ModelInfo(
            price=ceiling(spec.usd_per_mtok),
            max_output_tokens=output_cap(spec),
            cache_markers=bool(spec.cache_markers),
        )

    @abstractmethod
    async def send(self, body: Json, stream: ReplyStream, headers: dict[str, str]) -> None:
        """Make one request under `stream.deadline()`, and add what comes back to `stream`."""

    async def embed(self, texts: list[str], headers: dict[str, str]) -> Any:
        """Make one request, and give the reply in OpenAI's form."""
        raise ModelError("bad_request", "it is not an embedding model")

    async def warm(self) -> None:  # noqa: B027  most have nothing to load
        """Get ready for a first request."""

    def takes_schema(self, call: ModelCall) -> bool:
        """Whether to send the call's schema as `response_format`."""
        if self.spec.response_format is not None:
            return self.spec.response_format
        refused_beside_tools = "gemini-2." in self.spec.model
        return not (refused_beside_tools and (call.tools or call.web_search))

    def search_fields(self, body: Json) -> Json:
        """What to add to a request, so that the provider may search the web for it."""
        return {}

    def cost_usd(self, tokens: Tokens, usage: Json) -> float | None:
        return cost_usd(self.spec.usd_per_mtok, tokens) if self.spec.usd_per_mtok else None
