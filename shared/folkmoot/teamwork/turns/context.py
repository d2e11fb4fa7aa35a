"""What a team's `context` policy adds to a turn: a summary before it, or a record in place of its text."""

from typing import TYPE_CHECKING

from folkmoot.models.types import Message
from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.chat import Chat, Reply
from folkmoot.teamwork.turns.turn import Turn

if TYPE_CHECKING:
    from folkmoot.teamwork.run import Run

RECORD = schemas.record(
    text=schemas.text(),
    points=schemas.many(schemas.bounded(schemas.text(), 100), 1, 4),
    intent=schemas.choice(["suggest", "question", "agree", "terminate"]),
)
# Not in the schema's descriptions: a small model copies those into its reply.
_AS_RECORD = (
    "Write your whole turn in `text`. The others see only `points`, so repeat there all that they need, "
    "a dozen words each, with every name and figure."
)


def writing_records(agent: Agent) -> Agent:
    return agent.model_copy(update={"instructions": f"{agent.instructions}\n\n{_AS_RECORD}".strip()})


def with_record(reply: Reply) -> Reply:
    if not reply.data:
        return reply
    record = dict(reply.data)
    return Reply(reply.agent, record.pop("text"), record=record)


async def keep_short(run: "Run", chat: Chat) -> None:
    """Agents who speak side by side wait for the same summary."""

    async def summarise(messages: list[Message], upto: int) -> None:
        scribe = Agent(name="Summariser", model=run.team.judge.quick_model or run.team.model)
        chat.summarise((await Turn(run, scribe, guarded=False).take([], messages)).text, upto)

    if (not chat.summarising or chat.summarising.done) and (due := chat.due_for_summary()):
        chat.summarising = run.spawn(summarise(*due))
    if chat.summarising:
        await chat.summarising
