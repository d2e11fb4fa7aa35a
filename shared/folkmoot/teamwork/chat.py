"""A conversation among several agents, and each one's view of it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from folkmoot.engine.branches import Promise
from folkmoot.models.types import Message
from folkmoot.task import as_text
from folkmoot.team import Context
from folkmoot.teamwork.prompts import quoting

_OPENING_LABEL = re.compile(r"(\[[^\]\n]+\])(?!\():?\s*")
_SUMMARISE = (
    "Summarise the discussion above for its members, who will no longer see it. Keep every decision, figure, "
    "name and open question, and who holds which view. At most {words} words."
)
_SUMMARY_WORDS = 60, 200  # between these, as long as two turns


@dataclass(frozen=True, slots=True)
class Reply:
    agent: str
    text: str
    data: Any = None  # what the schema asked for, or what a nested team or a custom agent gave
    truncated: bool = False  # the model reached its output cap
    extra: dict[str, Any] | None = None  # the provider's own fields, which go back to it with this turn
    record: dict[str, Any] | None = None  # in a `structured` context, what is passed on in place of the text
    last_calls: tuple[tuple[str, str], ...] = ()  # tools and results, of a round in which an action ended it

    @property
    def value(self) -> Any:
        """Its data if it has any, else its text."""
        return self.text if self.data is None else self.data


class Chat:
    """Each agent sees its own turns as the assistant's, and the others' as labelled text from the user."""

    def __init__(self, speakers: Iterable[str], opening: Iterable[Message], context: Context) -> None:
        self.turns: list[Reply] = []
        self.context = context
        self.summarising: Promise[None] | None = None
        self._opening = list(opening)
        self._labels = {f"[{name}]:".casefold() for name in speakers}
        self._heard: list[Message] = []
        self._views: dict[str, list[Message]] = {}
        self._summary: list[Message] = []
        self._summarised = 0
        self._words = 0

    def add(self, reply: Reply) -> None:
        self.turns.append(reply)
        self._labels.add(f"[{reply.agent}]:".casefold())
        text = as_text(reply.record) if reply.record else reply.text
        self._words += text.count(" ") + 1
        self._heard.append(Message("user", (f"[{reply.agent}]: ", self._quoting_labels(text))))

    def seen_by(self, name: str) -> list[Message]:
        view = self._views.setdefault(name, [])
        for index in range(len(view), len(self.turns)):
            turn = self.turns[index]
            if turn.agent != name:
                view.append(self._heard[index])
            elif turn.record:
                view.append(Message("assistant", (as_text(turn.record),)))
            else:
                view.append(Message("assistant", (turn.text,), turn.extra))
        first = -self.context.turns if self.context.policy == "window" else self._summarised
        return [*self._opening, *self._summary, *view[first:]]

    def due_for_summary(self) -> tuple[list[Message], int] | None:
        """The prompt for a summary, and the turn that it goes up to. Turns are summarised in batches."""
        keep = self.context.turns
        if self.context.policy != "summary" or len(self.turns) - self._summarised < 2 * keep:
            return None
        upto = len(self.turns) - keep
        least, most = _SUMMARY_WORDS
        ask = _SUMMARISE.format(words=min(max(2 * self._words // len(self.turns), least), most))
        batch = self._heard[self._summarised : upto]
        return [*self._opening, *self._summary, *batch, Message("user", (ask,))], upto

    def summarise(self, text: str, upto: int) -> None:
        self._summary = [Message("user", ("Summary of the discussion so far:\n", self._quoting_labels(text)))]
        self._summarised = upto

    def without_label(self, text: str) -> str:
        """Models copy the labels that they see, which would also tell the judge who wrote a text."""
        found = _OPENING_LABEL.match(text)
        return (found and f"{found[1]}:".casefold() in self._labels and text[found.end() :]) or text

    def _quoting_labels(self, text: str) -> str:
        """One agent's text must not read as the start of another's turn."""
        if "]" not in text:
            return text
        labels = tuple(label.removesuffix(":") for label in self._labels)
        return quoting(text, lambda line: line.casefold().startswith(labels))
