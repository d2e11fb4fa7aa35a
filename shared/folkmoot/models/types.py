"""What goes to a model and what comes back, whichever back end serves it."""

import re
import zlib
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict, Field

LOCAL = "local/"


class Message(NamedTuple):
    """One chat message. Its text is in parts, so that the journal can store each part once."""

    role: Literal["system", "user", "assistant", "tool"]
    parts: tuple[str, ...]
    # Further fields of the provider's message, sent as is: `tool_calls`, signed thinking, `tool_call_id`.
    extra: dict[str, Any] | None = None

    @property
    def text(self) -> str:
        return "".join(self.parts)


class Price(BaseModel):
    """US dollars per million tokens. Cache prices default to the input price."""

    model_config = ConfigDict(extra="forbid")

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


class ModelSpec(BaseModel):
    """A model as the operator offers it. It never leaves the process that read it."""

    model_config = ConfigDict(extra="forbid")

    model: str = Field(min_length=1, description="`provider/name`, `local/<hub id>`, or its name at `url`.")
    url: str | None = Field(None, description="Base URL of an OpenAI-compatible server, called directly.")
    api_base: str | None = Field(None, description="Base URL for litellm to use.")
    api_key_env: str | None = Field(None, description="The variable that holds the key.")
    own_key: str | None = Field(
        None, pattern=r"^[a-z0-9_-]{1,64}$", description="The name under which a caller may bring its key."
    )
    embedding: bool = Field(False, description="It makes embeddings, and is for a team's `embedding`.")
    usd_per_mtok: Price | None = Field(None, description="The price, where litellm does not know it.")
    max_output_tokens: int | None = Field(None, gt=0, description="The longest reply to ask for.")
    response_format: bool | None = Field(None, description="`false` if it cannot take a JSON schema.")
    stream: bool = Field(True, description="`false` if it cannot stream.")
    cache_markers: bool | None = Field(None, description="Whether to mark what to cache. Default: by model.")
    idle_timeout_s: float = Field(120, gt=0, description="How long it may stay silent before a retry.")
    engine: Literal["mistralrs", "transformers"] | None = Field(None, description="For a `local/` model.")
    params: dict[str, Any] = Field({}, description="Further request fields, such as `reasoning_effort`.")
    rpm: int | None = Field(None, gt=0, description="Requests a minute, across all workers.")
    tpm: int | None = Field(None, gt=0, description="Tokens a minute, across all workers.")
    concurrency: int | None = Field(None, gt=0, description="Requests at once, across all workers.")
    fallback: str | None = Field(None, description="The model to turn to while this one fails.")

    @property
    def is_local(self) -> bool:
        return self.model.startswith(LOCAL) and not self.url

    @property
    def is_metered(self) -> bool:
        return bool(self.rpm or self.tpm or self.concurrency)


class ModelTraits(BaseModel):
    """What anyone may be told of a model."""

    provider: str | None = None  # for the span of a request that reports no usage
    local: bool = False
    latent: bool = False  # it can run a latent chain
    metered: bool = False  # it has limits, and so a queue of its own
    fallback: str | None = None
    tools: bool = True  # patterns may offer it tools of their own
    web_search: bool = False  # its provider can search for it
    cache_markers: bool = False  # it caches a prompt only where that is marked
    price: Price | None = None
    max_output_tokens: int | None = None


class ModelInfo(ModelTraits):
    """What a run must know of a model to reserve a call's worst case."""

    own_key: str | None = None  # the name of the caller's key that pays for it


def metered_queue(kind: str, model: str) -> str:
    """The work queue of a model that has limits."""
    return f"{kind}-{re.sub(r'[^A-Za-z0-9]', '_', model)[:40]}-{zlib.crc32(model.encode()):08x}"


class ToolSchema(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]


class Thinker(BaseModel):
    name: str
    instructions: str


class Latent(BaseModel):
    """Each agent reads the call's messages under its own instructions. All but the last then think."""

    agents: list[Thinker]
    steps: int
    align: bool


class Stage(BaseModel):
    """One agent's part in a latent chain."""

    agent: str
    input_tokens: int
    latent_steps: int
    output_tokens: int
    start: float
    end: float


class ModelCall(BaseModel):
    model: str  # the name that a team uses: an operator's alias, the default model, or provider/name
    messages: list[Message]
    json_schema: dict[str, Any] | None = None
    tools: list[ToolSchema] | None = None
    web_search: bool = False
    cache_marks: list[int] | None = None  # as `caching.marks_for` gives them
    latent: Latent | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    headers: dict[str, str] | None = None  # for the HTTP request


class Spend(BaseModel):
    """What the provider reported for one request."""

    model: str
    provider: str
    input_tokens: int  # cached ones included
    output_tokens: int
    cached_tokens: int = 0
    cost_usd: float | None = None


class ToolCall(BaseModel):
    id: str  # as in the completion's `extra`, for the tool message that answers it
    name: str
    arguments: str  # as the model wrote them, valid or not


class Completion(BaseModel):
    text: str
    reasoning: str | None = None
    data: Any = None  # the validated JSON, if the call had a schema
    invalid: str | None = None  # why the text does not meet that schema, worded for the model
    truncated: bool = False  # it ended at the output cap
    tool_calls: list[ToolCall] | None = None
    extra: dict[str, Any] | None = None  # for `Message.extra`, when this turn is sent back
    stages: list[Stage] | None = None
    spend: Spend | None = None  # None if the provider reported no usage


class EmbedCall(BaseModel):
    model: str
    texts: list[str]
    owner: str | None = None  # a gateway's space, whose runs share vectors with no others
    headers: dict[str, str] | None = None


class Embeddings(NamedTuple):
    vectors: list[bytes]  # float32, little-endian, of length one
    spend: Spend | None


ModelErrorCode = Literal[
    "unknown_model",
    "missing_key",
    "key_lost",
    "auth",
    "bad_request",
    "context_overflow",
    "refusal",
    "empty_reply",
    "rate_limited",
    "unreachable",
    "provider_error",
    "stalled",
]
FALLBACK_AFTER_S = 5  # a model that asks for a longer wait is left for its fallback
REPAIRS = 2  # turns that a model gets to mend an answer that cannot be used
NO_USABLE_ANSWER = f"gave no usable answer in {REPAIRS + 1} tries"
RETRYABLE: frozenset[str] = frozenset(
    {"empty_reply", "rate_limited", "unreachable", "provider_error", "stalled"}
)


class ModelError(Exception):
    """One request failed. The message names the cause and holds no key."""

    def __init__(
        self,
        code: ModelErrorCode,
        message: str,
        *,
        retry_after_s: float | None = None,
        spend: Spend | None = None,
        unconfirmed: bool = False,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after_s = retry_after_s
        self.spend = spend
        # The provider may have done work to bill, and reported none.
        self.unconfirmed = unconfirmed


OnDelta = Callable[[Literal["text", "reasoning"], str], None]


class Embedder(Protocol):
    def basis(self, model: str) -> str:
        """A name that only models with the same vectors share."""

    async def embed(self, call: EmbedCall) -> Embeddings:
        """Make exactly one request."""


class Completer(Protocol):
    async def complete(self, call: ModelCall, on_delta: OnDelta) -> Completion:
        """Make exactly one request. Retries are steps of a run, so that each is reserved and traced."""
