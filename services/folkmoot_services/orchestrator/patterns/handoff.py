from pydantic import Field

from folkmoot import Agent, Guide, InvalidInput, Options, Outcome, Run, StepError, Team, pattern
from folkmoot.teamwork.choices.handing_off import TOOL, as_heard, take_turn
from folkmoot.validation import unknown

GUIDE = Guide(
    diagram="""
    flowchart LR
      Task --> Generalist -- handoff --> Engineer -- handoff --> Writer --> Output
    """,
    prompts=[
        "I upgraded yesterday, was charged twice, and now cannot log in.",
        "Why is my SQL query slow, and how do I explain that to my manager?",
    ],
    references=[
        ("Building effective agents", "https://www.anthropic.com/engineering/building-effective-agents")
    ],
)


class HandoffOptions(Options):
    start: str | None = Field(None, description="Who has the work first. Default: the first agent.")
    max_handoffs: int = Field(12, gt=0, description="The most handoffs.")
    max_bounces: int = Field(4, gt=1, description="The most handoffs in a row between the same two agents.")

    def check(self, team: Team) -> None:
        names = [agent.name for agent in team.members]
        if self.start not in (None, *names):
            raise InvalidInput(unknown("agent", self.start, names), ("options", "start"))
        for index, agent in enumerate(team.agents):
            if TOOL in agent.tools:
                raise InvalidInput(f"the pattern has a tool {TOOL!r} of its own", ("agents", index, "tools"))


@pattern(
    best_for="Requests whose route shows only on the way, as in support and triage.",
    trade_off="One agent works at a time, and nobody oversees the route.",
    guide=GUIDE,
    agents=[
        Agent(
            name="Generalist", instructions="You answer simple requests, and see who should take the rest."
        ),
        Agent(name="Researcher", instructions="You find and check facts, and say what is uncertain."),
        Agent(name="Engineer", instructions="You solve technical problems: code, systems and calculations."),
        Agent(name="Writer", instructions="You turn findings into clear, finished text."),
    ],
    min_agents=2,
)
async def handoff(run: Run, options: HandoffOptions) -> Outcome:
    """A specialist finishes the work, or passes it to a peer who is better placed."""
    chat = run.chat()
    agent = run.agent(options.start) if options.start else run.agents[0]
    path = run.details["path"] = [agent.name]
    handoffs = run.details["handoffs"] = []
    while True:
        reply, passed = await take_turn(run, agent, chat)
        if passed is None:
            return Outcome(reply.value, "answered")
        run.partial = reply.text or passed.note
        lately = path[-options.max_bounces - 1 :]
        if len(lately) > options.max_bounces and {*lately} == {agent.name, passed.to}:
            problem = f"{agent.name} and {passed.to} keep passing the work to each other"
            raise StepError("ping_pong", problem, exhausted=True)
        if len(handoffs) == options.max_handoffs:
            problem = f"nobody had finished the work after {len(handoffs)} handoffs"
            raise StepError("max_handoffs", problem, exhausted=True)
        chat.add(as_heard(reply, passed))
        handoffs.append({"from": agent.name, "to": passed.to, "note": passed.note})
        path.append(passed.to)
        agent = run.agent(passed.to)
