"""A `provider/name` model, called through litellm."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import Any

import aiohttp
import httpx
import openai

from folkmoot.models.backend import CONNECT_TIMEOUT_S, Backend, Commons
from folkmoot.models.backends.direct import checked_url
from folkmoot.models.backends.hosted.listed_prices import listed_ceiling, with_listed_cache_rates
from folkmoot.models.backends.hosted.litellm_setup import litellm as _litellm
from folkmoot.models.backends.hosted.litellm_setup import region_of, unlogged
from folkmoot.models.backends.hosted.web_search import can_search, search_fees_usd, searching
from folkmoot.models.failures import broken_reply, refused_request
from folkmoot.models.keys import basic_credentials, key_in, require_key
from folkmoot.models.names import KEY_VARIABLES, key_variable, near_match, unknown_model
from folkmoot.models.pricing import Tokens, ceiling, cost_usd
from folkmoot.models.request import Json, asks_for_an_object, embedding_request, output_cap
from folkmoot.models.stream import ReplyStream
from folkmoot.models.types import ModelCall, ModelError, ModelInfo, ModelSpec

litellm: Any = _litellm  # its annotations do not declare what it exports

_KEY_VARIABLE = re.compile(r"\w+_(API_KEY|ACCESS_KEY|ACCESS_KEY_ID|TOKEN|SECRET)(_BEDROCK)?")
_OWN_PREFIX = re.compile(r"(litellm\.)?\w+(Error|Exception)( -|:) ")
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, httpx.ConnectTimeout)
_BROKEN = (httpx.TransportError, aiohttp.ClientError)
# Those for which litellm passes a marker on to Claude.
_TAKE_MARKERS = ("anthropic", "anthropic_google_cloud", "azure_ai", "bedrock", "openrouter", "vertex_ai")
# The idle deadline is ours, so litellm's own must never come first.
_TIMEOUT = httpx.Timeout(86_400, connect=CONNECT_TIMEOUT_S)
_in_use = Counter[str]()  # requests by the caller's key that they carry


async def open_backend(name: str, spec: ModelSpec, key: str, commons: Commons) -> Backend:
    """In a thread, since litellm loads each provider's code on first use."""
    return await asyncio.to_thread(HostedBackend, name, spec, key)


