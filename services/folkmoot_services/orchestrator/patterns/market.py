from dataclasses import asdict
from typing import Any

from pydantic import Field

from folkmoot import Agent, Failure, Guide, Options, Outcome, Run, StepError, pattern
from folkmoot.teamwork.choices.auction import Auction, Bid, collect_bids
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.plans.items import listed, split

JOIN = "Join these results into one answer."
AUCTIONEER = "You post work as short tasks that can be done apart from each other, and join their results."

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Auctioneer -- tasks --> Bids{Bids}
      Bids -- best fit --> Researcher & Engineer & Designer & Analyst
      Researcher & Engineer & Designer & Analyst --> Join[Auctioneer] --> Output
    """,
    prompts=[
        "Prepare the launch of a bicycle repair shop: prices, a flyer and a booking form.",
        "Cut the page load time of a news site: measure, mend and report.",
    ],
    references=[("The Contract Net Protocol", "https://doi.org/10.1109/TC.1980.1675516")],
)


class MarketOptions(Options):
    max_tasks: int = Field(4, gt=0, le=100, description="The most tasks that the auctioneer may post.")
    tasks_per_agent: int = Field(2, gt=0, description="The most tasks that one agent may win.")


@pattern(
    best_for="Mixed work for a pool of specialists, where it is not plain who should do what.",
    trade_off="Bidding costs a call an agent, and models rate themselves generously.",
    guide=GUIDE,
    agents=[
        Agent(name="Researcher", instructions="You find facts and sources, and say what is uncertain."),
        Agent(name="Engineer", instructions="You design and build technical solutions, and write code."),
        Agent(name="Designer", instructions="You shape what users see and read, and keep it simple."),
        Agent(name="Analyst", instructions="You work with numbers: estimates, comparisons and risks."),
    ],
    roles={"auctioneer": Agent(name="Auctioneer", instructions=AUCTIONEER)},
)
async def market(run: Run, options: MarketOptions) -> Outcome:
    """Tasks are posted and agents bid. The best fit wins each, and the lower cost breaks a tie."""
    auctioneer, room = run.role("auctioneer"), len(run.agents) * options.tasks_per_agent
    given = listed(run.input)
    if given and len(given) > room:
        raise StepError("too_many_tasks", f"{len(given)} tasks, and room for {room}: raise `tasks_per_agent`")
    items = given or await split(run, auctioneer, min(options.max_tasks, room))
    goal = "" if given else run.task
    tasks = run.details["tasks"] = {f"task_{number}": item for number, item in enumerate(items, 1)}
    bids = await collect_bids(run, tasks, goal)
    results: dict[str, Any] = {}
    run.details |= {"bids": [asdict(bid) for bid in bids], "awards": {}, "results": results}

    async def do(bid: Bid) -> None:
        run.details["awards"][bid.task] = bid.agent
        try:
            reply = await run.ask(
                run.agent(bid.agent), goal, "Do only this task, concisely:", tasks[bid.task]
            )
        except StepError as error:
            note_failure(run, error, agent=bid.agent, task=bid.task)
        else:
            results[bid.task], run.partial = reply.value, results

    auction = Auction(bids, options.tasks_per_agent)
    while winners := auction.award(undone := [id for id in tasks if id not in results]):
        await run.gather(map(do, winners))
    if undone:
        message = f"nobody is left to do {', '.join(undone)}: {run.details['failures'][-1]['message']}"
        return Outcome(run.partial, "unfinished", Failure(code="unfinished", message=message))
    parts = [part for id, task in tasks.items() for part in ("Task:", task, "Result:", results[id])]
    return Outcome((await run.ask(auctioneer, goal, *parts, JOIN)).value, "delivered")
