"""Collects bids for tasks, and awards each task to its best bid."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.members import ask_all, stand_in
from folkmoot.teamwork.run import Run

_BID = "Bid on each task above. Do not do them yet. Be honest: another agent may suit a task better than you."
_TERMS = schemas.record(
    fit=schemas.number(0, 1, "How well the task suits your skills, from 0 to 1."),
    cost=schemas.number(0, 100, "The effort that you expect it to take you, from 0 to 100."),
)


@dataclass(frozen=True)
class Bid:
    task: str
    agent: str
    fit: float
    cost: float


async def collect_bids(run: Run, tasks: Mapping[str, Any], context: str) -> list[Bid]:
    """One call an agent, for all the tasks."""
    bidders = {agent.name: stand_in(agent) for agent in run.agents}
    posted = [part for id, task in tasks.items() for part in (f"{id}:", task)]
    schema = schemas.record(**dict.fromkeys(tasks, _TERMS))
    replies = await ask_all(
        run, bidders, lambda name: [context, *posted, _skills(bidders[name]), _BID], schema
    )
    return [Bid(id, name, **reply.data[id]) for id in tasks for name, reply in replies.items()]


def _skills(agent: Agent) -> str:
    skills = [
        *agent.capabilities,
        *(f"{name} ({level:g} of 1)" for name, level in agent.specialities.items()),
    ]
    return f"You are {agent.name}." + f" Your skills: {', '.join(skills)}." * bool(skills)


class Auction:
    def __init__(self, bids: list[Bid], tasks_per_agent: int) -> None:
        self._bids = sorted(bids, key=lambda bid: (-bid.fit, bid.cost))  # then by task, then by roster
        self._room = tasks_per_agent
        self._won = Counter[str]()

    def award(self, tasks: Collection[str]) -> list[Bid]:
        """Best bids first, while their agents have room. A bid wins once, so a failed task moves on."""
        winners: dict[str, Bid] = {}
        others = []
        for bid in self._bids:
            if bid.task in tasks and bid.task not in winners and self._won[bid.agent] < self._room:
                winners[bid.task] = bid
                self._won[bid.agent] += 1
            else:
                others.append(bid)
        self._bids = others
        return [winners[task] for task in tasks if task in winners]
