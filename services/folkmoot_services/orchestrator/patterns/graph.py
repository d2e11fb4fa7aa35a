from functools import partial

from pydantic import Field

from folkmoot import Agent, Guide, InvalidInput, Options, Outcome, Run, Team, pattern
from folkmoot.engine.branches import Promise
from folkmoot.errors import within
from folkmoot.teamwork.graphs.default import write_and_review
from folkmoot.teamwork.graphs.nodes import Nodes
from folkmoot.teamwork.graphs.routing import Routing
from folkmoot.teamwork.graphs.spec import MAX_NODES, Edge, Expression, Node, NodeName, check_parts
from folkmoot.teamwork.lanes import Lanes
from folkmoot.validation import parse

GUIDE = Guide(
    diagram="""
    flowchart LR
      draft --> extract --> check[check, for each claim] --> review --> Output
      review -- "review.score < 7, at most twice" --> draft
    """,
    prompts=["A short paragraph on how vaccines work", "A polite reply that declines a late refund request"],
    references=[
        ("Building effective agents", "https://www.anthropic.com/engineering/building-effective-agents")
    ],
)


class GraphOptions(Options):
    nodes: dict[NodeName, Node] = Field(
        {}, max_length=MAX_NODES, description="Default: the agents in order, with the last as a reviewer."
    )
    edges: list[Edge] = Field([], description="Each has `from` and `to`. Nodes with none into them start.")
    output: Expression | None = Field(None, description="An expression. Default: what the last nodes gave.")

    def tools(self) -> list[str]:
        return [node.tool for node in self.nodes.values() if node.tool]

    def check(self, team: Team) -> None:
        with within("options"):
            if not self.nodes and (self.edges or self.output):
                raise InvalidInput("`edges` and `output` need nodes to refer to", ("nodes",))
            if not self.nodes and len(team.agents) > MAX_NODES:
                raise InvalidInput(f"must be given for more than {MAX_NODES} agents", ("nodes",))
            check_parts(self.nodes, self.edges, self.output, team.agents)
            Routing(self.nodes, self.edges)


@pattern(
    best_for="A known process with branches, loops, tools and sign-offs, which must be followed exactly.",
    trade_off="You draw every path yourself, and the team cannot leave them.",
    guide=GUIDE,
    agents=[
        Agent(name="Writer", instructions="You write clear, correct and complete answers."),
        Agent(
            name="Reviewer",
            instructions="You check an answer against its task. You object to real faults, not to taste.",
        ),
    ],
)
async def graph(run: Run, options: GraphOptions) -> Outcome:
    """Agents, teams, tools and people are nodes. Edges with conditions branch, join and loop."""
    options = options if options.nodes else parse(GraphOptions, write_and_review(run))
    routing = Routing(options.nodes, options.edges)
    nodes = Nodes(run, options.nodes, routing)
    lanes = Lanes(run)
    lanes.open(options.nodes)
    running: list[Promise[None]] = []
    while running := running + [lanes.start(name, partial(nodes.visit, name)) for name in routing.advance()]:
        running.remove(ended := await run.first(running))
        ended.result()
    return nodes.outcome(options.output)
