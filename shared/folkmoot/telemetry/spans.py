"""A run's trace, folded from its journal.

Ids and times come from the entries alone, so any process gives the same spans, and a parent does not
depend on the process that began it.
"""

from dataclasses import dataclass, field
from hashlib import blake2b

from folkmoot.journal.entries import Accepted, Answered, Asked, Ended, Entry, Finished, Lost, Section, Started
from folkmoot.journal.texts import Requests
from folkmoot.task import Failure
from folkmoot.telemetry import conventions

_LOST = Failure(code="worker_lost", message="the worker's lease ran out")
_ABANDONED = Failure(code="aborted", message="the run ended first")


@dataclass(slots=True)
class Span:
    service: str
    name: str
    id: int
    parent: int | None
    start: float
    end: float
    attributes: conventions.Attributes
    error: Failure | None = None
    is_call: bool = False

    @property
    def nanoseconds(self) -> tuple[int, int]:
        return int(self.start * 1e9), int(max(self.start, self.end) * 1e9)  # two machines' clocks may differ


@dataclass(slots=True)
class _OpenSection:
    section: Section
    span: Span
    inner: list["_OpenSection"] = field(default_factory=list)
    closed: bool = False


def span_id(accepted: Accepted, key: str = "") -> int:
    return int.from_bytes(blake2b(f"{accepted.nonce}/{key}".encode(), digest_size=8).digest())


def traceparent(accepted: Accepted) -> str:
    return f"00-{accepted.trace.id}-{span_id(accepted):016x}-{accepted.trace.sampled:02x}"


class SpanFold:
    def __init__(self, accepted: Accepted, with_content: bool) -> None:
        self.accepted = accepted
        self._requests = Requests() if with_content else None
        self._attempts: dict[tuple[str, int], Started] = {}
        self._questions: dict[str, Asked] = {}
        self._lost_at: dict[tuple[str, int], float] = {}
        self._sections: dict[str, _OpenSection] = {}
        self._latest: dict[str, _OpenSection] = {}  # by the prefix of the branch that it is in
        self._out: list[Span] = []

    def read(self, entry: Entry) -> list[Span]:
        """The spans that this entry ends."""
        self._out = []
        if self._requests:
            self._requests.read(entry)
        match entry:
            case Started():
                self._attempts[entry.step, entry.attempt] = entry
                self._close_sections_before(entry.step)
                self._open_sections(entry)
            case Finished():
                self._end_attempt(
                    self._attempts.pop((entry.step, entry.attempt)), entry.at, entry, entry.error
                )
            case Asked():
                self._questions[entry.step] = entry
                self._close_sections_before(entry.step)
                self._open_sections(entry)
            case Answered():
                self._end_question(self._questions.pop(entry.step), entry.at, entry)
            case Lost():
                self._lost_at[entry.step, entry.attempt] = entry.at  # its worker may still report
            case Ended():
                self._end_run(entry)
        return self._out

    def _open_sections(self, started: Started | Asked) -> None:
        outer: _OpenSection | None = None
        began = started.queued_at if isinstance(started, Started) else started.at
        for section in started.within:
            if section.id not in self._sections:
                service, name, attributes = conventions.section(section, started)
                parent = outer.span.id if outer else span_id(self.accepted)
                id = span_id(self.accepted, section.id)
                span = Span(service, name, id, parent, began, started.at, attributes)
                opened = self._sections[section.id] = _OpenSection(section, span)
                self._latest[section.id.rpartition(".")[0]] = opened
                if outer:
                    outer.inner.append(opened)
            outer = self._sections[section.id]
            outer.span.start = min(outer.span.start, began)

    def _close_sections_before(self, step: str) -> None:
        """A branch awaits each section, so a later number in that branch shows that the section is over."""
        prefix = ""
        for number in step.split("."):
            latest = self._latest.get(prefix)
            if latest and int(latest.section.id.rpartition(".")[2]) < int(number):
                self._close(self._latest.pop(prefix))
            prefix = f"{prefix}.{number}" if prefix else number

    def _close(self, section: _OpenSection) -> None:
        if not section.closed:
            section.closed = True
            for inner in section.inner:
                self._close(inner)
            self._out.append(section.span)

    def _end_attempt(
        self, started: Started, at: float, finished: Finished | None, error: Failure | None
    ) -> None:
        service, key = conventions.SERVICES[started.kind], f"{started.step}#{started.attempt}"
        parent = span_id(self.accepted, started.within[-1].id if started.within else "")
        name, attributes = conventions.attempt(self.accepted, started, finished)
        output = finished.output if finished else None
        if self._requests:
            attributes |= conventions.attempt_content(self._requests.sent(started.step), output)
        waiting = {"folkmoot.step": started.step, "folkmoot.priority": self.accepted.priority}
        request, wait_id = span_id(self.accepted, key), span_id(self.accepted, f"{key} queued")
        is_call = conventions.is_call(attributes)
        self._out += (
            Span(service, conventions.QUEUE_WAIT, wait_id, parent, started.queued_at, started.at, waiting),
            Span(service, name, request, parent, started.at, at, attributes, error, is_call),
        )
        for place, stage in enumerate((output or {}).get("stages", ())):
            name, attributes = conventions.stage(stage)
            id = span_id(self.accepted, f"{key} stage {place}")
            self._out.append(Span(service, name, id, request, stage["start"], stage["end"], attributes))
        for section in started.within:
            outer = self._sections[section.id]
            if not outer.closed:
                outer.span.end = max(outer.span.end, at)
                if section.kind == "turn" and started.hold is not None and at == outer.span.end:
                    outer.span.error = error
                    if self._requests and output:
                        outer.span.attributes |= conventions.section_content(output)

    def _end_question(self, asked: Asked, at: float, answered: Answered | None) -> None:
        name, attributes = conventions.question(asked, answered, self._requests is not None)
        id, parent = (
            span_id(self.accepted, key) for key in (asked.step, asked.within[-1].id if asked.within else "")
        )
        self._out.append(Span(conventions.ORCHESTRATOR, name, id, parent, asked.at, at, attributes))
        for section in asked.within:
            outer = self._sections[section.id].span
            outer.end = max(outer.end, at)

    def _end_run(self, ended: Ended) -> None:
        for asked in self._questions.values():
            self._end_question(asked, ended.at, None)
        for key, started in self._attempts.items():
            lost_at = self._lost_at.get(key)
            self._end_attempt(started, lost_at or ended.at, None, _LOST if lost_at else _ABANDONED)
        for section in self._sections.values():
            self._close(section)
        accepted, result = self.accepted, ended.result
        name, attributes = conventions.workflow(accepted, result)
        if self._requests:
            attributes |= conventions.workflow_content(accepted, result)
        parent = int(accepted.trace.parent, 16) if accepted.trace.parent else None
        id = span_id(accepted)
        self._out.append(
            Span(conventions.ORCHESTRATOR, name, id, parent, accepted.at, ended.at, attributes, result.error)
        )
