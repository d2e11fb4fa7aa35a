"""One turn of an agent that may pass the work to a peer: by a tool, or else by a choice after its turn."""

from dataclasses import dataclass
from typing import Any

from folkmoot.errors import StepError
from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.chat import Chat, Reply
from folkmoot.teamwork.members import stand_in
from folkmoot.teamwork.prompts import roster
from folkmoot.teamwork.run import Run
from folkmoot.teamwork.turns.tool_use import Action

TOOL = "handoff"

_PASSED = "The work has been passed on."
_BY_TOOL = (
    "If you can finish the task, reply with the complete answer. If one of these peers is better placed for "
    "what is left, do your part and call `handoff`:"
)
_BY_CHOICE = "Do your part of the task now. If you can finish it, reply with the complete answer."
_CHOOSE = "Does your reply answer the task? Then it is `finished`. If not, `next` is the peer to go on."


@dataclass(frozen=True)
class Handoff:
    to: str
    note: str = ""


async def take_turn(run: Run, agent: Agent, chat: Chat) -> tuple[Reply, Handoff | None]:
    peers = [peer for peer in run.agents if peer.name != agent.name]
    if run.takes_tools(agent):
        return await _with_tool(run, agent, peers, chat)
    reply = await run.ask(agent, _BY_CHOICE, chat=chat)
    run.partial = reply.value
    # A flag of its own: as one more choice among the peers' names, a small model never takes it.
    schema = schemas.record(finished=schemas.flag(), next=schemas.choice(peer.name for peer in peers))
    prompt = ["The task:", run.task, "Your reply:", reply.text, "Your peers:", roster(peers), _CHOOSE]
    try:
        choice = (await run.ask(stand_in(agent), *prompt, schema=schema)).data
    except StepError as error:
        if error.code != "invalid_output":
            raise
        run.details["fallbacks"] = [agent.name]
        return reply, None
    return reply, None if choice["finished"] else Handoff(choice["next"])


def as_heard(reply: Reply, handoff: Handoff) -> Reply:
    """The turn as the chat keeps it. Its last calls' results are in it, or nobody would ever see them."""
    results = [f"({tool} gave: {result})" for tool, result in reply.last_calls if result != _PASSED]
    said = [reply.text, *results, f"(Over to {handoff.to}.) {handoff.note}".rstrip()]
    return Reply(reply.agent, "\n\n".join(filter(None, said)))


async def _with_tool(run: Run, agent: Agent, peers: list[Agent], chat: Chat) -> tuple[Reply, Handoff | None]:
    made: list[Handoff] = []

    async def hand_off(given: dict[str, Any]) -> str:
        made.append(Handoff(**given))
        return _PASSED

    parameters = schemas.record(
        to=schemas.choice(peer.name for peer in peers),
        note=schemas.text("What you found, and what is left to do. Include what your tools gave."),
    )
    action = Action(TOOL, "Pass the work to a peer. This ends your turn.", parameters, hand_off, True)
    reply = await run.ask(agent, _BY_TOOL, roster(peers), chat=chat, actions=[action])
    # A turn that a hook blocked is written again, and its handoff goes with it.
    return reply, made[-1] if reply.last_calls else None
