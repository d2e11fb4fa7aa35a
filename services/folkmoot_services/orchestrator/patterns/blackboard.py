from typing import Literal

from pydantic import Field

from folkmoot import Agent, Guide, InvalidInput, Options, Outcome, Run, StepError, Team, pattern
from folkmoot.teamwork.boards.controller import pick
from folkmoot.teamwork.boards.sections import SOLUTION, TASK, check_sections, contribute, sections_of, woken
from folkmoot.validation import unknown
from folkmoot.work.changes import Post

START = [(TASK, "")]
ANALYST = "Set out briefly what the task needs: facts, constraints, unknowns."
PLANNER = "Write the complete solution to the task, and mend what the critique finds."
CRITIC = "Name the real faults of the solution, most serious first."

GUIDE = Guide(
    diagram="""
    flowchart TD
      Controller -- picks --> Analyst & Planner & Critic
      Analyst & Planner & Critic <--> Board[(Board)]
      Board --> Controller
      Board -- solution --> Output
    """,
    prompts=[
        "Checkout times out every day at 02:00, when the backup runs. What should we do?",
        "Half of our trial users never open the app again. Find out why, and make a plan.",
    ],
    references=[
        (
            "Exploring Advanced LLM Multi-Agent Systems Based on Blackboard Architecture",
            "https://arxiv.org/abs/2507.01701",
        )
    ],
)


class BoardOptions(Options):
    mode: Literal["controller", "reactive"] = Field(
        "controller", description="`reactive`: agents wake when a section that they watch changes."
    )
    max_rounds: int = Field(8, gt=0, description="The most rounds.")
    output: str | None = Field(
        None, description="The section to give. Default: `solution`, or the last written."
    )

    def check(self, team: Team) -> None:
        check_sections(team)
        if self.output not in (None, *(sections := sections_of(*team.members))):
            raise InvalidInput(unknown("section", self.output, sections), ("options", "output"))
        if self.mode == "reactive" and not woken(team.members, START):
            raise InvalidInput(f"nobody would start: have an agent watch `{TASK}`", ("agents",))


@pattern(
    best_for="Answers that grow from many partial contributions, in an order that nobody knows ahead.",
    trade_off="The controller costs a call a round, and may keep the work going longer than it needs.",
    guide=GUIDE,
    agents=[
        Agent(name="Analyst", instructions=ANALYST, writes=["analysis"], watches=[TASK]),
        Agent(name="Planner", instructions=PLANNER, writes=[SOLUTION], watches=["analysis", "critique"]),
        Agent(name="Critic", instructions=CRITIC, writes=["critique"], watches=[SOLUTION]),
    ],
    roles={"controller": Agent(name="Controller", instructions="You decide who works on a board next.")},
)
async def blackboard(run: Run, options: BoardOptions) -> Outcome:
    """Agents build the answer in named sections of a shared board, until it settles."""
    wanted = options.output or (SOLUTION if SOLUTION in sections_of(*run.agents) else None)
    board: dict[str, Post] = {}
    changes, idle, stop_reason = START, set[str](), "max_rounds"
    for round in range(1, options.max_rounds + 1):
        if options.mode == "reactive":
            acting = woken(run.agents, changes)
        elif not (acting := await pick(run, board, idle, solved=run.partial is not None)):
            stop_reason = "settled"
            break
        written = await run.gather(contribute(run, agent) for agent in acting)
        changes = [(section, agent.name) for agent, section in zip(acting, written, strict=True) if section]
        idle = {agent.name for agent in acting} | (set() if changes else idle)
        board = await run.board.read()
        if latest := board.get(wanted or (changes[-1][0] if changes else "")):
            run.partial = latest.text
        sections = {
            name: post.model_dump(include={"version", "author", "text"}) for name, post in board.items()
        }
        run.details |= {"rounds": round, "board": sections}
        if options.mode == "reactive" and not woken(run.agents, changes):
            stop_reason = "settled"
            break
    if not board:
        raise StepError("empty_board", "no agent wrote anything on the board")
    return Outcome(run.partial or "\n\n".join(post.text for post in board.values()), stop_reason)
