from pydantic import Field

from folkmoot import Agent, Guide, Options, Outcome, Run, pattern
from folkmoot.teamwork.boards.peers import Peer

GUIDE = Guide(
    diagram="""
    flowchart LR
      Backend <-- mail --> Frontend <-- mail --> Design <-- mail --> Backend
    """,
    prompts=[
        "Let users reset a forgotten password by email.",
        "Add comments with mentions to a photo album app.",
    ],
    references=[
        ("ChatDev: Communicative Agents for Software Development", "https://arxiv.org/abs/2307.07924")
    ],
)


class PeerOptions(Options):
    max_rounds: int = Field(10, gt=0, description="The most rounds.")


@pattern(
    best_for="Work whose parts have different owners, who must agree where the parts meet.",
    trade_off="Nobody sees the whole, and peers may negotiate until the rounds run out.",
    guide=GUIDE,
    agents=[
        Agent(name="Backend", instructions="You own the data and the API: endpoints, fields and errors."),
        Agent(name="Frontend", instructions="You own the client: its components, state and API calls."),
        Agent(name="Design", instructions="You own what users see: the flow, the layout and the wording."),
    ],
    min_agents=2,
)
async def choreographed(run: Run, options: PeerOptions) -> Outcome:
    """Peers each do their own part, and message each other until all say that they are done."""
    peers = {agent.name: Peer(run, agent) for agent in run.agents}
    run.details |= {"parts": {}, "done": [], "messages": []}
    stop_reason = "max_rounds"
    for round in range(1, options.max_rounds + 1):
        run.details["rounds"], moved = round, False
        for name, peer in peers.items():
            await peer.fetch_mail()
            if peer.unread or not peer.done:
                moved |= await peer.act()
                run.details["parts"][name] = peer.work
                run.details["done"] = [name for name, peer in peers.items() if peer.done]
                run.partial = "\n\n".join(f"## {by}\n\n{work}" for by, work in run.details["parts"].items())
        if (all_done := all(peer.done for peer in peers.values())) or not moved:
            stop_reason = "all_done" if all_done else "stalled"
            break
    await run.gather(peer.fetch_mail() for peer in peers.values())
    run.details["unread"] = {name: peer.unread for name, peer in peers.items() if peer.unread}
    return Outcome(run.partial, stop_reason)
