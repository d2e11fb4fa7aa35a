"""Turns a run's input into a list of items to work on."""

from typing import Any

from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.run import Run
from folkmoot.validation import as_data


def listed(input: Any) -> list[Any] | None:
    return items if isinstance(items := as_data(input), list) else None


async def split(run: Run, splitter: Agent, most: int) -> list[Any]:
    item = schemas.bounded(schemas.text(), run.room(splitter, 0.8 / most))
    schema = schemas.record(items=schemas.many(item, 1, most))
    ask = (
        "List the separate jobs in that task, each as a full instruction. It may be just one. Do not do them."
    )
    return list((await run.ask(splitter, run.task, ask, schema=schema)).data["items"])
