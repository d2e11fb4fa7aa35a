"""Works out what a fork or a retry takes over from the journal of an earlier run."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from folkmoot import codec
from folkmoot.journal.entries import (
    BASIS,
    BUDGET,
    Accepted,
    Answered,
    Asked,
    Entry,
    Finished,
    Heirloom,
    Inheritance,
    Kept,
    LimitReached,
    Section,
    Signal,
    Started,
    Woke,
)
from folkmoot.journal.texts import Requests
from folkmoot.models.types import NO_USABLE_ANSWER, REPAIRS
from folkmoot.task import Failure

_UNKNOWN = Failure(code="unknown_outcome", message="its worker never reported; it may have taken effect")
_SPEAKING = ("model", "judge", "agent")
_MAY_DIFFER = ("max_tokens", "model", "board", "parameters", BASIS)


def digest_of(request: dict[str, Any]) -> str:
    essence = sorted((key, value) for key, value in request.items() if key not in _MAY_DIFFER)
    return hashlib.blake2b(codec.pack(essence), digest_size=12).hexdigest()


@dataclass
class PastStep:
    id: str
    heirloom: Heirloom
    started: int  # the seq of its first entry
    within: tuple[Section, ...]
    request: dict[str, Any] | None = None
    ended: bool = False
    cut_short: bool = False  # by the budget

    @property
    def turn(self) -> str | None:
        return self.within[-1].id if self.within and self.within[-1].kind == "turn" else None

    @property
    def in_doubt(self) -> bool:
        return self.heirloom.error is not None and self.heirloom.error.code == "unknown_outcome"

    @property
    def succeeded(self) -> bool:
        output = self.heirloom.output
        if output is None or self.cut_short:
            return False
        if self.heirloom.kind == "person":
            return output["how"] == "answered" and output["answer"] is not False
        return not output.get("invalid")


class Past:
    def __init__(self, entries: Sequence[Entry], safe_tools: Collection[str]) -> None:
        self.steps: dict[str, PastStep] = {}
        self._pauses: dict[str, int] = {}
        self._signals: list[tuple[int, Signal]] = []
        self._requests = Requests()
        self._safe_tools = safe_tools
        self._narrowed: dict[str, tuple[str, str]] = {}
        self._stops: dict[str, tuple[int, str]] = {}
        self._inherited: Inheritance | None = None
        self._length = len(entries)
        for seq, entry in enumerate(entries):
            self._requests.read(entry)
            self._read(seq, entry)

    def request(self, step: str) -> dict[str, Any]:
        """As it was sent, or empty if the step was itself taken over."""
        past = self.steps[step]
        return self._requests.sent(step) if past.request is None else past.request

    def _read(self, seq: int, entry: Entry) -> None:
        match entry:
            case Accepted():
                self._inherited = entry.inherits
            case LimitReached():
                self._stops.setdefault(entry.team, (seq, entry.limit))
            case Started() if entry.step not in self.steps:
                request = self._requests.sent(entry.step)
                heirloom = Heirloom(order=seq, kind=entry.kind, agent=entry.agent, shape=entry.shape)
                heirloom.digest = digest_of(request)
                heirloom.redo = entry.kind == "embed" or (
                    entry.kind == "board" and not request.get("lasting")
                )
                past = self.steps[entry.step] = PastStep(entry.step, heirloom, seq, entry.within)
                if entry.kind in ("tool", "agent") and request["tool"] not in self._safe_tools:
                    heirloom.error, past.ended = _UNKNOWN, True
                if entry.hold and entry.hold.narrowed_by:
                    self._narrowed[entry.step] = entry.hold.narrowed_by
            case Finished() if not (past := self.steps[entry.step]).succeeded:
                if not (entry.error and entry.error.code in ("aborted", BUDGET)):
                    past.heirloom.order, past.heirloom.output, past.heirloom.error = (
                        seq,
                        entry.output,
                        entry.error,
                    )
                    past.ended = True
                    past.cut_short = entry.step in self._narrowed and bool(
                        (entry.output or {}).get("truncated")
                    )
                    if past.cut_short:
                        team, limit = self._narrowed[entry.step]
                        self._stops.setdefault(team, (seq, limit))
            case Kept():
                heirloom = entry.heirloom.model_copy(update={"order": seq})
                self.steps[entry.step] = PastStep(entry.step, heirloom, seq, entry.within, {}, ended=True)
            case Asked():
                request = entry.question.model_dump()
                heirloom = Heirloom(order=seq, kind="person", agent=entry.agent, digest=digest_of(request))
                self.steps[entry.step] = PastStep(entry.step, heirloom, seq, entry.within, request)
            case Answered() if entry.how != "withdrawn":
                past = self.steps[entry.step]
                past.heirloom.order, past.heirloom.output, past.ended = seq, entry.output, True
            case Woke():
                self._pauses[entry.step] = seq
            case Signal():
                self._signals.append((seq, entry))

    def before(self, run: str, step: str) -> Inheritance:
        """For a fork: all that began before the step, as it was, whatever the prompts are now."""
        point = self.steps[step].started
        kept = {
            id: past.heirloom
            for id, past in self.steps.items()
            if past.started < point and past.ended and not past.cut_short
        }
        for heirloom in kept.values():
            if heirloom.kind in _SPEAKING:
                heirloom.digest = None
        inheritance = self._inheritance(run, kept, point)
        inheritance.stops = {team: stop for team, stop in self._stops.items() if team and stop[0] < point}
        return inheritance

    def sound(self, run: str, rerun: Collection[str], ending: str) -> Inheritance:
        """For a retry: what succeeded, with the failures that its turn got over. A step is taken over only
        if it is asked the same again, so whatever rests on a step that failed is done anew.

        `ending` is the run's result as text. Only that tells whose last answer met its schema, and was
        refused by the pattern all the same.
        """
        turns: defaultdict[str | None, list[PastStep]] = defaultdict(list)
        for past in self.steps.values():
            if past.heirloom.kind in _SPEAKING:
                turns[past.turn].append(past)
        last_good = {}
        for turn, spoken in turns.items():
            answers = [
                past for past in spoken if past.heirloom.output and "tool_calls" not in past.heirloom.output
            ]
            if len(answers) > REPAIRS and f"{answers[-1].heirloom.agent} {NO_USABLE_ANSWER}" in ending:
                rerun = {*rerun, *(past.id for past in answers)}
            last_good[turn] = max(
                (past.started for past in spoken if past.succeeded and past.id not in rerun), default=-1
            )
        kept = {}
        for id, past in self.steps.items():
            got_over = past.turn is not None and past.started < last_good.get(past.turn, -1)
            if (
                past.ended
                and id not in rerun
                and (past.succeeded or got_over or past.in_doubt or past.heirloom.redo)
            ):
                kept[id] = past.heirloom
        return self._with_unreached(self._inheritance(run, kept, math.inf))

    def _with_unreached(self, inheritance: Inheritance) -> Inheritance:
        """A run that stopped early passes on what it had inherited and not yet come to."""
        if earlier := self._inherited:
            for id, heirloom in earlier.steps.items():
                if id not in self.steps:
                    inheritance.steps[id] = heirloom.model_copy(
                        update={"order": self._length + heirloom.order}
                    )
            heard = sum(signal.inherited for _, signal in self._signals)
            inheritance.signals += [(self._length + seq, signal) for seq, signal in earlier.signals[heard:]]
            inheritance.pauses += [id for id in earlier.pauses if id not in self._pauses]
        return inheritance

    def _inheritance(self, run: str, kept: dict[str, Heirloom], point: float) -> Inheritance:
        return Inheritance(
            run=run,
            steps=kept,
            pauses=[id for id, seq in self._pauses.items() if seq < point],
            signals=[(seq, signal) for seq, signal in self._signals if seq < point],
        )
