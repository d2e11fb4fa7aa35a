"""Asks the judge service. It shuffles the candidates and hides who wrote them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from folkmoot.engine.core import Engine
from folkmoot.engine.steps import Step, output_of
from folkmoot.team import JudgeSettings
from folkmoot.teamwork.schemas import shape_of
from folkmoot.teamwork.turns.calls import Caller
from folkmoot.work.votes import Count

NAME = "Judge"

Cases = Mapping[str, str | Sequence[str]]  # one text or several, by their author


@dataclass(frozen=True)
class Ruling:
    winner: str | None  # None if the judge merged them
    reason: str
    answer: str


@dataclass(frozen=True)
class Score:
    score: float  # 0 to 10
    issues: list[str]


@dataclass(frozen=True)
class Verdict:
    allow: bool
    reason: str


def shape_for(op: str, among: Sequence[str] | None = None) -> int:
    return shape_of({"op": op, "among": among})


class Judge:
    def __init__(
        self, engine: Engine, caller: Caller, settings: JudgeSettings, task: str, room: int | None
    ) -> None:
        self._engine = engine
        self._caller = caller
        self._settings = settings
        self._task = task
        self._room = room

    async def rule(self, cases: Cases) -> Ruling:
        """Choose the strongest case, and write an answer to the task from all of them."""
        return Ruling(**await self._ask("rule", cases.values(), authors=list(cases)))

    async def select(self, attempts: Mapping[str, str]) -> Ruling:
        """Choose the best attempt, which is then the answer word for word, or merge them."""

        def whole(ruling: dict[str, Any]) -> dict[str, Any]:
            if ruling["winner"] is None and not ruling["answer"].strip():
                raise ValueError("you chose to merge, so write the merged `answer`.")
            return ruling | {"answer": attempts.get(ruling["winner"], ruling["answer"])}

        return Ruling(**await self._ask("select", attempts.values(), whole, authors=list(attempts)))

    async def score(self, work: str, criteria: Iterable[str] = (), *, task: str | None = None) -> Score:
        """Score work from 0 to 10, against the criteria and the team's task, or another `task`."""
        listed = [criteria] if criteria and isinstance(criteria, str) else criteria
        standard = "\n".join(f"- {criterion}" for criterion in listed)
        return Score(**await self._ask("score", [work], standard=standard, task=task or self._task))

    async def approve(self, action: str, policy: str, context: Sequence[str] = ()) -> Verdict:
        return Verdict(
            **await self._ask("approve", [context, action] if context else [action], standard=policy)
        )

    async def decide(self, question: str, about: str, choices: Sequence[str] = ("yes", "no")) -> str:
        """A narrow decision in a fixed format, on the judge's `quick_model` if it has one."""
        model = self._settings.quick_model or self._settings.model
        decision = await self._ask("decide", [about], standard=question, choices=list(choices), model=model)
        return str(decision["choice"])

    async def vote(self, answers: Mapping[str, str], weights: Mapping[str, float] | None = None) -> Count:
        """Count the voters' answers, with no model call. One answer written in two ways counts as one."""
        request = {"op": "vote", "answers": dict(answers), "weights": dict(weights or {})}
        done = await self._engine.issue(Step(self._engine.scheduler.current, "judge", NAME, "judge", request))
        return Count.model_validate(output_of(done, NAME)["data"])

    async def _ask(
        self, op: str, cases: Iterable[str | Sequence[str]], accept: Any = None, **fields: Any
    ) -> Any:
        settings = self._settings
        with self._engine.scheduler.current.section("turn", NAME) as id:
            request = {
                "op": op,
                "model": settings.model,
                "instructions": settings.instructions,
                "task": self._task,
                "seed": f"{self._engine.accepted.seed}/{id}",
                "candidates": [[case] if isinstance(case, str) else list(case) for case in cases],
                "messages": [],
                **({"max_tokens": settings.max_output_tokens} if settings.max_output_tokens else {}),
                **({"room": self._room} if self._room else {}),
                **fields,
            }
            shape = shape_for(op, fields.get("authors") or fields.get("choices"))
            return (await self._caller.call("judge", NAME, request, shape, accept))["data"]
