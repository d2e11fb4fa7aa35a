from typing import Literal

from pydantic import Field

from folkmoot import Agent, Failure, Guide, InvalidInput, Outcome, Run, Team, pattern
from folkmoot.teamwork.choices.answers import ANSWER_FORMAT
from folkmoot.teamwork.choices.polls import poll
from folkmoot.teamwork.choices.stopping import StoppingOptions
from folkmoot.teamwork.prompts import under

DECIDE = f"The decision is yours. Weigh their reasons, not their number, and say why. {ANSWER_FORMAT}"
AUTHORITY = Agent(name="Authority", instructions="You hear your advisers, and make the final decision.")

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Analyst & Sceptic & Pragmatist --> Count{Count} --> Output
      Count -.-> Authority -.-> Output
    """,
    prompts=["A shirt costs 40 after a discount of a fifth. What did it cost before?", "Is 221 prime?"],
    references=[("More Agents Is All You Need", "https://arxiv.org/abs/2402.05120")],
)


class VoteOptions(StoppingOptions):
    method: Literal["majority", "weighted", "authority"] | None = Field(
        None,
        description="Default: `authority` if cast, `weighted` if weights differ, or `majority`.",
    )
    quorum: int = Field(1, gt=0, description="The run fails with fewer votes than this.")

    def check(self, team: Team) -> None:
        if self.quorum > (voters := len(team.members)):
            raise InvalidInput(f"there are only {voters} voters", ("options", "quorum"))
        if (method := self.method_for(team)) == "authority" and self.stop_early != "never":
            raise InvalidInput("an authority hears every voter", ("options", "stop_early"))
        if method == "weighted" and self.stop_early == "adaptive":
            raise InvalidInput("weighted votes can stop only by `exact`", ("options", "stop_early"))

    def method_for(self, team: Team) -> str:
        cast = any(agent.role == "authority" for agent in team.agents)
        uneven = len({agent.weight for agent in team.members}) > 1
        return self.method or ("authority" if cast else "weighted" if uneven else "majority")


@pattern(
    best_for="Questions with one short answer, where independent agents seldom make the same mistake.",
    trade_off="It cannot weigh open-ended work, and voters on one model share its blind spots.",
    guide=GUIDE,
    agents=[
        Agent(name="Analyst", instructions="Work the answer out step by step, briefly."),
        Agent(name="Sceptic", instructions="Look for the trap in the question, then answer it briefly."),
        Agent(name="Pragmatist", instructions="Take the most direct way to the answer, and check it once."),
    ],
    roles={"authority": None},
    min_agents=2,
)
async def vote(run: Run, options: VoteOptions) -> Outcome:
    """Agents answer alone. The majority, their weights or an authority settles it."""
    method = run.details["method"] = options.method_for(run.team)
    voters = {agent.name: agent for agent in run.agents}
    votes = await poll(run, voters, options, weighted=method == "weighted", quorum=options.quorum)
    if len(votes.replies) < options.quorum:
        message = (
            f"{len(votes.replies)} of {len(run.agents)} agents voted, and the quorum is {options.quorum}"
        )
        return Outcome(run.partial, "no_quorum", Failure(code="no_quorum", message=message))
    if method == "authority":
        advice = [
            part
            for name, reply in votes.replies.items()
            for part in under(f"Advice from {name}:", reply.text)
        ]
        decision = await run.ask(run.cast("authority") or AUTHORITY, run.task, *advice, DECIDE)
        votes.settle_on(decision.text)
        return Outcome(decision.value, "authority")
    if votes.count.tied:
        return Outcome(run.partial, "tie")
    return Outcome(run.partial, "majority" if votes.count.confidence > 0.5 else "plurality")
