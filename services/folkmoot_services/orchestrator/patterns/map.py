from typing import Any

from pydantic import Field

from folkmoot import Agent, Failure, Guide, Options, Outcome, Run, StepError, pattern
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.plans.items import listed, split

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Splitter --> A[Worker: item 1] & B[Worker: item 2] & C[Worker: item n]
      A & B & C --> Reducer --> Output
    """,
    prompts=[
        "Give one sentence of history for each of Lisbon, Kyoto, Cusco and Tallinn.",
        "Translate 'The shop opens at nine' into French, German and Spanish.",
    ],
    references=[
        ("Building effective agents", "https://www.anthropic.com/engineering/building-effective-agents")
    ],
)


class MapOptions(Options):
    concurrency: int | None = Field(None, gt=0, description="Items in work at once. Default: all.")
    max_failures: int = Field(0, ge=0, description="The run fails if more items than this do.")
    max_items: int = Field(20, gt=0, le=1000, description="The most items that the splitter may make.")


@pattern(
    name="map",
    best_for="Many items that need no knowledge of each other: claims to check, tickets to sort.",
    trade_off="One call an item, and no agent sees the whole.",
    guide=GUIDE,
    agents=[Agent(name="Worker", instructions="Do what the item asks, completely and concisely.")],
    roles={
        "splitter": Agent(
            name="Splitter",
            instructions="Split the task into items that can be done apart from each other. Word each one "
            "as a complete instruction for someone who sees nothing else.",
        ),
        "reducer": None,
    },
    max_agents=1,
)
async def map_items(run: Run, options: MapOptions) -> Outcome:
    """One agent does each item of a list, side by side. A reducer may join the results."""
    items = listed(run.input)
    if items is None:
        items = run.details["items"] = await split(run, run.role("splitter"), options.max_items)
    results: list[Any] = [None] * len(items)
    run.partial = results
    run.details["failures"] = []

    async def do(index: int) -> None:
        try:
            results[index] = (await run.ask(run.agents[0], items[index])).value
        except StepError as error:
            note_failure(run, error, index=index)

    await run.gather(map(do, range(len(items))), at_once=options.concurrency)
    run.details["failures"].sort(key=lambda failure: failure.get("index", len(items)))
    failures = [failure for failure in run.details["failures"] if "index" in failure]  # not the embedder's
    output: Any = results
    if (reducer := run.cast("reducer")) and len(failures) < len(items):
        run.details["results"] = results
        shown = ["(failed)" if result is None else result for result in results]
        parts = [
            part
            for number, (item, result) in enumerate(zip(items, shown, strict=True), 1)
            for part in (f"Item {number}:", item, f"Result {number}:", result)
        ]
        task = [run.task] if "items" in run.details else []
        output = (await run.ask(reducer, *task, *parts, "Join these results into one answer.")).value
    if len(failures) > options.max_failures:
        message = f"{len(failures)} of {len(items)} items failed; the first: {failures[0]['message']}"
        return Outcome(output, "too_many_failures", Failure(code="too_many_failures", message=message))
    return Outcome(output, "mapped")
