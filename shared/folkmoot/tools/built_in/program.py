"""`program`: a move in the sandbox of a `recursive` lead."""

from folkmoot.errors import FolkmootError
from folkmoot.programs.moves import Code, Moves
from folkmoot.tools.declaring import CallContext, Tool
from folkmoot.work.done import Done


def program(context: CallContext, code: str = "") -> Done:
    """Run the programs of a lead in the pattern `recursive`. No agent can call it."""
    from folkmoot.programs.sandbox import make_move

    if context.attached is None:
        raise FolkmootError("tool_error", "only the pattern `recursive` can use this tool; use `python`")
    given = Moves.model_validate(context.attached)
    if isinstance(given.moves[-1], Code):
        given.moves[-1].code = code
    progress = make_move(given)
    progress.code = code
    waits = f"(waits for calls: {len(progress.calls)})" if progress.calls else f"({progress.state})"
    said = progress.printed + progress.error or waits
    return Done({"text": said, "data": progress.model_dump(exclude_defaults=True)})


TOOLS = [Tool(program, "tool", read_only=True, concurrency=4)]
