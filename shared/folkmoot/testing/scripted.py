"""A model that says what a test tells it to, and complains of any call too many or too few."""

import json
import zlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from folkmoot.models.reply import finish
from folkmoot.models.toolcalls import ToolCalls
from folkmoot.models.types import (
    Completion,
    EmbedCall,
    Embeddings,
    ModelCall,
    ModelError,
    OnDelta,
    Price,
    Spend,
)
from folkmoot.testing.instances import instance_of

CHARS_PER_TOKEN = 4
DIMENSIONS = 64


class ScriptError(AssertionError):
    pass


@dataclass(frozen=True)
class Asked:
    agent: str
    call: ModelCall

    @property
    def prompt(self) -> str:
        """All of its messages, as one text."""
        return "\n\n".join(message.text for message in self.call.messages)


class Calls:
    """A reply that calls tools: `Calls(("add", {"a": 1, "b": 2}))`. Text arguments go as they are."""

    def __init__(self, *calls: tuple[str, Any], text: str = "", truncated: bool = False) -> None:
        if any(isinstance(call, str) for call in calls):
            raise TypeError('each call is a pair of a name and arguments: Calls(("add", {"a": 1}))')
        self.calls = [(name, given if isinstance(given, str) else json.dumps(given)) for name, given in calls]
        self.text = text
        self.truncated = truncated


def anything_valid(asked: Asked) -> Any:
    """A line for `otherwise`: the plainest answer that meets the schema, or a text that differs by prompt."""
    text = f"{asked.agent} says {zlib.crc32(asked.prompt.encode()):08x}."
    return text if asked.call.json_schema is None else json.dumps(instance_of(asked.call.json_schema, text))


# A text, JSON for a call with a schema, tool calls, an error to raise, or a function that gives one.
Line = str | dict[str, Any] | list[Any] | Calls | ModelError | Callable[[Asked], Any]


class ScriptedModel:
    """`lines` answer calls in order. `by_agent` gives agents lines of their own, as branches may overtake
    each other. `otherwise` answers whatever is left, and without it such a call fails the test.
    """

    price = Price(input=1, output=2)
    takes_tools = True
    cache_markers = False

    def __init__(
        self,
        *lines: Line,
        by_agent: Mapping[str, Sequence[Line]] | None = None,
        otherwise: Line | None = None,
    ) -> None:
        self._lines: dict[str | None, deque[Line]] = {None: deque(lines)}
        for name, own in (by_agent or {}).items():
            if isinstance(own, str | dict):  # or each letter or key would be a line
                raise TypeError(f"by_agent[{name!r}] is a list of lines: put this one in [ ]")
            self._lines[name] = deque(own)
        self._otherwise = otherwise
        self.asked: list[Asked] = []
        self.embedded: list[str] = []
        self.speaker = ""

    async def complete(self, call: ModelCall, on_delta: OnDelta) -> Completion:
        asked = Asked(self.speaker, call)
        self.asked.append(asked)
        lines = self._lines.get(asked.agent, self._lines[None])
        line = lines.popleft() if lines else self._otherwise
        if line is None:
            raise ScriptError(
                f"no line is left for call {len(self.asked)}, by {asked.agent}: {asked.prompt[-300:]!r}"
            )
        said = line(asked) if callable(line) else line
        if isinstance(said, ModelError):
            raise said
        whole = said.text if isinstance(said, Calls) else said if isinstance(said, str) else json.dumps(said)
        text = whole[: call.max_tokens and call.max_tokens * CHARS_PER_TOKEN]
        tokens_in, tokens_out = (-(-len(part) // CHARS_PER_TOKEN) for part in (asked.prompt, text))
        cost_usd = (tokens_in * self.price.input + tokens_out * self.price.output) / 1e6
        spend = Spend(
            model=call.model,
            provider="scripted",
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            cost_usd=cost_usd,
        )
        if not isinstance(said, Calls):
            return finish(call, text, truncated=text != whole, spend=spend)
        made = ToolCalls()
        for name, arguments in said.calls:
            made.add({"function": {"name": name, "arguments": arguments}}, whole=True)
        written, sendable = made.finish(call.messages)
        return finish(
            call,
            text,
            truncated=said.truncated,
            tool_calls=written,
            extra={"tool_calls": sendable},
            spend=spend,
        )

    def basis(self, model: str) -> str:
        return model

    def meaning(self, text: str) -> Sequence[float]:
        """A text's vector. Replace this to say which texts are close; as it is, those that share words."""
        places = [zlib.crc32(word.encode()) % DIMENSIONS for word in text.casefold().split()]
        return [places.count(place) for place in range(DIMENSIONS)]

    async def embed(self, call: EmbedCall) -> Embeddings:
        from folkmoot.models.embeddings import vectors_in  # numpy is slow to import

        self.embedded += call.texts
        vectors = vectors_in(
            {"data": [{"embedding": self.meaning(text)} for text in call.texts]}, len(call.texts)
        )
        tokens = sum(-(-len(text) // CHARS_PER_TOKEN) for text in call.texts)
        cost_usd = tokens * self.price.input / 1e6
        spend = Spend(
            model=call.model, provider="scripted", input_tokens=tokens, output_tokens=0, cost_usd=cost_usd
        )
        return Embeddings(vectors, spend)

    def check_used_up(self) -> None:
        if unused := [line for lines in self._lines.values() for line in lines]:
            raise ScriptError(f"{len(unused)} lines were never asked for; the first: {unused[0]!r}")
