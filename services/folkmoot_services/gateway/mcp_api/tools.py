"""Teams as MCP tools: their names, arguments and results."""

import hashlib
from typing import Any

from mcp import types
from pydantic import Field

from folkmoot.task import as_text
from folkmoot.tools.choosing import provider_name
from folkmoot.validation import Form
from folkmoot_services.gateway.caller import Body, Caller
from folkmoot_services.gateway.turns.menu import Choice, menu_of
from folkmoot_services.gateway.turns.wording import why_unfinished


class Arguments(Form):
    input: Any
    documents: dict[str, str] = Field({})
    answering: str | None = Field(None, pattern=r"^[^/]+/[\d.]+$")


_SCHEMA = {
    "type": "object",
    "properties": {
        "input": {"type": "string", "description": "The task, with all that the team needs to know."},
        "documents": {
            "type": "object",
            "additionalProperties": {"type": "string"},
            "description": "Texts for the team to read or search, by name.",
        },
        "answering": {"type": "string", "description": "Only to answer a question that this tool has asked."},
    },
    "required": ["input"],
    "additionalProperties": False,
}


async def teams_of(caller: Caller) -> dict[str, Choice]:
    """By the name of their tool. A stack that has no named teams offers its patterns."""
    menu = (await menu_of(caller)).values()
    return {_tool_name(one.name): one for one in [one for one in menu if one.named] or menu}


def _tool_name(team: str) -> str:
    plain = provider_name(team)
    return team if plain == team else f"{plain[:56]}-{hashlib.sha256(team.encode()).hexdigest()[:6]}"


def as_tool(name: str, team: Choice) -> types.Tool:
    return types.Tool(name=name, title=team.name, description=team.description, input_schema=_SCHEMA)


def saying(*texts: str, is_error: bool, about: Body | None = None) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=text) for text in texts]
    return types.CallToolResult(content=content, is_error=is_error, structured_content=about)


def result_of(result: Body) -> types.CallToolResult:
    # Without `details`: some hosts give a model the structured result in place of the text.
    about = {
        name: result[name] for name in ("output", "id", "status", "stop_reason", "error", "usage", "trace_id")
    }
    output = "" if result["output"] is None else as_text(result["output"])
    if result["status"] == "completed":
        return saying(output, is_error=False, about=about)
    partial = [f"Its work so far:\n{output}"] if output else []
    return saying(why_unfinished(result), *partial, is_error=True, about=about)
