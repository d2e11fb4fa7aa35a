"""Cache markers, for providers that cache a prompt only as far as a marker says.

Writing to such a cache costs more than plain input, so a marker goes only where an agent's last prompt
shows that the next will begin the same. A cache ends at a block, so each paragraph is sent as a block.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from folkmoot.models.turns import chat_turns, wire_message
from folkmoot.models.types import Message

_Block = tuple[str, str, dict[str, Any]]  # its role, its text, and the further fields of its message

_BREAK = "\n\n"
_MARKER = {"cache_control": {"type": "ephemeral"}}
_AHEAD = ("model", "tools", "json_schema")  # a change to any of these leaves nothing of a cache


def marks_for(request: Mapping[str, Any], earlier: Mapping[str, Any] | None) -> list[int]:
    """After how many blocks to mark: where the cache can be read up to, and where the next call will."""
    blocks, marks = _blocks(request["messages"]), set()
    if earlier and all(request.get(key) == earlier.get(key) for key in _AHEAD):
        before = _blocks(earlier["messages"])
        differing = (at for at, pair in enumerate(zip(blocks, before, strict=False)) if pair[0] != pair[1])
        shared = next(differing, min(len(blocks), len(before)))
        # What is new came in at the first difference, ahead of any closing instruction.
        marks = {shared, shared + max(len(blocks) - len(before), 0)}
    if request.get("tools"):  # results will follow all of it
        marks.add(len(blocks))
    return sorted({_markable(blocks, mark) for mark in marks} - {0})


def _markable(blocks: list[_Block], mark: int) -> int:
    """OpenAI takes no marker on a model's own turn, and Claude none on one that has no text."""
    while mark and blocks[mark - 1][0] == "assistant":
        mark -= 1
    return mark


def marked_messages(messages: list[Message], marks: Collection[int]) -> list[dict[str, Any]]:
    sent, count = [], 0
    for role, texts, extra in chat_turns(_by_paragraph(messages)):
        message = wire_message(role, texts, extra)
        markers = [_MARKER if count + number in marks else {} for number in range(1, len(texts) + 1)]
        count += len(texts)
        if role in ("system", "user") and not extra:
            message["content"] = [
                {"type": "text", "text": _BREAK * bool(at) + text, **marker}
                for at, (text, marker) in enumerate(zip(texts, markers, strict=True))
            ]
        elif message["content"] and any(markers):
            message |= _MARKER
        sent.append(message)
    return sent


def _blocks(messages: list[Message]) -> list[_Block]:
    return [
        (role, text, extra) for role, texts, extra in chat_turns(_by_paragraph(messages)) for text in texts
    ]


def _by_paragraph(messages: list[Message]) -> Iterator[Message]:
    for message in messages:
        start = 0
        if message.role in ("system", "user"):
            for at, part in enumerate(message.parts):
                if part == _BREAK:
                    yield Message(message.role, message.parts[start:at])
                    start = at + 1
        yield message._replace(parts=message.parts[start:])
