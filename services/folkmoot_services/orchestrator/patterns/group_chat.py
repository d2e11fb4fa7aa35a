import re
from typing import Literal

from pydantic import Field

from folkmoot import Agent, Guide, Options, Outcome, Run, StepError, pattern
from folkmoot.teamwork.chat import Chat

RULES = (
    "This is a discussion among {names}. Speak only as yourself, briefly, and add something new. You may "
    "end with a last line `Intent: question`, `Intent: agree`, or, when the task is fully done and your "
    "turn states the result, `Intent: terminate`."
)
_INTENT = re.compile(r"[\s*_`\[(]*intent[*_ ]*:[\s*_`]*(suggest|question|agree|terminate)[\s*_`.\])]*", re.I)

GUIDE = Guide(
    diagram="""
    flowchart LR
      P[Product manager] --> D[Designer] --> E[Engineer] --> P
      E -. terminate, stall or max_turns .-> Output
    """,
    prompts=[
        "Should we hold the spring meetup indoors or in the park?",
        "How should a notes app deal with edits made offline?",
    ],
    references=[
        (
            "AutoGen: Enabling Next-Gen LLM Applications via Multi-Agent Conversation",
            "https://arxiv.org/abs/2308.08155",
        )
    ],
)


class ChatOptions(Options):
    speaker: Literal["round_robin", "auto"] = Field("round_robin", description="`auto`: a moderator picks.")
    max_turns: int = Field(10, gt=0, description="The most turns, of all agents together.")
    stop_on_stall: bool = Field(True, description="Stop when a whole round only repeats earlier turns.")
    summarize: bool = Field(False, description="The moderator writes the output, in one more call.")


@pattern(
    best_for="Open questions where different interests have to meet, such as shaping a feature.",
    trade_off="Talk can drift or echo, and every turn sends the whole history again.",
    guide=GUIDE,
    agents=[
        Agent(name="Product manager", instructions="You own the requirements: what users need, and why."),
        Agent(name="Designer", instructions="You own the experience: make it simple to use."),
        Agent(name="Engineer", instructions="You own feasibility: question cost and risk, and offer a way."),
    ],
    roles={"moderator": Agent(name="Moderator", instructions="You moderate a discussion, and take no side.")},
)
async def group_chat(run: Run, options: ChatOptions) -> Outcome:
    """Equals talk in turn, until one ends it, talk only repeats, or the turns are used up."""
    chat = run.chat(run.task, RULES.format(names=", ".join(agent.name for agent in run.agents)))
    turns = run.details["turns"] = []
    heard: set[str] = set()
    speaker, repeats, stop_reason = None, 0, "max_turns"
    for _ in range(options.max_turns):
        speaker = await _next_speaker(run, chat, speaker, options.speaker)
        reply = await run.ask(speaker, chat=chat)
        text, intent = _split_intent(reply.text)
        intent = reply.record["intent"] if reply.record else intent
        chat.add(reply)
        turns.append({"agent": speaker.name, "intent": intent})
        run.partial = text or run.partial
        words = " ".join(text.casefold().split()).rstrip(".!") if options.stop_on_stall else ""
        repeats = repeats + 1 if options.stop_on_stall and words in heard else 0
        heard.add(words)
        if intent == "terminate" or repeats >= max(len(run.agents), 2):
            stop_reason = "terminated" if intent == "terminate" else "stalled"
            break
    if options.summarize:
        ask = "The discussion is over. Answer the task from it: what was decided, and what is still open."
        return Outcome((await run.ask(run.role("moderator"), ask, chat=chat)).text, stop_reason)
    return Outcome(run.partial or reply.text, stop_reason)


async def _next_speaker(run: Run, chat: Chat, last: Agent | None, how: str) -> Agent:
    in_turn = run.agents[(run.agents.index(last) + 1) % len(run.agents)] if last else run.agents[0]
    others = [agent for agent in run.agents if agent is not last]
    if how == "round_robin" or len(others) < 2:
        return in_turn
    try:
        return await run.choose(run.role("moderator"), others, "Who should speak next?", chat=chat)
    except StepError as error:
        if error.code != "invalid_output":
            raise
        run.details.setdefault("fallbacks", []).append({"turn": len(chat.turns), "speaker": in_turn.name})
        return in_turn


def _split_intent(text: str) -> tuple[str, str]:
    """Only a turn's own last line counts, so a stop word that it quotes ends nothing."""
    before, _, last = text.rstrip().rpartition("\n")
    found = _INTENT.fullmatch(last)
    return (before.rstrip(), found[1].lower()) if found else (text, "suggest")
