from typing import Any

from pydantic import Field

from folkmoot import Agent, Guide, Options, Outcome, Run, StepError, pattern, roster, schemas
from folkmoot.teamwork.plans.planning import make_plan
from folkmoot.teamwork.plans.reports import give_up, naming_gaps
from folkmoot.teamwork.plans.shared_list import ANYONE, SharedList

PLAN = (
    f"Write the team's task list. Set `agent` to {ANYONE} unless a task needs one teammate. Your teammates:"
)
FOLLOW_UP = "List no tasks if the goal is met. Otherwise list only what is still missing. Your teammates:"
CONCLUDE = "Write the final answer to the goal from these results. Say so where something is missing."

GUIDE = Guide(
    diagram="""
    flowchart LR
      Lead -- adds --> List[(Task list)]
      List <-- claims, completes --> Analyst & Builder & Checker
      Analyst -. mail .-> Builder
      List --> Join[Lead] --> Output
    """,
    prompts=[
        "Prepare the launch of a bakery's online shop",
        "Get a small open-source library ready for its first release",
    ],
    references=[
        (
            "How we built our multi-agent research system",
            "https://www.anthropic.com/engineering/multi-agent-research-system",
        )
    ],
)


class TaskListOptions(Options):
    max_tasks: int = Field(6, gt=0, le=100, description="That the lead adds in one round.")
    max_rounds: int = Field(2, gt=0, description="How often the lead may add tasks.")
    retries: int = Field(1, ge=0, description="How often a failed task goes back on the list.")


@pattern(
    best_for="Many tasks of uneven size, for teammates who can mostly stand in for each other.",
    trade_off="Whoever is free takes the next task, not whoever is best at it.",
    guide=GUIDE,
    agents=[
        Agent(name="Analyst", instructions="You work out facts and options, and say what is uncertain."),
        Agent(name="Builder", instructions="You produce what is asked for, complete and ready to use."),
        Agent(name="Checker", instructions="You work with care, and correct any mistake that you find."),
    ],
    roles={
        "lead": Agent(
            name="Lead", instructions="You keep the team's task list, and join its results into one answer."
        )
    },
)
async def task_list(run: Run, options: TaskListOptions) -> Outcome:
    """A lead fills a shared list. Teammates claim its tasks as they come free, and write to each other."""
    lead = run.role("lead")
    tasks = SharedList(run, lead, options.retries)
    await tasks.open()
    goal: list[Any] = ["The team's goal:", run.task]
    mail: list[str] = []
    for round in range(1, options.max_rounds + 1):
        plan = await make_plan(
            run,
            lead,
            *goal,
            *([PLAN] if round == 1 else [*tasks.shown(), *mail, FOLLOW_UP]),
            roster(run.agents),
            least=int(round == 1),
            most=options.max_tasks,
            usable=[id for id, todo in tasks.todos.items() if todo.status == "completed"],
            agent=schemas.choice([ANYONE, *(agent.name for agent in run.agents)]),
        )
        if not plan:
            break
        run.details["rounds"] = round
        await tasks.add(plan)
        await tasks.work_off()
        # What a teammate had no later task to read goes to the lead too.
        for unread in await run.gather(map(tasks.mail_for, [lead, *run.agents])):
            mail += unread
    await tasks.close()
    if not any(todo.status == "completed" for todo in tasks.todos.values()):
        raise (
            give_up(tasks.failures) if tasks.failures else StepError("tasks_failed", "no task was completed")
        )
    answer = await run.ask(lead, *goal, *tasks.shown(), *mail, CONCLUDE)
    return naming_gaps(answer.text, tasks.gaps, "all_completed")
