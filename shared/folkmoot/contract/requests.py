"""The bodies of the verbs, but for a task (`folkmoot.task`), a fork and a retry (`teamwork.forking`)."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, ConfigDict, Field

from folkmoot.config.budgets import Amounts
from folkmoot.task import RunId, Status, Task
from folkmoot.team import Name
from folkmoot.validation import Form

Seq = Annotated[int, Field(ge=-1, lt=2**31)]
RunStatus = Literal[Status, "running", "waiting", "parked"]


class About(Form):
    id: RunId


class Draft(Task):
    input: Any = Field("(none)", description="May be left out.")


class Cap(Amounts):
    id: RunId = Field(description="Tasks that give the same one spend from the same amounts.")


class Wanted(Task):
    sample: int = Field(1, gt=0, le=10**6, description="Each number is an attempt of its own at the task.")
    cap: Cap | None = Field(None, description="A budget of the caller's own, in place of `budget`.")
    retry: bool = Field(True, description="`false`: give an earlier run even if it did not complete.")


class EventsPage(Form):
    after: Seq = Field(-1, description="Give the events whose `seq` is greater.")
    limit: int = Field(1000, gt=0, le=10_000)


class EventsQuery(EventsPage, About):
    pass


class EntriesQuery(About):
    after: Seq = -1


class ProgressQuery(Form):
    runs: dict[RunId, Seq] = Field(max_length=1000, description="The `seq` last given for each, or 0.")


class Page(Form):
    limit: int = Field(50, gt=0, le=1000)


class RunsPage(Page):
    before: float | None = Field(None, gt=0, description="The `next` of the page before.")
    status: RunStatus | None = None
    search: str = Field("", max_length=200, description="Words that are all in its input, output or id.")


class ListQuery(RunsPage):
    labels: dict[str, str] = Field(default_factory=dict)


class Cancelling(Form):
    step: Name | None = Field(None, description="Stop only the nested team that this step is in.")


class Cancel(Cancelling, About):
    pass


class Answering(Form):
    question: Name
    answer: Any = Field(description="`true` or `false` for an approval.")
    arguments: dict[str, Any] | None = Field(None, description="Approve the call with these arguments.")
    reason: str | None = Field(None, description="Of a denial. The model is told.")
    by: Name | None = Field(None, description="Who answers.")
    key: RunId | None = Field(None, description="Shown in the event, so that a client knows its own answer.")


class Answer(Answering, About):
    pass


class _Sender(Form):
    by: Name | None = None
    key: RunId | None = Field(None, description="Sending the same key again does nothing.")


class Envelope(_Sender, About):
    pass


class Signalling(_Sender):
    """Any further fields are the pattern's own, such as the `text` of feedback."""

    model_config = ConfigDict(extra="allow")


class Signal(Signalling, About):
    pass


class NamedSignal(Signal):
    name: Name


class Resubmit(About):
    task: dict[str, Any] | None = Field(None, description="A mended task, to take the message's place.")


class BlobQuery(About):
    offset: int = Field(0, ge=0, lt=2**31)


class BlobChunk(Form):
    id: RunId | None = None
    offset: int = Field(0, ge=0)
    data: Annotated[Base64Bytes, Field(min_length=1)]
