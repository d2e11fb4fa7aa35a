from functools import partial

from pydantic import Field

from folkmoot import Agent, Guide, Options, Outcome, Run, Team, pattern
from folkmoot.teamwork.members import ask_all, check_seats, seats

SECTION = "scratchpad"
HEADING = "The scratchpad so far:"
ADD = (
    "You are {name}, one of {size} who share this scratchpad. In a sentence or two, add something that is "
    "not there yet: your own idea for the task, a step further on another's, or a correction."
)
WRITE_UP = "Leave out what is repeated, stray or corrected. From the best of the rest, do this task:"

GUIDE = Guide(
    diagram="""
    flowchart TD
      A[Member 1] & B[Member 2] & C[Member 3] & D[Member 4] <--> Pad[(Scratchpad)]
      Pad --> Output
    """,
    prompts=[
        "How could a small library get more teenagers through its door?",
        "Find a name for a repair cafe in a harbour town.",
    ],
    references=[
        ("Mixture-of-Agents Enhances Large Language Model Capabilities", "https://arxiv.org/abs/2406.04692")
    ],
)


class SwarmOptions(Options):
    size: int | None = Field(
        None, gt=1, le=1000, description="Default: 4 of a single agent, or one each of several."
    )
    rounds: int = Field(3, gt=0, description="How often each adds a note.")
    summarize: bool = Field(True, description="One more call writes the output. Otherwise it is the notes.")

    def check(self, team: Team) -> None:
        check_seats(team, "size", self.size)


@pattern(
    best_for="Gathering ideas, where many cheap passes that build on each other find more than one long one.",
    trade_off="Nobody steers, so notes repeat and drift.",
    guide=GUIDE,
    agents=[Agent(name="Member", instructions="You work on a task with others, through short notes.")],
)
async def swarm(run: Run, options: SwarmOptions) -> Outcome:
    """Identical agents add to a shared scratchpad, round after round, with nobody in charge."""
    swarm = seats(run.agents, options.size)
    notes = await _read(run)
    for round in range(1, options.rounds + 1):
        replies = await ask_all(run, swarm, partial(_prompt, run.task, notes, len(swarm)))
        for name, reply in replies.items():
            await run.board.write(SECTION, reply.text, by=Agent.model_construct(name=name))
        notes = await _read(run)
        run.partial = "\n\n".join(notes)
        run.details |= {"rounds": round, "notes": [{"agent": by, "text": text} for text, by in notes.items()]}
    if not options.summarize:
        return Outcome(run.partial, "last_round")
    writer = swarm[next(iter(replies))]
    return Outcome((await run.ask(writer, HEADING, *notes, WRITE_UP, run.task)).value, "last_round")


async def _read(run: Run) -> dict[str, str]:
    """Each note once, with who wrote it first."""
    notes: dict[str, str] = {}
    for post in await run.board.history():
        if post.section == SECTION:
            notes.setdefault(post.text, post.author)
    return notes


def _prompt(task: str, notes: dict[str, str], size: int, name: str) -> list[str]:
    heading = HEADING if notes else "The scratchpad is still empty."
    # The task comes last, or a small model follows the notes away from it.
    return [heading, *notes, ADD.format(name=name, size=size), "The task:", task]
