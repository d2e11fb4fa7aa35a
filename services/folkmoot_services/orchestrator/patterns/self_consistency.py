from pydantic import Field

from folkmoot import Agent, Guide, InvalidInput, Outcome, Run, StepError, Team, pattern
from folkmoot.teamwork.choices.answers import answer_in, match_key
from folkmoot.teamwork.choices.polls import poll
from folkmoot.teamwork.choices.stopping import StoppingOptions
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.members import check_seats, seats

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> A[Sample 1] & B[Sample 2] & C[Sample 3] & D[Sample 4] --> Count{Count} --> Judge --> Output
    """,
    prompts=[
        "A train leaves at 09:50 and takes 135 minutes. When does it arrive? Use HH:MM.",
        "In how many ways can five people sit around a round table?",
    ],
    references=[
        (
            "Self-Consistency Improves Chain of Thought Reasoning in Language Models",
            "https://arxiv.org/abs/2203.11171",
        )
    ],
)


class SamplingOptions(StoppingOptions):
    samples: int | None = Field(
        None, gt=1, le=1000, description="Default: 4 of a single agent, or one from each of several."
    )
    overrule: bool = Field(False, description="The judge may choose an answer that lost the count.")

    def check(self, team: Team) -> None:
        check_seats(team, "samples", self.samples)
        if self.overrule and self.stop_early != "never":
            raise InvalidInput("a judge that may overrule needs every sample", ("options", "stop_early"))


@pattern(
    best_for="Reasoning where one attempt may slip, and agreement between attempts is a sign of truth.",
    trade_off="Four times the tokens, and no help against a mistake that the model makes every time.",
    guide=GUIDE,
    agents=[Agent(name="Sampler", instructions="Work the task out step by step, briefly.")],
)
async def self_consistency(run: Run, options: SamplingOptions) -> Outcome:
    """Several independent attempts are counted, and the judge selects or merges the leading ones."""
    votes = await poll(run, seats(run.agents, options.samples), options)
    finalists = list(votes.replies) if options.overrule else votes.leaders
    if len(finalists) == 1:
        return Outcome(run.partial, "counted")
    try:
        ruling = await run.judge.select({name: votes.replies[name].text for name in finalists})
    except StepError as error:
        if votes.count.tied:
            raise
        note_failure(run, error, agent="Judge")
        return Outcome(run.partial, "counted")
    run.details["verdict"] = {"winner": ruling.winner, "reason": ruling.reason}
    is_free = options.overrule or votes.count.tied
    if not is_free and match_key(answer_in(ruling.answer)) != match_key(votes.count.answer):
        return Outcome(run.partial, "counted")  # the merge lost the answer that its parts agree on
    votes.settle_on(ruling.answer)
    if ruling.winner is None:
        return Outcome(ruling.answer, "merged")
    return Outcome(votes.replies[ruling.winner].value, "selected")
