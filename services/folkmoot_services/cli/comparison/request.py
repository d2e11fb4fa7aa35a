"""Turns the options into a trial, and finds every fault that it can before anything is paid for."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from folkmoot.client.tasks import make_task
from folkmoot.comparing.entrants import Entrant, line_up
from folkmoot.comparing.numbers import Mark
from folkmoot.comparing.questions import Terms, questions_in
from folkmoot.comparing.scoring import Scorer, find_scorer
from folkmoot.comparing.trial import Trial
from folkmoot.datafiles import about_file, read_table
from folkmoot.errors import InvalidInput
from folkmoot_services.cli import wording
from folkmoot_services.cli.batches.safeguards import check_outputs
from folkmoot_services.cli.printing import tell

LABEL = "comparison"
_DOLLARS = re.compile(r"\$?(-?\d*\.?\d+)")


@dataclass
class Request:
    data: Path
    teams: tuple[str, ...]
    input: str
    expected: str | None
    sheet: str | None
    score: str | None
    criteria: tuple[str, ...]
    judge_model: str | None
    tolerance: float
    decimal: Mark | None
    vote: bool
    voters: int | None
    baseline: str
    limit: int | None
    repeat: int
    model: str | None
    documents: tuple[str, ...]
    json_input: bool
    budget: str | None
    max_tokens: int | None
    max_calls: int | None
    priority: str
    labels: dict[str, str]
    csv: Path | None
    html: Path | None
    as_json: bool

    def prepare(self) -> tuple[Trial, list[Entrant]]:
        scorer, (budget, cap) = self._scorer(), self._spending()
        entrants = line_up(self.teams, self.baseline, self.model)
        expected = self.expected or ("expected" if scorer.needs_expected else None)
        table = read_table(self.data, [self.input, *filter(None, [expected])], self.sheet)
        if len(set(table.columns)) < len(table.columns):
            raise InvalidInput("--input and --expected name the same column")
        terms = Terms(self.criteria, self.tolerance, self.decimal, table.delimiter)
        with about_file(self.data):
            questions = questions_in(table, json_input=self.json_input)
            # From all the rows, so that a limit cannot change how a cell is read.
            for question, target in zip(questions, scorer.targets(questions, terms), strict=True):
                question.target = target
        check_outputs(self.data, self.csv, self.html)
        id = hashlib.sha256(to_json([self.teams, self.model, [q.input for q in questions]])).hexdigest()[:12]
        labels = self.labels | {LABEL: id}
        fields: dict[str, Any] = {"priority": self.priority, "budget": budget, "labels": labels}
        like = make_task("any", "-", documents=self.documents or None, **fields)
        trial = Trial(questions[: self.limit], scorer, terms, like, self.repeat, cap, self.judge_model)
        using = f"; using the first {self.limit:,}" if len(trial.questions) < len(questions) else ""
        tell(f"Read {wording.count(len(questions), 'row')}{wording.skipping(table.skipped)}{using}.")
        return trial, entrants

    def _scorer(self) -> Scorer:
        scorer = find_scorer(self.score or ("judge" if self.criteria else "exact"))
        if scorer.name == "judge" and not (any(map(str.strip, self.criteria)) or self.expected):
            raise InvalidInput("the judge needs --criteria, or right answers in an --expected column")
        if (self.criteria or self.judge_model) and not scorer.review:
            raise InvalidInput("--criteria and --judge-model need --score judge")
        for option, given in (("tolerance", self.tolerance), ("decimal", self.decimal)):
            if given and option not in scorer.heeds:
                raise InvalidInput(f"the scorer {scorer.name} takes no --{option}; `numeric` does")
        return scorer

    def _spending(self) -> tuple[str | None, dict[str, Any]]:
        """The operator's budget, or else this command's own cap."""
        dollars = _DOLLARS.fullmatch(self.budget or "")
        usd, name = (float(dollars[1]), None) if dollars else (None, self.budget)
        if usd is not None and usd <= 0:
            raise InvalidInput("--budget must be more than 0")
        amounts = {"max_cost_usd": usd, "max_tokens": self.max_tokens, "max_calls": self.max_calls}
        cap = {limit: amount for limit, amount in amounts.items() if amount}
        if name and cap:
            raise InvalidInput("--max-tokens and --max-calls cannot go with an operator's budget")
        return name, cap
