"""Plays the services' part for one run, one step at a time and on a clock of its own."""

import asyncio
import heapq
import math
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from folkmoot import codec
from folkmoot.client.answers import fields_of
from folkmoot.config.operator import Config
from folkmoot.engine.steps import Order
from folkmoot.journal.entries import (
    BASIS,
    Accepted,
    Answered,
    Asked,
    Cancelled,
    Ended,
    Entry,
    Lost,
    Signal,
    Started,
    to_entry,
    to_record,
)
from folkmoot.journal.events import question_of
from folkmoot.models.types import EmbedCall, ModelCall
from folkmoot.task import Result
from folkmoot.teamwork.execution import Execution
from folkmoot.teamwork.pattern import Pattern
from folkmoot.teamwork.people import check_answer
from folkmoot.testing.scripted import ScriptedModel
from folkmoot.tools.declaring import Tool
from folkmoot.tools.library import Library, Meaning
from folkmoot.validation import parse
from folkmoot.work.board import BoardCall, BoardState
from folkmoot.work.board_search import BoardSearch, SearchCall
from folkmoot.work.done import Done
from folkmoot.work.embed import embed
from folkmoot.work.judge import judge
from folkmoot.work.model import call_model
from folkmoot.work.records import Record, Tally
from folkmoot.work.tool import call_own


class KeptVectors(dict[tuple[str, str], bytes]):
    async def hold(self, basis: str, texts: Sequence[str], run: str, maker: str) -> list[str]:
        return [text for text in texts if (basis, text) not in self]

    async def keep(self, basis: str, vectors: Mapping[str, bytes]) -> None:
        self.update({(basis, text): vector for text, vector in vectors.items()})

    async def fetch(self, basis: str, texts: Sequence[str]) -> list[bytes | None]:
        return [self.get((basis, text)) for text in texts]


@dataclass
class World:
    """What outlives a run. Give several rehearsals the same one."""

    boards: defaultdict[str, BoardState] = field(default_factory=lambda: defaultdict(BoardState))
    records: defaultdict[str, Record] = field(default_factory=lambda: defaultdict(Record))
    vectors: KeptVectors = field(default_factory=KeptVectors)


class Directions(TypedDict, total=False):
    # Rebuild the run from its journal after every entry, as after a crash, so that a pattern which is not
    # deterministic fails with `ReplayMismatch`. On by default.
    replay: bool
    call_s: float | Callable[[Started], float]  # how long a step takes; 1 by default, and 0.01 on the board
    shuffle: int  # a seed: the times vary, so that steps overtake each other
    lose: Collection[int]  # the steps, counted from 1, whose worker dies before it acts
    cancel_after: int  # cancel the run once this many steps have started
    # Gets each question as `get` shows it. Gives the answer, a dict of the verb's fields with `answer`
    # among them, or None to leave it open.
    person: Callable[[dict[str, Any]], Any]
    signals: Sequence[tuple[float, str, dict[str, Any]]]  # seconds from the start, verb and fields
    config: Config | Path  # the operator's rules, or their file
    world: World


