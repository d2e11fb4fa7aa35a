"""What an agent is shown of its memory: all of a short one, and of a long one what bears on its turn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from folkmoot.models.types import Message
from folkmoot.team import Agent

if TYPE_CHECKING:
    from folkmoot.teamwork.run import Run

SHOWN_CHARS = 8000
MOST_MATCHES = 20
QUERY_CHARS = 500


async def remembered(run: "Run", agent: Agent, messages: Sequence[Message]) -> list[str]:
    """Parts of its briefing."""
    board = run.lasting_board(agent.memory or "")
    notes = [f"{topic}: {note.text}" for topic, note in (await board.read()).items()]
    if sum(map(len, notes)) <= SHOWN_CHARS:
        return ["What you remember from earlier:", *notes] if notes else []
    shown, room = [], SHOWN_CHARS
    # The latest word to it, and what began the conversation.
    occasion = "\n".join(dict.fromkeys(said.text[:QUERY_CHARS] for said in (messages[-1], messages[0])))
    for match in await run.search_board(occasion, board=board, limit=MOST_MATCHES):
        if room > 0:
            shown.append(f"{match.section}: {match.text}")
            room -= len(shown[-1])
    return [f"You have {len(notes)} notes from earlier, which `recall` searches. The closest:", *shown]
