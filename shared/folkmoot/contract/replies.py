"""What the verbs reply. A reply may have more fields than these."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from folkmoot.contract.events import Event, Question
from folkmoot.contract.requests import RunStatus
from folkmoot.models.types import ModelTraits
from folkmoot.task import Failure, PriorityName, Result, Usage
from folkmoot.team import Team

Body = dict[str, Any]


class Problem(BaseModel):
    code: str = Field(description="Short and stable, for programs.")
    message: str
    path: list[str | int] = Field([], description="Leads to the field at fault, if one is.")


class Refusal(BaseModel):
    error: Problem


class Named(BaseModel):
    id: str


class Accepted(Named):
    status: RunStatus
    trace_id: str | None
    duplicate: bool = Field(description="The same had been sent under this id before.")
    forked_from: str | None = None


class Ensured(Named):
    status: RunStatus
    how: Literal["new", "retried", "reused"]


class Row(Named):
    status: Literal[RunStatus, "newer_format"]
    questions: list[Question] = Field(description="Those that are open.")
    reason: str | None = Field(None, description="Why it is waiting or parked.")
    pattern: str | None = None
    input: str | None = Field(None, description="The start of it.")
    priority: PriorityName | None = None
    labels: dict[str, str] = {}
    trace_id: str | None = None
    accepted_at: float | None = None
    ended_at: float | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    retried_as: str | None = None
    later_labels: list[tuple[str, str]] = Field([], description="Added by batches that reused it.")


class Run(Row):
    result: Result | None


class Runs(BaseModel):
    runs: list[Row]
    next: float | None = Field(description="The `before` of the next page, if there may be one.")


class Standing(BaseModel):
    status: RunStatus
    seq: int | None = None
    cost_usd: float | None = Field(None, description="Since the `seq` that was asked about.")
    usage: Usage | None = Field(None, description="Once it has ended.")
    ended_at: float | None = None
    stop_reason: str | None = None


class Progress(BaseModel):
    runs: dict[str, Standing | None]


class Events(BaseModel):
    events: list[Event]
    more: bool


class Entries(BaseModel):
    entries: list[str] = Field(description="As they are stored, in base64.")


class Cancelled(Named):
    status: RunStatus
    cancelled: bool = Field(description="`false` if it had ended.")
    step: str | None = None


class Noted(Named):
    duplicate: bool


class AnswerNoted(Noted):
    question: str


class Deleted(Named):
    deleted: bool


class Unparked(Named):
    was_parked: bool
    status: RunStatus
    reason: str | None


class Details(Named):
    details: Body | None


class Export(BaseModel):
    format: int
    task: Body
    entries: list[Body]
    result: Result | None


class Valid(BaseModel):
    valid: bool
    team: Team = Field(description="With its defaults filled in.")


class OfferedPattern(BaseModel):
    name: str
    summary: str
    best_for: str
    trade_off: str
    diagram: str = Field(description="In Mermaid.")
    prompts: list[str] = Field(description="Sample inputs.")
    references: list[dict[str, str]] = Field(description="Each has a `title` and a `url`.")
    version: int
    agents: list[str]
    roles: list[str]
    signals: list[str]
    options: Body = Field(description="The JSON schema of each.")


class Patterns(BaseModel):
    patterns: list[OfferedPattern]


class OfferedTeam(BaseModel):
    name: str
    pattern: str
    agents: list[str]
    description: str = ""


class Teams(BaseModel):
    teams: list[OfferedTeam]
    shipped: list[str] = Field([], description="Teams that come with Folkmoot. They need documents.")
    inline_teams: bool


class OfferedModel(ModelTraits):
    """One that has a `problem` has no traits."""

    name: str
    model: str
    key_name: str | None = Field(description="Under which a caller's own key for it is given.")
    embedding: bool = Field(False, description="It is for a team's `embedding`, and does not chat.")
    problem: Failure | None


class Models(BaseModel):
    models: list[OfferedModel]
    default: str | None
    open: bool = Field(description="Whether a task may name any `provider/name` that a worker has a key for.")
    own_keys_only: bool = Field(description="Whether no model is called with a key of the stack's.")
    key_names: list[str] = Field(description="Of the keys that a caller may bring.")


class Agents(BaseModel):
    services: list[Body]
    tools: list[Body]
    agents: list[Body]
    members: list[Body]
    patterns: list[Body]
    warnings: list[str]


class Stats(BaseModel):
    runs: dict[str, int] = Field(description="By status.")
    queued_runs: dict[str, int] = Field(description="By priority.")
    queues: list[Body]
    pending_tasks: int | None
    budgets: Any
    cool_downs: Any
    set_aside: int


class Findings(BaseModel):
    findings: list[Body]


class SetAside(BaseModel):
    messages: list[Body]


class Blob(Named):
    size: int


class BlobData(BaseModel):
    data: str = Field(description="In base64.")