class Stage:
    def __init__(
        self,
        accepted: Accepted,
        patterns: Mapping[str, Pattern],
        tools: Mapping[str, Tool],
        model: ScriptedModel,
        directions: Directions,
    ) -> None:
        self._accepted = accepted
        self._patterns = patterns
        self._tools = tools
        self._model = model
        self._directions = directions
        self._replay = directions.get("replay", True)
        self._world = directions.get("world") or World()
        self._random = random.Random(directions["shuffle"]) if "shuffle" in directions else None
        self._execution = Execution(accepted, patterns)
        self._coming: list[tuple[float, int, Callable[[], Entry | None]]] = []
        self._scheduled = self._started = 0
        self._now = accepted.at
        self._library = Library(accepted.documents)
        self.journal: list[Entry] = [accepted]
        for after_s, name, data in directions.get("signals", ()):
            self._signal(after_s, name, data)

    def play(self) -> Result:
        while not self._execution.done:
            plan = self._execution.engine.plan(self._now)
            # A rebuilt engine proposes again whatever was not recorded, so then only the first may be.
            for action in [*plan.orders, *plan.entries][: 1 if self._replay else None]:
                if self._execution.done:
                    break
                if isinstance(action, Order):
                    self._claim(action)
                else:
                    self._record(action)
            if not plan.entries and not plan.orders:
                self._pass_time(plan.wake_at)
        result = self._execution.result()
        self.journal.append(Ended(at=self._now, result=result))
        return result

    def _later(self, seconds: float, happen: Callable[[], Entry | None]) -> None:
        self._scheduled += 1
        heapq.heappush(self._coming, (self._now + seconds, self._scheduled, happen))

    def _pass_time(self, wake_at: float) -> None:
        if self._coming and self._coming[0][0] <= wake_at:
            self._now, _, happen = heapq.heappop(self._coming)
            if entry := happen():
                self._record(entry)
        elif wake_at < math.inf:
            self._now = wake_at
        else:
            raise AssertionError("the pattern waits for something that will never happen")

    def _claim(self, order: Order) -> None:
        claim, request = order.claim, codec.unpack(codec.pack(order.request))
        self._started += 1
        call_s = self._directions.get("call_s", 1)
        takes_s = call_s(claim) if callable(call_s) else 0.01 if claim.kind == "board" else call_s
        takes_s *= self._random.uniform(0.1, 2) if self._random else 1
        if self._started in self._directions.get("lose", ()):
            self._later(
                takes_s, lambda: Lost(at=self._now, step=claim.step, attempt=claim.attempt, agent=claim.agent)
            )
        else:
            self._later(takes_s, lambda: self._perform(claim, request).entry(claim, self._now))
        self._record(claim)
        if self._started == self._directions.get("cancel_after"):
            self._record(Cancelled(at=self._now))

    def _signal(self, after_s: float, name: str, data: dict[str, Any]) -> None:
        forms = (self._patterns[pattern].signals.get(name) for pattern in self._accepted.versions)
        form = next(filter(None, forms), None)
        assert form, f"no pattern of this run takes {name}"
        checked = parse(form, data).model_dump(mode="json")
        self._later(after_s, lambda: Signal(at=self._now, name=name, data=checked, by="person"))

    def _answer(self, asked: Asked) -> Answered | None:
        person = self._directions.get("person")
        if person is None or asked.step not in self._execution.engine.people.open:
            return None
        if (given := person(question := question_of(asked))) is None:
            return None
        fields = fields_of(given)
        check_answer(question, fields["answer"], fields.get("arguments"))
        return Answered(
            **{"at": self._now, "step": asked.step, "agent": asked.agent, "by": "person", **fields}
        )

    def _perform(self, claim: Started, request: dict[str, Any]) -> Done:
        self._model.speaker = claim.agent
        match claim.kind:
            case "board":
                return self._use_board(request)
            case "embed":
                call = EmbedCall.model_validate(request)
                return _finish(embed(self._model, self._world.vectors, call, self._accepted.id, claim))
            case "judge":
                return _finish(judge(self._model, request, _ignore))
            case "model":
                return _finish(call_model(self._model, ModelCall.model_validate(request), _ignore))

        async def documents() -> Any:
            return self._library

        tool = self._tools[request["tool"]]
        meaning = Meaning(request[BASIS], self._world.vectors.fetch) if BASIS in request else None
        return _in_a_loop(call_own(tool, request, self._accepted.id, claim, documents, meaning=meaning))

    def _use_board(self, request: dict[str, Any]) -> Done:
        records = self._world.records
        if request["op"] == "records":
            return Done({"records": {name: records[name].model_dump() for name in request["names"]}})
        if request["op"] == "tally":
            tally = Tally.model_validate(request)
            records[tally.name].successes += tally.succeeded
            records[tally.name].failures += not tally.succeeded
            records[tally.name].seconds += tally.seconds
            return Done({})
        board = self._world.boards[request["board"]]
        if request["op"] == "search":
            search = BoardSearch(self._world.vectors)
            return _in_a_loop(search.find(SearchCall.model_validate(request), board.sections))
        done, change = board.decide(BoardCall.model_validate(request))
        if change:
            board.add(change)
        return done

    def _record(self, entry: Entry) -> None:
        self.journal.append(to_entry(codec.unpack(codec.pack(to_record(entry)))))
        if isinstance(entry, Asked):
            self._later(self._random.uniform(1, 9) if self._random else 1, lambda: self._answer(entry))
        if self._replay:
            self._execution.close()
            self._execution = Execution(self._accepted, self._patterns)
        for recorded in self.journal[1 if self._replay else -1 :]:
            self._execution.apply(recorded)


def _ignore(kind: str, text: str) -> None:
    pass


def _in_a_loop(work: Coroutine[Any, Any, Done]) -> Done:
    with ThreadPoolExecutor(1) as thread:  # the caller may be in an event loop
        return thread.submit(asyncio.run, work).result()


def _finish(work: Coroutine[Any, Any, Done]) -> Done:
    """A scripted model never waits, so it needs no event loop."""
    try:
        work.send(None)
    except StopIteration as stop:
        done: Done = stop.value
        return done
    raise AssertionError("a scripted model must not await")
