"""Has agents answer alone, and keeps the count of their answers in the run's details."""

from collections.abc import Mapping
from dataclasses import dataclass

from folkmoot.errors import StepError
from folkmoot.team import Agent
from folkmoot.teamwork.chat import Reply
from folkmoot.teamwork.choices.answers import ANSWER_FORMAT, answer_in, match_key
from folkmoot.teamwork.choices.stopping import Standing, StoppingOptions
from folkmoot.teamwork.members import ask_all
from folkmoot.teamwork.run import Run
from folkmoot.work.votes import Count


@dataclass(frozen=True)
class Poll:
    run: Run
    replies: dict[str, Reply]  # those that were counted, by voter
    count: Count

    @property
    def leaders(self) -> list[str]:
        """Who gave the winning answer, or one of the tied ones. The first gave `count.answer`."""
        tally = self.count.tally
        return [voter for pile in tally if pile.votes == tally[0].votes for voter in pile.voters]

    def settle_on(self, text: str) -> None:
        """Make a ruling's answer the run's: as a voter spelt it, and with the share of votes that it got."""
        answer, tally = answer_in(text), self.count.tally
        key, total = match_key(answer), sum(pile.votes for pile in tally)
        pile = next((pile for pile in tally if match_key(pile.answer) == key), None)
        self.run.details["answer"] = pile.answer if pile else answer
        self.run.details["confidence"] = pile.votes / total if pile else 0.0


async def poll(
    run: Run, voters: Mapping[str, Agent], rule: StoppingOptions, *, weighted: bool = False, quorum: int = 1
) -> Poll:
    replies = await _ask_until_settled(run, voters, Standing(rule, quorum), weighted)
    # A reply that was cut off has lost its last line, or some of it.
    whole = {name: reply for name, reply in replies.items() if not reply.truncated} or replies
    if abstained := [name for name in replies if name not in whole]:
        run.details["abstained"] = abstained
    answers = run.details["answers"] = {name: answer_in(reply.text) for name, reply in whole.items()}
    count = await run.judge.vote(answers, {name: voters[name].weight for name in whole} if weighted else None)
    run.details |= count.model_dump()
    run.partial = whole[count.tally[0].voters[0]].value
    return Poll(run, whole, count)


async def _ask_until_settled(
    run: Run, voters: Mapping[str, Agent], standing: Standing, weighted: bool
) -> dict[str, Reply]:
    """In waves and in the roster's order, so that who is asked never depends on who answers fastest."""
    left, replies, errors = list(voters), dict[str, Reply](), list[StepError]()
    weights = {name: agent.weight if weighted else 1 for name, agent in voters.items()}
    while wanted := standing.wanted([weights[name] for name in left]):
        wave, left = {name: voters[name] for name in left[:wanted]}, left[wanted:]
        try:
            replies |= await ask_all(run, wave, lambda _: [run.task, ANSWER_FORMAT])
        except StepError as error:
            errors.append(error)
        for name in wave if left else ():
            if name in replies and not replies[name].truncated:
                standing.add(match_key(answer_in(replies[name].text)), weights[name])
    if not replies:
        raise errors[0]
    if left:
        run.details["not_asked"] = left
    return replies
