"""The report: one HTML file with no script, which loads nothing."""

from collections import defaultdict
from importlib.resources import files
from statistics import fmean
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from folkmoot.comparing.findings import Findings, scored_rows
from folkmoot.comparing.questions import Question
from folkmoot.comparing.trial import Answer, Trial
from folkmoot.task import as_text
from folkmoot_services.cli import wording
from folkmoot_services.cli.comparison import summary
from folkmoot_services.cli.comparison.plot import COLOURS, plot_of
from folkmoot_services.cli.printing import harmless

MOST_ROWS, MOST_CHARS = 200, 4000


class Dispute(NamedTuple):
    question: Question
    scores: dict[str, float]  # by team
    answers: list[Answer]

    @property
    def gap(self) -> float:
        return max(self.scores.values()) - min(self.scores.values())


def page_of(trial: Trial, findings: Findings, title: str) -> str:
    disputes = [dispute for row in scored_rows(trial)[0] if (dispute := _dispute(row)).gap > 1e-9]
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["text"] = _text
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(
        title=title,
        findings=findings,
        criteria=trial.terms.criteria,
        colours={team.name: COLOURS[place % len(COLOURS)] for place, team in enumerate(findings.teams)},
        metrics=summary.metrics_of(findings),
        plot=findings.teams and plot_of(findings.teams),
        disputes=sorted(disputes, key=lambda dispute: -dispute.gap)[:MOST_ROWS],
        disputed=len(disputes),
        summary=summary,
        wording=wording,
    )


def _dispute(row: list[Answer]) -> Dispute:
    scores = defaultdict(list)
    for answer in row:
        assert answer.grade
        scores[answer.entrant.name].append(answer.grade.score)
    return Dispute(row[0].question, {team: fmean(own) for team, own in scores.items()}, row)


def _text(value: Any, most: int = MOST_CHARS) -> str:
    """A long text keeps its end too, which is where an answer usually is."""
    text = harmless("" if value is None else as_text(value))
    if (more := len(text) - most) <= 0:
        return text
    return f"{text[: most // 2]}\n[… {wording.count(more, 'more character')} …]\n{text[-most // 2 :]}"
