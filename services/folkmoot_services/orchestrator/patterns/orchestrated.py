from typing import Literal

from pydantic import Field

from folkmoot import Agent, Guide, InvalidInput, Options, Outcome, Run, Team, pattern
from folkmoot.errors import within
from folkmoot.teamwork.dependencies import check_dependencies
from folkmoot.teamwork.plans.coordinator import Coordinator
from folkmoot.teamwork.plans.reports import give_up, naming_gaps
from folkmoot.teamwork.plans.schedule import Schedule, Subtask
from folkmoot.validation import unknown

PLAN = "Split the task into parts that do not overlap and together cover it. Give each to a specialist:"
REPLAN = "Plan only what is still missing; this replaces all that was not done. Your specialists:"
REVIEW = "Choose `finish` if these results answer the task, or `replan` if more subtasks would mend a gap."
SYNTHESISE = "Write the final answer to the task from these results. Say so where something is missing."

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Coordinator --> T1[T1: Researcher] & T2[T2: Researcher]
      T1 & T2 --> T3[T3: Writer] --> T4[T4: Editor] --> Join[Coordinator] --> Output
      T4 -. replan .-> Coordinator
    """,
    prompts=[
        "A one-page guide to keeping bees on a city roof",
        "A briefing on heat pumps for the owner of an old house",
    ],
    references=[
        ("Building effective agents", "https://www.anthropic.com/engineering/building-effective-agents"),
        (
            "Magentic-One: A Generalist Multi-Agent System for Solving Complex Tasks",
            "https://arxiv.org/abs/2411.04468",
        ),
    ],
)


class OrchestratedOptions(Options):
    subtasks: list[Subtask] = Field([], max_length=500, description="A first plan, not the coordinator's.")
    min_subtasks: int = Field(3, gt=0, description="In the coordinator's first plan.")
    max_subtasks: int = Field(7, gt=0, le=100, description="In any plan of the coordinator's.")
    retries: int = Field(2, ge=0, description="Further tries at a subtask that fails.")
    max_attempts: int = Field(15, gt=0, description="At all subtasks together.")
    min_confidence: float = Field(0, ge=0, le=1, description="A result below this counts as failed.")
    replan: Literal["on_failure", "always", "never"] = Field(
        "on_failure", description="When the coordinator may add to the plan."
    )
    ask_user: bool = Field(False, description="The coordinator may put questions to the user.")

    def check(self, team: Team) -> None:
        if len(self.subtasks) > self.max_attempts:
            raise InvalidInput(f"is too low for {len(self.subtasks)} subtasks", ("options", "max_attempts"))
        names = [agent.name for agent in team.members]
        with within("options", "subtasks"):
            check_dependencies(self.subtasks)
            for index, subtask in enumerate(self.subtasks):
                if subtask.agent not in names:
                    raise InvalidInput(unknown("agent", subtask.agent, names), (index, "agent"))


@pattern(
    best_for="Work that splits into parts for different specialists, some of which need others' results.",
    trade_off="All rests on the coordinator's plan, and specialists see only what the plan passes them.",
    guide=GUIDE,
    agents=[
        Agent(name="Researcher", instructions="You find the facts, and say which are uncertain."),
        Agent(name="Writer", instructions="You turn notes into clear, complete text. You invent no facts."),
        Agent(name="Editor", instructions="You correct and tighten a text, and give it back whole."),
    ],
    roles={
        "coordinator": Agent(
            name="Coordinator",
            instructions="You lead specialists. You plan their work and join their results into one answer.",
        )
    },
)
async def orchestrated(run: Run, options: OrchestratedOptions) -> Outcome:
    """A coordinator plans subtasks for specialists. Each starts as soon as its inputs are ready."""
    schedule = Schedule(
        run, attempts=options.max_attempts, retries=options.retries, min_confidence=options.min_confidence
    )
    coordinator = Coordinator(run, schedule, options.max_subtasks, options.ask_user)
    brief = coordinator.brief
    if options.ask_user and not options.subtasks:
        await coordinator.goes_on("Choose `plan` if the task is clear enough to start on.", moves=["plan"])
    first = options.subtasks or await coordinator.plan(PLAN, least=options.min_subtasks)
    await schedule.carry_out(first, *brief)
    run.details["replans"] = 0
    while (
        schedule.attempts_left
        and (options.replan == "always" or (options.replan == "on_failure" and schedule.undone))
        and await coordinator.goes_on(*schedule.shown(), REVIEW, moves=["finish", "replan"])
    ):
        run.details["replans"] += 1
        await schedule.carry_out(await coordinator.plan(*schedule.shown(), REPLAN, least=1), *brief)
    if not schedule.results:
        raise give_up(schedule.failures)
    answer = await run.ask(coordinator.agent, *brief, *schedule.shown(), SYNTHESISE)
    return naming_gaps(answer.text, schedule.gaps, "synthesised")
