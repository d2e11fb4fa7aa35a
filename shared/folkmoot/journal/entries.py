"""The entries of a run's journal. An entry's `seq` is its position, from 0, and `at` is Unix time.

A journal opens with `Accepted` and closes with `Ended`. An attempt is `Started` once and `Finished` at
most once. `Lost` may come between the two, since a stalled worker can wake and report after all.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, TypeAdapter

from folkmoot.config.budgets import Budget
from folkmoot.errors import NewerFormat
from folkmoot.models.types import ModelInfo, Spend
from folkmoot.task import SPACE_LABEL, Document, Exchange, Failure, PriorityName, Result
from folkmoot.team import JOURNALED, Team
from folkmoot.tools.info import ToolInfo

FORMAT = 1  # docs/formats.md says when to raise it


def check_format(format: int) -> int:
    if format > FORMAT:
        raise NewerFormat(format, FORMAT)
    return format


Format = Annotated[int, AfterValidator(check_format)]

# Codes of steps that a worker ended with no request sent: the model was cooling down and has a fallback,
# the run's named budget was used up, or no gateway had the caller's own key.
UNSENT = COOLING, BUDGET, KEY_LOST = "cooling", "budget", "key_lost"

# Names the embedding model whose vectors a search compares, in its request and in an `embed` step's output.
BASIS = "space"  # as journals spell it; it is not a gateway's space

StepKind = Literal["model", "embed", "judge", "board", "tool", "agent", "person"]


# A rule for what people write may be newer than a journal, which must stay readable.
_AcceptedTeam = Annotated[Team, BeforeValidator(lambda team: Team.model_validate(team, context=JOURNALED))]


class Section(NamedTuple):
    """A stretch of one branch that holds steps: an agent's turn, or a nested team."""

    id: str
    kind: Literal["turn", "team"]
    name: str


class Hold(BaseModel):
    """The worst case of one model request, reserved before it starts. Unknown where no limit needs it."""

    tokens: int | None = None
    cost_usd: float | None = None
    narrowed_by: tuple[str, str] | None = None  # the team and limit that cut its output cap


class Trace(BaseModel):
    id: str
    parent: str | None = None
    sampled: bool = True


class Question(BaseModel):
    """With a `tool`, it asks whether that call may be made. With a `key`, for the caller's again."""

    text: str
    choices: list[str] | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    parameters: dict[str, Any] | None = Field(None, exclude_if=lambda value: value is None)  # their schema
    timeout_s: float | None = None
    default: Any = None  # the answer once `timeout_s` is over
    key: str | None = Field(None, exclude_if=lambda value: value is None)
    handle: str | None = Field(None, exclude_if=lambda value: value is None)  # of that key


class Signal(BaseModel):
    """A word from outside to the pattern, such as feedback."""

    type: Literal["signal"] = "signal"
    at: float
    name: str
    data: dict[str, Any]
    by: str | None = None
    inherited: bool = False


class Heirloom(BaseModel):
    """The result of a step in an earlier run."""

    order: int
    kind: StepKind
    agent: str
    shape: int = 0
    digest: str | None = None  # of the request, if the step is to be taken over only when asked the same
    output: dict[str, Any] | None = None
    error: Failure | None = None
    redo: bool = False


class Inheritance(BaseModel):
    """What a fork or a retry takes over."""

    run: str
    steps: dict[str, Heirloom]
    pauses: list[str] = []
    signals: list[tuple[int, Signal]] = []
    stops: dict[str, tuple[int, str]] = {}  # nested teams that a limit stopped: when, and which limit


