"""A task as users submit it, and its result."""

import re
from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Discriminator, Field, Tag, WithJsonSchema, field_validator
from pydantic_core import to_json

from folkmoot.models.key_tickets import Ticket
from folkmoot.team import Name, ShortText, Team
from folkmoot.validation import Form

PriorityName = Literal["critical", "high", "medium", "low", "background"]
PRIORITIES: tuple[PriorityName, ...] = ("critical", "high", "medium", "low", "background")
Status = Literal["completed", "failed", "cancelled", "exhausted", "rejected"]

MAX_TASK_BYTES = 32 * 2**20
MAX_ITEMS = 100_000
MOST_LABELS = 32
SPACE_LABEL = "gateway.space"  # runs share named boards and agents' records only with those of its value
SPACE_PREFIX = "gw:{}:"  # of the id of a run in that space

_ID = re.compile(r"[A-Za-z0-9_:-]+(\.[A-Za-z0-9_:-]+)*")


def is_run_id(value: object) -> bool:
    return isinstance(value, str) and len(value) <= 128 and _ID.fullmatch(value) is not None


def _check_run_id(value: str) -> str:
    if not is_run_id(value):
        raise ValueError("an id is 1 to 128 letters, digits, '_', '-', ':' and single inner dots")
    return value


_ID_SCHEMA = WithJsonSchema({"type": "string", "pattern": f"^{_ID.pattern}$", "maxLength": 128})
RunId = Annotated[str, AfterValidator(_check_run_id), _ID_SCHEMA]


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON that a model can read."""
    return value if isinstance(value, str) else to_json(value).decode()


class Exchange(Form):
    role: Literal["user", "assistant"]
    content: str


class Document(Form):
    name: ShortText
    text: str


class Task(Form):
    team: Annotated[
        Annotated[Name, Tag("<name>")] | Annotated[Team, Tag("<team>")],
        Discriminator(lambda value: "<name>" if isinstance(value, str) else "<team>"),
    ] = Field(description="A pattern, a named team or a team.")
    input: Any = Field(description="Text or any JSON.")
    id: RunId | None = Field(None, description="The same task under the same id is the same run.")
    priority: PriorityName = Field("medium", description="Its place in every queue.")
    labels: dict[Name, ShortText] = Field(
        {}, max_length=MOST_LABELS, description="Kept in the result; `list` filters by them."
    )
    budget: Name | None = Field(None, description="One of the operator's budgets, which it spends from.")
    history: list[Exchange] = Field([], description="An earlier exchange that this task continues.")

    documents: list[Document] = Field([], description="Texts that the agents may search and read.")
    host: RunId | None = Field(None, description="Set by a Python program that hosts tools of its own.")
    keys: dict[Name, Ticket] = Field(
        {}, max_length=32, description="Set by a gateway that holds the caller's own keys."
    )

    @classmethod
    def _on_unknown(cls, key: Any) -> str:
        if key in Team.model_fields:
            return f"unknown field {key!r}; it belongs to the team, so make `team` an object and put it there"
        return super()._on_unknown(key)

    @field_validator("documents", mode="before")
    @classmethod
    def _texts_by_name(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return [{"name": name, "text": text} for name, text in value.items()]
        return value

    @field_validator("documents")
    @classmethod
    def _names_are_unique(cls, documents: list[Document]) -> list[Document]:
        for name, count in Counter(document.name for document in documents).items():
            if count > 1:
                raise ValueError(f"{count} documents are named {name!r}")
        return documents

    @field_validator("input")
    @classmethod
    def _is_not_empty(cls, value: Any) -> Any:
        if value is None or value == [] or value == {} or (isinstance(value, str) and not value.strip()):
            raise ValueError("is empty; give the team something to work on")
        if isinstance(value, list) and len(value) > MAX_ITEMS:
            raise ValueError(f"a list may hold {MAX_ITEMS:,} items, not {len(value):,}; send several tasks")
        return value


class Failure(BaseModel):
    code: str
    message: str
    retry_after_s: float | None = Field(None, exclude_if=lambda value: value is None)


class Unconfirmed(BaseModel):
    """Requests that a provider may bill, and never reported. Bounds are known only under a limit."""

    calls: int
    steps: list[str]
    max_tokens: int | None
    max_cost_usd: float | None


class Usage(BaseModel):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    unconfirmed: Unconfirmed | None = None


class Result(BaseModel):
    id: str
    status: Status
    stop_reason: str
    output: Any = None
    details: dict[str, Any] = {}
    error: Failure | None = None
    trace_id: str | None = None
    labels: dict[str, str] = {}
    models: list[str] = []
    usage: Usage = Usage()
