"""Gets every team's answer to every question from the stack, and has each scored."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from folkmoot.client.api import Api
from folkmoot.client.batch import Batch, Item, total_cost
from folkmoot.client.bulk import for_each
from folkmoot.comparing.effort import Effort, result_and_effort
from folkmoot.comparing.entrants import (
    FEWEST_VOTERS,
    SINGLE,
    Entrant,
    check_all,
    check_priced,
    voters_for,
    voting_baseline,
)
from folkmoot.comparing.questions import Question, Terms
from folkmoot.comparing.scoring import Grade, Scorer
from folkmoot.datafiles.table import at_row
from folkmoot.errors import InvalidInput, within
from folkmoot.journal.entries import BUDGET
from folkmoot.task import MAX_TASK_BYTES, Task
from folkmoot.validation import parse

MAX_RUNS = 100_000
_FIRST_ROWS = 5


class Progress(Protocol):
    def expect(self, runs: int) -> None: ...
    def follow(self, batch: Batch) -> None: ...
    def submitted(self) -> None: ...
    def looked(self, trouble: str | None) -> None: ...


@dataclass
class Answer:
    entrant: Entrant
    question: Question
    repeat: int
    item: Item
    result: dict[str, Any] | None = None
    effort: Effort = field(default_factory=Effort)
    grade: Grade | None = None
    unscored: str = "the budget ran out"  # why it has no grade, which is never the team's fault


@dataclass
class Trial:
    questions: Sequence[Question]
    scorer: Scorer
    terms: Terms
    like: Task  # every task is this one, but for its team and input
    repeats: int = 1
    cap: dict[str, Any] = field(default_factory=dict)  # on all that it spends
    judge_model: str | None = None

    def __post_init__(self) -> None:
        self.entrants: list[Entrant] = []
        self.answers: list[Answer] = []
        self.judging = Effort()
        self.runs: dict[str, str] = {}  # `new` or `reused`, by id
        self.spent_usd: float | None = 0.0
        self.out_of_budget = False
        self._cap_id = secrets.token_hex(8)

    async def check(self, api: Api, entrants: Sequence[Entrant], model: str | None) -> None:
        """What only the stack can tell: that every team, and the judge, can run and be priced."""
        self.entrants = list(entrants)
        await check_all(api, entrants, self.like, model, needs_marks=self.scorer.needs_marks)
        teams = [entrant.resolved for entrant in entrants]
        if self.scorer.review:
            self.judge_model = self.judge_model or teams[0]["model"]
            teams.append(
                self.scorer.review(self.questions[0], "", self.terms)[0] | {"model": self.judge_model}
            )
            with within("--judge-model"):
                await api.request("validate", {"team": teams[-1]})
        if "max_cost_usd" in self.cap:
            await check_priced(api, teams)

    async def run(self, api: Api, progress: Progress, voters: int | None) -> None:
        """`voters` is the size of the voting baseline: 0 for none, or None for each team's own cost."""
        self._api, self._progress, count = api, progress, len(self.questions)
        single = next(entrant for entrant in self.entrants if entrant.source == SINGLE)
        others = [entrant for entrant in self.entrants if entrant is not single]
        if (len(self.entrants) + (voters != 0)) * count * self.repeats > MAX_RUNS:
            raise InvalidInput(f"a comparison may have {MAX_RUNS:,} runs; use --limit", code="too_large")
        if voters:
            self._add_votes(single, dict.fromkeys(others or [single], voters))
        rows = self._enter(self.entrants)
        # Under a budget, rows go in growing waves, so that it buys whole rows and not a part of each.
        is_bounded, done = bool(self.cap or self.like.budget), 0
        if voters is None:
            await self._answer(rows[:_FIRST_ROWS])
            votes = self._enter(self._add_votes(single, await self._vote_sizes(single, others or [single])))
            await self._answer(votes[:_FIRST_ROWS])
            rows, done = [row + more for row, more in zip(rows, votes, strict=True)], _FIRST_ROWS
        while done < count:
            size = max(_FIRST_ROWS, done // 4) if is_bounded else count
            await self._answer(rows[done : done + size])
            done += size

    def _enter(self, entrants: Sequence[Entrant]) -> list[list[Answer]]:
        """Their answers to be, by row."""
        rows = []
        for question in self.questions:
            with at_row(question.number):
                rows.append(
                    [
                        Answer(entrant, question, repeat, self._item(entrant.team, question.input, repeat))
                        for repeat in range(1, self.repeats + 1)
                        for entrant in entrants
                    ]
                )
            self.answers += rows[-1]
        self._progress.expect(sum(map(len, rows)))
        return rows

    def _item(self, team: Any, input: Any, sample: int = 1, **fields: Any) -> Item:
        asked = parse(Task, {"team": team, "input": input})
        item = Item(self.like.model_copy(update={"team": asked.team, "input": input, **fields}), sample)
        if item.size > MAX_TASK_BYTES - 2**16:
            raise InvalidInput(f"a task may hold {MAX_TASK_BYTES // 2**20} MiB", code="too_large")
        return item

    def _add_votes(self, single: Entrant, sizes: dict[Entrant, int]) -> list[Entrant]:
        votes = {
            size: voting_baseline(single, size, open_ended=self.scorer.review is not None)
            for size in sorted(set(sizes.values()))
        }
        for entrant, size in sizes.items():
            entrant.rival = None if entrant is single else votes[size]
        self.entrants += votes.values()
        return list(votes.values())

    async def _vote_sizes(self, single: Entrant, teams: Sequence[Entrant]) -> dict[Entrant, int]:
        """By the first rows alone, so that a higher limit reuses the same votes."""
        if self.out_of_budget:
            return dict.fromkeys(teams, FEWEST_VOTERS)
        smallest = voting_baseline(single, FEWEST_VOTERS, open_ended=self.scorer.review is not None)
        items = [self._item(smallest.team, question.input) for question in self.questions[:_FIRST_ROWS]]
        self._progress.expect(len(items))
        votes = [effort for _, effort in await self._carry_out(items)]
        tried = [answer for answer in self.answers if answer.result and answer.repeat == 1]
        return {
            team: voters_for([answer.effort for answer in tried if answer.entrant is team], votes)
            for team in teams
        }

    async def _answer(self, rows: Sequence[Sequence[Answer]]) -> None:
        if self.out_of_budget:
            return
        answers = [answer for row in rows for answer in row]
        ends = await self._carry_out([answer.item for answer in answers])
        completed = []
        for answer, (result, effort) in zip(answers, ends, strict=True):
            answer.result, answer.effort = result, effort
            if result is None or result["status"] == "cancelled":
                answer.unscored = "a run was cancelled or deleted"
            elif result["status"] == "completed":
                completed.append(answer)
            elif result["stop_reason"] != BUDGET:
                answer.grade = Grade(0.0, {})
        for answer, ruling in zip(completed, await self._rulings(completed), strict=True):
            assert answer.result
            if ruling or not self.scorer.review:
                answer.grade = await self.scorer.grade(answer.question, answer.result, ruling, self.terms)

    async def _rulings(self, answers: Sequence[Answer]) -> list[Any]:
        if not (self.scorer.review and answers):
            return [None] * len(answers)
        items = []
        for answer in answers:
            assert answer.result
            team, input = self.scorer.review(answer.question, answer.result["output"], self.terms)
            items.append(self._item(team | {"model": self.judge_model}, input, documents=[]))
        self._progress.expect(len(items))
        rulings = []
        for answer, item, (result, effort) in zip(answers, items, await self._carry_out(items), strict=True):
            if item.how != "repeated":
                self.judging.add(vars(effort), effort.latency_s)
            rulings.append(result["output"] if result and result["status"] == "completed" else None)
            if not rulings[-1] and not (result and result["stop_reason"] == BUDGET):
                answer.unscored = (
                    f"the judge gave no score ({result['stop_reason'] if result else 'deleted'})"
                )
        return rulings

    async def _carry_out(self, items: Sequence[Item]) -> list[tuple[dict[str, Any] | None, Effort]]:
        batch = Batch(self._api, items, self.cap | {"id": self._cap_id} if self.cap else None)
        self._progress.follow(batch)
        await batch.submit(self._progress.submitted)
        await batch.wait(self._progress.looked)
        for run in batch.runs.values():
            self.runs.setdefault(run.id, "reused" if run.is_reused else "new")
        self.spent_usd = total_cost([self.spent_usd, batch.cost_usd])
        ends = await for_each(list(batch.runs), lambda id: result_and_effort(self._api, id))
        self.out_of_budget |= any(result and result["stop_reason"] == BUDGET for result, _ in ends)
        by_id = dict(zip(batch.runs, ends, strict=True))
        return [by_id[item.run.id] for item in items if item.run]
