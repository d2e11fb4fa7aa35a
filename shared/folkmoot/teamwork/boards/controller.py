"""Has a controller say who works on a board next, within rules that keep it from spinning."""

from collections.abc import Collection, Mapping

from folkmoot.errors import StepError
from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.prompts import roster
from folkmoot.teamwork.run import Run
from folkmoot.work.changes import Post

SETTLED = "(settled)"


async def pick(run: Run, board: Mapping[str, Post], idle: Collection[str], *, solved: bool) -> list[Agent]:
    """One agent, or none if the board has settled.

    Nobody is picked who is `idle`, having acted on the board as it stands. Until there is a solution the
    board cannot be called settled, and those who have not been heard go first.
    """
    able = [agent for agent in run.agents if agent.name not in idle]
    if not solved:
        heard = {post.author for post in board.values()}
        able = [agent for agent in able if agent.name not in heard] or able
    choices = [agent.name for agent in able] + ([SETTLED] if solved else [])
    if len(choices) < 2:
        return able
    ask = "Who should work on the board next?" + (
        f" Choose {SETTLED} if the task is solved." if solved else ""
    )
    schema = schemas.record(next=schemas.choice(choices))
    shown = run.board_view(controller := run.role("controller")).of(board)
    try:
        reply = await run.ask(controller, run.task, *shown, ask, roster(able), schema=schema)
    except StepError as error:
        if error.code != "invalid_output":
            raise
        run.details.setdefault("fallbacks", []).append(able[0].name)
        return able[:1]
    return [agent for agent in able if agent.name == reply.data["next"]]