class HostedBackend(Backend):
    def __init__(self, name: str, spec: ModelSpec, key: str = "") -> None:
        provider, _, self._name = spec.model.partition("/")
        if not self._name or provider not in litellm.provider_list:
            raise unknown_model(spec.model, [])
        base = checked_url(name, spec.api_base) if spec.api_base else None
        self._is_callers = bool(key)
        self._key = key or _key(name, spec, provider)
        # With no key of ours, litellm finds its own in the environment.
        ambient = [key_in(variable) for variable in os.environ if _KEY_VARIABLE.fullmatch(variable)]
        super().__init__(
            spec, provider, [self._key] if self._key else [key for key in ambient if len(key) > 7]
        )
        self._route: Json = {"max_retries": 0, "num_retries": 0, "timeout": _TIMEOUT}
        if base:
            self._route["api_base"] = str(base.with_user(None))
            if not self._key and (credentials := basic_credentials(str(base))):
                headers = spec.params.get("extra_headers", {})
                self._route["extra_headers"] = headers | {"Authorization": f"Basic {credentials}"}
        if spec.api_base and not self._key and provider in KEY_VARIABLES.keys() - {"azure"}:
            self._key = "unused"  # the provider's client demands one, though the server may not
        self._entry = _listed(provider, self._name)
        self._own_price = spec.usd_per_mtok and with_listed_cache_rates(spec.usd_per_mtok, self._entry)
        self._region = region_of(provider, self._name, spec)
        price = self._own_price or listed_ceiling(self._entry, spec.params, regional=bool(self._region))
        is_claude = provider in _TAKE_MARKERS and "claude" in self._name.lower()
        # OpenAI's models since GPT-5.6. litellm turns Claude's kind of marker into theirs, but for an
        # `api_base` only if the request has `prompt_cache_options`, which a null in `params` takes out.
        takes_options = provider == "openai" and spec.params.get("prompt_cache_options", {}) is not None
        has_breakpoints = takes_options and self._entry.get("supports_prompt_cache_breakpoint")
        needs_markers = bool(has_breakpoints or (is_claude and self._entry.get("supports_prompt_caching")))
        cap = output_cap(spec, self._entry.get("max_output_tokens"))
        self.info = ModelInfo(
            price=ceiling(price),
            max_output_tokens=cap,
            web_search=can_search(provider, self._entry),
            cache_markers=needs_markers if spec.cache_markers is None else spec.cache_markers,
        )
        if has_breakpoints and self.info.cache_markers and "prompt_cache_options" not in spec.params:
            # Else each whole prompt is written to the cache, at a surcharge, and few are ever read.
            self._route["prompt_cache_options"] = {"mode": "explicit"}
        fields = litellm.get_supported_openai_params(self._name, provider) or ()
        listed_without = self._entry and not self._entry.get("supports_response_schema")
        self._takes_schemas = "response_format" in fields and not listed_without

    def takes_schema(self, call: ModelCall) -> bool:
        fits = self._takes_schemas and asks_for_an_object(call)
        return (self.spec.response_format or fits) and super().takes_schema(call)

    def search_fields(self, body: Json) -> Json:
        return searching(self.provider, self._name, body) if self.info.web_search else {}

    def cost_usd(self, tokens: Tokens, usage: Json) -> float | None:
        if self._own_price:
            return cost_usd(self._own_price, tokens)
        if not self.info.price:
            return None
        details = (usage.get("prompt_tokens_details") or {}) | {"cache_write_tokens": tokens.cache_write}
        counted = usage | {"prompt_tokens": tokens.input, "prompt_tokens_details": details}
        costs = litellm.cost_per_token(
            model=self.spec.model,
            custom_llm_provider=self.provider,
            prompt_tokens=tokens.input,
            completion_tokens=tokens.output,
            usage_object=litellm.Usage(**counted),
            service_tier=self.spec.params.get("service_tier"),
            **self._region,
        )
        return float(sum(costs)) + search_fees_usd(self._entry, usage)

    async def send(self, body: Json, stream: ReplyStream, headers: dict[str, str]) -> None:
        self._address(body, headers)
        if "temperature" in body and not self._takes_temperature(body["temperature"]):
            del body["temperature"]
        async with _forgotten_after(self._key) if self._is_callers else nullcontext(), stream.deadline():
            try:
                response = await litellm.acompletion(**unlogged(body))
                if self.spec.stream:
                    await _read_chunks(response, stream)
                else:
                    stream.add(response.model_dump(exclude_none=True))
                    stream.ended = True
            except Exception as error:  # litellm's errors have no common base
                raise self._failure(error, stream.heard > 0) from None

    async def embed(self, texts: list[str], headers: dict[str, str]) -> Any:
        body = embedding_request(texts, self.spec)
        self._address(body, headers)
        async with _forgotten_after(self._key) if self._is_callers else nullcontext():
            try:
                return (await litellm.aembedding(**body)).model_dump(warnings=False)
            except Exception as error:
                raise self._failure(error, False) from None

    def _address(self, body: Json, headers: dict[str, str]) -> None:
        body |= self._route
        body["extra_headers"] = (body.get("extra_headers") or {}) | headers
        if self._key:
            body["api_key"] = self._key

    def _takes_temperature(self, temperature: float) -> bool:
        """Reasoning models have a fixed one, and a team's preference should not fail on them."""
        with suppress(litellm.UnsupportedParamsError):
            litellm.get_optional_params(
                self._name, custom_llm_provider=self.provider, temperature=temperature
            )
            return True
        return False

    def _failure(self, error: Exception, heard: bool) -> ModelError:
        causes = list(_causes(error))
        for cause in causes:
            if isinstance(cause, ModelError):
                return cause
            if isinstance(cause, _NOT_CONNECTED):
                return ModelError("unreachable", f"cannot connect to {self.provider}: {cause}")
        words = _OWN_PREFIX.sub("", str(getattr(error, "message", error)).partition("\nTraceback")[0])
        if any(isinstance(cause, litellm.ContextWindowExceededError) for cause in causes):
            return ModelError("context_overflow", words)
        if any(isinstance(cause, litellm.ContentPolicyViolationError) for cause in causes):
            return ModelError("refusal", words, unconfirmed=heard)
        # litellm makes up a status where there was none, so prefer the provider's own response.
        for cause in reversed(causes):
            if isinstance(cause, httpx.HTTPStatusError | openai.APIStatusError):
                headers = getattr(error, "litellm_response_headers", None) or cause.response.headers
                status = getattr(cause, "status_code", cause.response.status_code)
                break
        else:
            return broken_reply(words)
        in_body = "Error in response object" in words  # under status 200, which litellm reports as 422
        if heard or in_body or status < 300 or any(isinstance(cause, _BROKEN) for cause in causes):
            return broken_reply(words)
        if status == 404 and not self._entry and (match := near_match(self.spec.model, [])):
            words = f"did you mean {match!r}? {words}"
        return refused_request(status, words, headers)


@asynccontextmanager
async def _forgotten_after(key: str) -> AsyncIterator[None]:
    """litellm would keep a client for each key, with the key in it."""
    _in_use[key] += 1
    try:
        yield
    finally:
        _in_use[key] -= 1
        if not _in_use[key]:
            del _in_use[key]
            clients = litellm.in_memory_llm_clients_cache
            names = [name for name, one in clients.cache_dict.items() if getattr(one, "api_key", None) == key]
            dropped = [clients.cache_dict.pop(name) for name in names]
            for name in names:
                clients.delete_cache(name)
            for client in dropped:
                await client.close()


async def _read_chunks(response: Any, stream: ReplyStream) -> None:
    try:
        async for chunk in response:
            stream.add(chunk.model_dump(exclude_none=True))
    finally:
        # litellm ends a stream that was cut with a "stop" of its own.
        stream.ended &= bool(response.received_finish_reason or response.received_any_finish_reason)
        await response.aclose()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _key(name: str, spec: ModelSpec, provider: str) -> str:
    if spec.api_key_env:
        return require_key(name, spec.api_key_env)
    if provider in KEY_VARIABLES:
        variable = key_variable(provider)
        may_go_without = spec.api_base or provider == "azure"
        return "" if may_go_without and not key_in(variable) else require_key(name, variable)
    if not spec.api_base:
        for variable in litellm.validate_environment(spec.model)["missing_keys"]:
            if variable.endswith("_API_KEY"):
                return require_key(name, variable)
    return ""


def _listed(provider: str, name: str) -> Json:
    """Read from the table itself: `get_model_info` asks some providers over the network."""
    if entry := litellm.model_cost.get(f"{provider}/{name}"):
        # A router is listed as free, and costs what the model that it picks does.
        return {} if name.endswith("/auto") else dict(entry)
    entry = litellm.model_cost.get(name, {})
    return dict(entry) if entry.get("litellm_provider", "").startswith(provider) else {}
