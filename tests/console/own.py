"""A user's own pattern, which the console has never heard of."""

from folkmoot import Guide, Run, pattern

MARKUP = '<img src="/caught" onerror="document.title=\'caught\'">'


@pattern(
    best_for=MARKUP,
    guide=Guide("flowchart LR\n  Task --> Cook --> Output", ["Soup?"], [(MARKUP, "javascript:alert(1)")]),
)
async def kitchen(run: Run) -> str:
    """Chop, then boil."""
    jobs = run.details["jobs"] = [
        {"id": "chop", "description": run.task, "depends_on": [], "status": "pending"},
        {"id": "boil", "description": "Boil it.", "depends_on": ["chop"], "status": "pending"},
    ]
    run.details["tastings"] = [{"name": run.task, "score": 3}, {"name": "Salted", "score": 9}]
    for job in jobs:
        job["status"] = "running"
        job["result"] = (await run.ask(run.agents[0], job["description"])).text
        job["status"] = "done"
    return jobs[-1]["result"]


@pattern
async def waiter(run: Run) -> str:
    """Offer what is on the menu, which is nothing."""
    return str((await run.person.ask("What will it be?", choices=[])).answer)
