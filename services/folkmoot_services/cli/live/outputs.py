"""What each kind of step gave, in words."""

from collections.abc import Mapping
from typing import Any

from folkmoot_services.cli import wording
from folkmoot_services.cli.live.passages import Texts, said

TOOL_CHARS = 2000
Json = Mapping[str, Any]

_TASK_VERBS = {"add": "added", "claim": "took", "complete": "completed", "release": "put back"}


def of_board(op: str | None, output: Json) -> tuple[str, Texts] | None:
    """What was done, and its texts. Reading says nothing new."""
    match output:
        case {"section": section, "version": version}:
            return f"wrote version {version} of {section!r} on the board", ()
        case {"section": section}:
            return f"watches {section!r} on the board", ()
        case {"to": to, "type": type, "text": text}:
            kind = "" if type == "note" else f" ({type.replace('_', ' ')})"
            return f"wrote to {to or 'everyone'}{kind}", said((text, ""))
        case {"task": dict(task)}:
            done = f"{_TASK_VERBS.get(op or '', 'changed')} the task {task['id']!r}"
            if op != "add":
                return done, said((task["result"], ""))
            done += f" for {task['owner']}" if task["owner"] else ""
            done += f", after {', '.join(task['depends_on'])}" if task["depends_on"] else ""
            return done, said((task["description"], ""))
    return None


def of_tool(output: Json) -> Texts:
    text = wording.readable(output["text"] if output.get("data") is None else output["data"])
    return said((wording.cut(text, TOOL_CHARS) or "(nothing)", "dim"))


def of_reply(kind: str, output: Json) -> Texts:
    """Of a model, the judge or a custom agent."""
    data, problem = output.get("data"), output.get("invalid")
    if data is None:
        text = wording.readable(output.get("text", output))
    else:
        text = _verdict(data) if kind == "judge" else wording.readable(data)
    calls = [wording.call(call["name"], call["arguments"]) for call in output.get("tool_calls") or ()]
    return said(
        ((output.get("reasoning") or "").strip(), "dim italic"),
        (text, ""),
        *((f"→ {wording.cut(call, TOOL_CHARS)}", "dim") for call in calls),
        (problem and f"This reply cannot be used: {problem}", "yellow"),
        ("Cut off at its output limit." if output.get("truncated") else None, "yellow"),
    )


def _verdict(data: Any) -> str:
    match data:
        case {"tally": tally, "tied": tied, "answer": answer, "confidence": share}:
            head = f"A tie: {' | '.join(tied)}" if tied else f"Won with {share:.0%}: {answer}"
            piles = (
                f"{pile['votes']:g} for {pile['answer']} ({', '.join(pile['voters'])})" for pile in tally
            )
            return f"{head}\n{wording.readable(list(piles))}"
        case {"score": int() | float() as score, "issues": issues}:
            return f"{score:g} out of 10" + (f"\n{wording.readable(issues)}" if issues else "")
        case {"allow": allow, "reason": reason}:
            return f"{'Allowed' if allow else 'Blocked'}: {reason}"
    return wording.readable(data)