class Accepted(BaseModel):
    type: Literal["accepted"] = "accepted"
    at: float
    format: Format = FORMAT
    id: str
    input: Any
    history: list[Exchange] = []
    priority: PriorityName = "medium"
    labels: dict[str, str] = {}
    team: _AcceptedTeam  # with its defaults filled in, so that changes to files and rosters leave it alone
    team_name: str | None = None  # if it is one of the operator's, as it is
    versions: dict[str, int]  # of each pattern in it
    models: dict[str, ModelInfo] = {}
    tools: dict[str, ToolInfo] = {}
    documents: list[Document] = []
    budget: tuple[str, Budget] | None = None
    host: str | None = None  # the program that hosts some of its tools, agents or patterns
    keys: dict[str, str] = {}  # the handles of the caller's own
    inherits: Inheritance | None = None
    nonce: str  # this run's alone
    seed: str  # of its randomness, which a fork shares
    trace: Trace

    @property
    def space(self) -> str | None:
        return self.labels.get(SPACE_LABEL)


class Started(BaseModel):
    type: Literal["started"] = "started"
    at: float
    step: str
    attempt: int
    kind: StepKind
    agent: str
    within: tuple[Section, ...] = ()
    model: str | None = None
    shape: int = 0  # a checksum of the schema that the answer must meet; 0 for none
    queued_at: float
    worker: str = ""
    hold: Hold | None = None
    request: dict[str, Any]  # in the compact form of `texts`

    def taken(self, at: float, worker: str) -> Self:
        vars(self).update(at=at, worker=worker)  # pydantic's `__setattr__` is slow
        return self


class Finished(BaseModel):
    type: Literal["finished"] = "finished"
    at: float
    step: str
    attempt: int
    kind: StepKind
    agent: str
    output: dict[str, Any] | None = None
    error: Failure | None = None
    spend: Spend | None = None
    unconfirmed: bool = False
    kept: bool = Field(False, exclude=True)  # set by the engine on a result that it took from a `Kept`


class Lost(BaseModel):
    """The worker's lease ran out."""

    type: Literal["lost"] = "lost"
    at: float
    step: str
    attempt: int
    agent: str


class Kept(BaseModel):
    """A step whose result was taken over, and not paid for again."""

    type: Literal["kept"] = "kept"
    at: float
    step: str
    within: tuple[Section, ...] = ()
    heirloom: Heirloom


class Asked(BaseModel):
    type: Literal["asked"] = "asked"
    at: float
    step: str
    agent: str
    within: tuple[Section, ...] = ()
    question: Question


class Answered(BaseModel):
    type: Literal["answered"] = "answered"
    at: float
    step: str
    agent: str
    how: Literal["answered", "expired", "withdrawn"] = "answered"
    answer: Any = None
    arguments: dict[str, Any] | None = None  # of an approved call, if the person edited them
    reason: str | None = None
    by: str | None = None
    key: str | None = None  # by which its sender knows it again

    @property
    def output(self) -> dict[str, Any]:
        return self.model_dump(include={"how", "answer", "arguments", "reason", "by"})


class Woke(BaseModel):
    type: Literal["woke"] = "woke"
    at: float
    step: str


class Dropped(BaseModel):
    """Nobody needs these attempts any more. Those not yet claimed never will be."""

    type: Literal["dropped"] = "dropped"
    at: float
    attempts: list[tuple[str, int]]


class LimitReached(BaseModel):
    type: Literal["limit"] = "limit"
    at: float
    team: str  # the id of a nested team's section, or "" for the whole run
    limit: str  # or "cancelled", for a nested team that a person stopped


class Cancelled(BaseModel):
    type: Literal["cancelled"] = "cancelled"
    at: float


class Ended(BaseModel):
    type: Literal["ended"] = "ended"
    at: float
    result: Result


Entry = (
    Accepted
    | Started
    | Finished
    | Lost
    | Kept
    | Asked
    | Answered
    | Signal
    | Woke
    | Dropped
    | LimitReached
    | Cancelled
    | Ended
)

TypedEntry = Annotated[Entry, Field(discriminator="type")]

to_entry: Callable[[Any], Entry] = TypeAdapter(TypedEntry).validator.validate_python


def to_record(entry: Entry) -> dict[str, Any]:
    record: dict[str, Any] = entry.__pydantic_serializer__.to_python(entry)
    return record
