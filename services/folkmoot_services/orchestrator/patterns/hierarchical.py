from pydantic import Field

from folkmoot import Agent, Guide, Options, Outcome, Run, pattern
from folkmoot.teamwork.plans.reports import give_up, naming_gaps
from folkmoot.teamwork.plans.tree import Tree, to_roll_up

GUIDE = Guide(
    diagram="""
    flowchart TD
      Lead --> A[Logistics 1] & B[Finance 2]
      A --> A1[Movers 1.1] & A2[IT 1.2]
    """,
    prompts=[
        "Plan the move of a 20-person office to another city",
        "Design a weekend course that teaches adults to program",
    ],
    references=[
        (
            "How we built our multi-agent research system",
            "https://www.anthropic.com/engineering/multi-agent-research-system",
        )
    ],
)


class HierarchicalOptions(Options):
    max_depth: int = Field(2, gt=0, le=8, description="Levels of sub-agents below the lead.")
    max_width: int = Field(4, gt=0, le=100, description="Sub-agents that one agent may create.")
    max_nodes: int = Field(15, gt=1, le=1000, description="Agents in the whole tree, with the lead.")


@pattern(
    best_for="Open-ended work whose parts, and the experts for them, are not known beforehand.",
    trade_off="The tree's shape and cost vary from run to run, and each level loses some detail.",
    guide=GUIDE,
    agents=[Agent(name="Lead", instructions="You divide work among experts and join what they bring back.")],
    roles={"worker": None},
    max_agents=1,
)
async def hierarchical(run: Run, options: HierarchicalOptions) -> Outcome:
    """A lead creates sub-agents, which may create their own. They work side by side, and results roll up."""
    lead, brief = run.agents[0], ["Your task:", run.task]
    tree = Tree(run, lead, options.max_depth, options.max_width)
    reports = await tree.delegate(lead, brief, tree.root, (), options.max_nodes - 1)
    if not any(done.usable for done in reports.values()):
        raise give_up(reports, "gave_up")
    answer = await run.ask(lead, *brief, *to_roll_up(reports))
    return naming_gaps(answer.text, tree.gaps, "rolled_up")
