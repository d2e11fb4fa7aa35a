"""A run's question as an MCP elicitation, which the host shows to its user and not to its model."""

from typing import Any

from mcp import types

from folkmoot.client.answers import Question, is_approval
from folkmoot_services.gateway.turns.wording import put


def form_for(question: Question) -> types.ElicitRequestFormParams:
    fields: dict[str, Any]
    if is_approval(question):
        fields = {
            "approve": {"type": "boolean", "title": "Allow this call", "default": False},
            "reason": {"type": "string", "title": "If not, why"},
        }
    else:
        choices = {"enum": question["choices"]} if question["choices"] else {}
        fields = {"answer": {"type": "string", "title": "Answer", **choices}}
    schema = {"type": "object", "properties": fields, "required": list(fields)[:1]}
    return types.ElicitRequestFormParams(message=put(question), requested_schema=schema)


def is_unfilled(filled: types.ElicitResult, question: Question) -> bool:
    """Whether it was sent off without what it asks for."""
    if filled.action != "accept":
        return False
    if is_approval(question):
        return not isinstance((filled.content or {}).get("approve"), bool)
    given = (filled.content or {}).get("answer")
    return (
        given not in question["choices"] if question["choices"] else given is None or not str(given).strip()
    )


def answer_in(filled: types.ElicitResult, question: Question) -> dict[str, Any] | None:
    """The fields of `Caller.answer`, or None if the person gave no answer. No approval is a denial."""
    content = (filled.action == "accept" and filled.content) or {}
    if is_approval(question):
        return {"answer": content.get("approve") is True, "reason": content.get("reason") or None}
    return {"answer": content["answer"]} if content.get("answer") is not None else None
