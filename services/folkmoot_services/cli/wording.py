"""Values and figures, as a person would read them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from folkmoot.client.readable import readable as readable


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text):,} characters)"


def call(tool: str, arguments: str) -> str:
    """`arguments` are as a model wrote them, valid or not."""
    with suppress(ValueError):
        arguments = json.dumps(from_json(arguments), ensure_ascii=False)
    return f"{tool} {arguments}"


def member(event: Mapping[str, Any]) -> str:
    """An agent, under the nested teams that it is in."""
    return " › ".join([*event.get("team", ()), str(event["agent"])])  # noqa: RUF001


def is_news(status: Mapping[str, Any], last_told: str) -> bool:
    """A question says itself that the run waits, and its answer that it goes on."""
    if status["status"] == "running":
        return last_told != "running"
    return not (status["reason"] or "").startswith("for an answer")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def skipping(rows: int) -> str:
    return f", skipping {count(rows, 'row')} above the header" if rows else ""


def cost(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    return "<$0.0001" if 0 < usd < 0.0001 else f"${usd:,.{4 if 0 < usd < 1 else 2}f}"


def spent(usage: Mapping[str, Any]) -> str:
    tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
    parts = [count(usage["calls"], "call"), tokens, cost(usage["cost_usd"])]
    if unconfirmed := usage.get("unconfirmed"):
        parts.append(count(unconfirmed["calls"], "unconfirmed call"))
    return " · ".join(parts)


def ending(result: Mapping[str, Any]) -> str:
    status, reason = result["status"], result["stop_reason"]
    words = status if reason == status else f"{status} ({reason})"
    return f"{words}: {result['error']['message']}" if result["error"] else str(words)
