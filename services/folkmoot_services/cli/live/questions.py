"""Shows questions and answers."""

import time
from collections.abc import Mapping
from typing import Any

from folkmoot.client.answers import Question, exactly, has_numbers, is_approval
from folkmoot_services.cli import wording
from folkmoot_services.cli.live.passages import COMMAND, Passage, Texts, said


def asking(question: Question, run: str | None = None) -> Passage:
    """The whole question. With its `run`, also the commands that answer it."""
    name = wording.member(question)
    if is_approval(question):
        heading = f"{name} wants to call {question['tool']}"
        texts = said((exactly(question["arguments"], indent=2), ""))
    else:
        heading = f"{name} asks"
        choices = question["choices"] or []
        marks = ["-" if has_numbers(choices) else f"{number})" for number in range(1, len(choices) + 1)]
        texts = said(
            (question["text"], ""),
            *((f"{mark} {choice}", "cyan") for mark, choice in zip(marks, choices, strict=True)),
        )
    if at := question["expires_at"]:
        then = _in_words(question["default"], is_approval(question))
        texts += said((f"Expires {time.strftime('%b %d %H:%M:%S', time.localtime(at))}, to: {then}", "dim"))
    if run:
        texts += commands(question, run)
    return Passage(heading, "bold yellow", f"question {question['id']}", texts)


def commands(question: Question, run: str) -> Texts:
    if question["kind"] == "key":
        return ((f"POST /v1/runs/{run}/keys to a gateway, with the key in X-Folkmoot-Keys", ""),)
    endings = ("--approve", "--deny --reason WHY") if is_approval(question) else ("ANSWER",)
    return tuple((f"folkmoot answer {run} {question['id']} {ending}", COMMAND) for ending in endings)


def answered(id: str, answer: Mapping[str, Any], question: Question | None) -> Passage:
    approval = is_approval(question) if question else isinstance(answer["answer"], bool)
    words, remark = _in_words(answer["answer"], approval), f"question {id}"
    if answer["how"] == "withdrawn":
        return Passage("Withdrawn", "yellow", remark)
    if answer["how"] == "expired":
        return Passage("Nobody answered in time", "yellow", remark, said((words, "")))
    edited = answer.get("arguments")
    if answer["answer"] is True and edited is not None:
        words += f", with {exactly(edited, indent=2)}"
    texts = said((words, ""), (answer.get("reason"), ""))
    return Passage(f"{answer.get('by') or 'Someone'} answered", "bold yellow", remark, texts)


def _in_words(answer: Any, approval: bool) -> str:
    if approval:
        return "approved" if answer is True else "denied"
    return "no answer" if answer is None else wording.readable(answer)
