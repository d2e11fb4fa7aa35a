"""Carries a comparison out on the stack, and reports it."""

import asyncio
import sys
from contextlib import redirect_stdout

from folkmoot.client.tasks import hosted_model
from folkmoot.comparing.entrants import Entrant
from folkmoot.comparing.findings import findings_of
from folkmoot.comparing.trial import Trial
from folkmoot.datafiles import about_file
from folkmoot_services.cli.batches.bar import BatchBar
from folkmoot_services.cli.batches.safeguards import leaving_runs
from folkmoot_services.cli.comparison.request import LABEL, Request
from folkmoot_services.cli.comparison.sheet import write_answers
from folkmoot_services.cli.comparison.summary import notes_on, print_findings
from folkmoot_services.cli.printing import print_json, tell
from folkmoot_services.cli.stack import connected


def compare(request: Request) -> None:
    with redirect_stdout(sys.stderr):  # what one's own scorer prints is no part of the findings
        trial, entrants = request.prepare()
        asyncio.run(_carry_out(request, trial, entrants))
    findings = findings_of(trial)
    if request.as_json:
        print_json(findings.model_dump(mode="json") | {LABEL: trial.like.labels[LABEL]})
    else:
        print_findings(findings)
    for note in notes_on(findings):
        tell(note)
    if request.csv:
        with about_file(request.csv):
            write_answers(trial, request.csv)
    if request.html:
        from folkmoot_services.cli.comparison.page import page_of

        with about_file(request.html):
            request.html.write_text(page_of(trial, findings, request.data.name), encoding="utf-8")
    sys.exit(1 if findings.left_out else 0)


async def _carry_out(request: Request, trial: Trial, entrants: list[Entrant]) -> None:
    named = (hosted_model(trial.like.model_copy(update={"team": entrant.team})) for entrant in entrants)
    async with connected("submit", request.model or next(filter(None, named), None)) as client:
        await trial.check(client, entrants, request.model)
        selector = f"--label {LABEL}={trial.like.labels[LABEL]}"
        going_on = "The runs that were submitted go on."
        with (
            leaving_runs(selector, lambda: going_on, ("scorer_failed", "too_large")),
            BatchBar(selector) as bar,
        ):
            await trial.run(client, bar, request.voters or (None if request.vote else 0))
