import asyncio
from collections.abc import Iterator
from typing import Any

import click
from pydantic_core import to_jsonable_python

from folkmoot.journal.diagnosis import Diagnosis, diagnose
from folkmoot.journal.entries import to_entry
from folkmoot.journal.events import to_event
from folkmoot_services.cli import wording
from folkmoot_services.cli.live import questions
from folkmoot_services.cli.live.passages import Passage
from folkmoot_services.cli.live.screen import Screen
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import one_line, print_json
from folkmoot_services.cli.stack import connected

MOST_PROBLEMS, MOST_STEPS = 20, 5


@click.command()
@click.argument("id")
@json_option("Print its status, result, events and diagnosis as one JSON object.")
def command(id: str, as_json: bool) -> None:
    """Print a run's transcript as it stands, with each step's id, and its open questions or its result.

    It also names what went wrong, where the journal shows it, and the step that spent the most.

    \b
    Example:
      folkmoot show order-42
    """
    run, diagnosis = asyncio.run(_fetch(id))
    if as_json:
        print_json(run | {"diagnosis": diagnosis.model_dump()})
        return
    screen = Screen()
    for event in run["events"]:
        screen.read(event)
    for passage in _passages(diagnosis):
        screen.print(passage)
    if run["result"]:
        screen.finish(run["result"])
        return
    for question in run["questions"]:
        shown = screen.last == questions.asking(question)
        commands = Passage("To answer", "bold yellow", texts=questions.commands(question, id))
        screen.print(commands if shown else questions.asking(question, id))
    screen.pause(run["status"], "for an answer" if run["questions"] else run["reason"])


def _passages(diagnosis: Diagnosis) -> Iterator[Passage]:
    lines = []
    for problem in diagnosis.problems[:MOST_PROBLEMS]:
        steps = ", ".join(problem.steps[:MOST_STEPS]) + ", …" * (len(problem.steps) > MOST_STEPS)
        where = f" (step{'s' * (len(problem.steps) > 1)} {steps})" if steps else ""
        lines.append(one_line(f"{problem.kind.replace('_', ' ')}: {problem.message}{where}"))
    if more := len(diagnosis.problems) - len(lines):
        lines.append(f"and {more:,} more, which --json lists")
    if lines:
        yield Passage("What went wrong", "bold yellow", texts=tuple((line, "") for line in lines))
    if (most := diagnosis.costliest) and most.share < 1:
        amounts = f"{wording.count(most.tokens, 'token')}, {wording.cost(most.cost_usd)}"
        yield Passage(
            "Spent the most", "bold", f"step {most.step}, {most.agent}: {amounts}, {most.share:.0%}"
        )


async def _fetch(id: str) -> tuple[dict[str, Any], Diagnosis]:
    async with connected("read") as client:
        handle = client.handle(id)
        run = await handle.get()
        if run["status"] == "rejected":
            return run | {"events": []}, Diagnosis(problems=[], costliest=None)
        journal = [to_entry(record) for record in await handle.records()]
    events = to_jsonable_python([to_event(id, seq, entry) for seq, entry in enumerate(journal)])
    return run | {"events": events}, diagnose(journal)
