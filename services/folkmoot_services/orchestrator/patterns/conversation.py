from pydantic import Field

from folkmoot import Agent, Guide, Options, Outcome, Run, Team, pattern
from folkmoot.errors import within
from folkmoot.task import as_text
from folkmoot.teamwork.agendas.agenda import SIGNALS, Agenda, TaskSpec, check_tasks
from folkmoot.teamwork.agendas.allocation import Allocator
from folkmoot.teamwork.agendas.chair import Chair
from folkmoot.teamwork.agendas.goals import goal_and_tasks, plan_tasks

SUMMARISE = "Write the final answer to the goal from these results."

GUIDE = Guide(
    diagram="""
    flowchart LR
      Goal --> Design --> Audit --> Code --> Test --> Output
      Audit -. feedback .-> Design
      Test -. feedback .-> Code
      Person -. feedback, tasks .-> Code
    """,
    prompts=[
        "A refund policy for a small bicycle shop",
        "Sign-in for a web shop that is both safe and quick",
    ],
    references=[
        ("ChatDev: Communicative Agents for Software Development", "https://arxiv.org/abs/2307.07924")
    ],
)


class ConversationOptions(Options):
    tasks: list[TaskSpec] = Field([], description="Default: those of the input, or else the planner's.")
    max_tasks: int = Field(5, gt=0, le=100, description="The most that the planner may make.")
    max_iterations: int = Field(3, gt=0, description="Versions of a task that feedback may ask for.")
    max_load: int = Field(5, gt=0, description="Tasks that one agent has at once.")
    retries: int = Field(1, ge=0, description="Further tries at a failed task, by another agent if any can.")
    hold_open: bool = Field(False, description="When all is done, wait until a person closes it.")
    hold_open_s: float | None = Field(
        None, gt=0, description="The same, but close by itself after this long."
    )
    summarize: bool = Field(False, description="The planner writes one answer from the results.")

    def check(self, team: Team) -> None:
        with within("options", "tasks"):
            check_tasks(self.tasks, Allocator(team.members, {}))


@pattern(
    best_for="Projects where later work finds faults in earlier work, and people steer as it goes.",
    trade_off="Each piece of feedback reruns a task and all that rests on it.",
    guide=GUIDE,
    agents=[
        Agent(
            name="Architect",
            instructions="You work out what is needed and design it. You state your decisions plainly.",
            specialities={"design": 0.9, "research": 0.7},
        ),
        Agent(
            name="Builder",
            instructions="You produce what is asked for, complete and ready to use.",
            specialities={"building": 0.9, "writing": 0.8},
        ),
        Agent(
            name="Reviewer",
            instructions="You check work against the goal. You object to real faults, not to taste.",
            specialities={"review": 0.9, "testing": 0.8},
        ),
    ],
    roles={
        "planner": Agent(name="Planner", instructions="You turn a goal into a few clear tasks for a team.")
    },
    signals=SIGNALS,
)
async def conversation(run: Run, options: ConversationOptions) -> Outcome:
    """Each task of a goal goes to the best agent. Feedback reopens a task and all that rests on it."""
    goal, given = goal_and_tasks(run.input)
    allocator = Allocator(run.agents, await run.board.records(run.agents), options.max_load)
    agenda = Agenda(allocator, options.max_iterations, run.details)
    with within("tasks"):
        agenda.add([*options.tasks, *given] or await plan_tasks(run, goal, allocator, options.max_tasks))
    chair = Chair(run, goal, agenda, allocator, options.retries)
    await chair.work_through(options.hold_open or bool(options.hold_open_s), options.hold_open_s)
    items = chair.done_items()
    parts = [part for item in items for part in (f"## {item.id}: {item.description}", as_text(item.result))]
    output = "\n\n".join(parts) if len(items) > 1 else items[0].result
    if options.summarize:
        output = (await run.ask(run.role("planner"), "The goal:", goal, *parts, SUMMARISE)).text
    ending = "partial" if any(item.partial for item in items) else "all_completed"
    return Outcome(output, "max_iterations" if agenda.unresolved else ending)
