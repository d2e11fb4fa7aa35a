"""The shapes of the events that `folkmoot.journal.events` writes. An event may have more fields."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from folkmoot.task import Failure, PriorityName, Result

Body = dict[str, Any]


class Question(BaseModel):
    id: str
    kind: str = Field(description="Such as `question`, `approval` or `key`.")
    agent: str | None
    team: list[str] = Field([], description="The nested teams around it.")
    text: str
    choices: list[str] | None = None
    tool: str | None = None
    arguments: Body | None = None
    parameters: Body | None = Field(None, description="The JSON schema that edited arguments must meet.")
    default: Any = None
    expires_at: float | None = None
    key: str | None = Field(None, description="The name of the caller's key that is asked for.")
    handle: str | None = Field(None, description="By which workers ask for that key.")


class _Live(BaseModel):
    run: str
    step: str | None
    agent: str | None


class _Journaled(_Live):
    seq: int = Field(description="Counts from 0 without gaps.")
    at: float = Field(description="In Unix seconds.")


class RunStarted(_Journaled):
    type: Literal["run_started"]
    pattern: str
    agents: list[str]
    input: Any
    documents: list[str] = Field(description="Their names.")
    priority: PriorityName
    labels: dict[str, str]
    trace_id: str
    forked_from: str | None
    team_name: str | None = Field(description="If the team is one of the operator's, as it is.")


class _InATurn(_Journaled):
    kind: str
    team: list[str] = Field(description="The nested teams around it.")
    turn: str | None = Field(description="An id that the calls of one agent's turn share.")


class StepStarted(_InATurn):
    type: Literal["step_started"]
    attempt: int
    queued_at: float
    model: str | None
    tool: str | None
    arguments: Any
    op: str | None = Field(description="What the judge or the board is to do.")
    structured: bool = Field(description="The reply has to meet a schema.")


class StepFinished(_Journaled):
    type: Literal["step_finished"]
    attempt: int
    kind: str
    output: Body | None
    error: Failure | None
    usage: Body | None


class StepKept(_InATurn):
    """A fork or a retry took it over."""

    type: Literal["step_kept"]
    output: Body | None
    error: Failure | None


class StepLost(_Journaled):
    type: Literal["step_lost"]
    attempt: int


class StepsDropped(_Journaled):
    type: Literal["steps_dropped"]
    steps: list[str]


class Asked(Question, _Journaled):
    type: Literal["question"]


class Answered(_Journaled):
    type: Literal["answer"]
    how: Literal["answered", "expired", "withdrawn"]
    answer: Any = None
    arguments: Body | None = Field(None, description="Of an approved call, if the person edited them.")
    reason: str | None = None
    by: str | None = None
    key: str | None = Field(None, description="That its sender gave.")


class Signalled(_Journaled):
    type: Literal["signal"]
    name: str
    data: Body
    by: str | None


class Mark(_Journaled):
    type: Literal["timer_fired", "cancel_requested"]


class LimitReached(_Journaled):
    type: Literal["limit_reached"]
    limit: str


class RunEnded(_Journaled):
    type: Literal["run_ended"]
    result: Result


class Streamed(_Live):
    type: Literal["text", "reasoning"]
    attempt: int
    text: str = Field(description="The next piece. The whole is in `step_finished`.")


class StatusChanged(_Live):
    type: Literal["status"]
    status: str
    reason: str | None


Event = (
    RunStarted
    | StepStarted
    | StepFinished
    | StepKept
    | StepLost
    | StepsDropped
    | Asked
    | Answered
    | Signalled
    | Mark
    | LimitReached
    | RunEnded
    | Streamed
    | StatusChanged
)
