"""Shrinks a prompt that a model found too long."""

from folkmoot.models.types import Message

SMALLEST_PART = 160
_CUT = "\n[... cut to fit the context ...]\n"


def loose_size(messages: list[Message], pinned: str) -> int:
    return sum(_loose_sizes(messages, pinned))


def fit(messages: list[Message], pinned: str, size: int) -> list[Message]:
    """Bring all but the instructions and the `pinned` text down to `size` characters.

    The largest parts lose their middle first. If that is not enough the oldest turns go, a tool call
    together with its results.
    """
    sizes = sorted(_loose_sizes(messages, pinned))
    if sum(sizes) <= size:
        return messages
    left = size
    for index, part in enumerate(sizes):
        if part * (len(sizes) - index) > left:
            break
        left -= part
    longest = left // (len(sizes) - index)
    trimmed = [
        message
        if message.role == "system"
        else message._replace(parts=tuple(p if p == pinned else cut(p, longest) for p in message.parts))
        for message in messages
    ]
    return _without_oldest(trimmed, pinned, loose_size(trimmed, pinned) - size)


def _loose_sizes(messages: list[Message], pinned: str) -> list[int]:
    return [len(part) for m in messages if m.role != "system" for part in m.parts if part != pinned]


def cut(text: str, size: int) -> str:
    size = max(size, SMALLEST_PART)
    keep = (size - len(_CUT)) // 2
    return text if len(text) <= size else f"{text[:keep]}{_CUT}{text[-keep:]}"


def _without_oldest(messages: list[Message], pinned: str, excess: int) -> list[Message]:
    last = max(index for index, message in enumerate(messages) if message.role != "tool")
    kept, dropping = [], False
    for index, message in enumerate(messages):
        if message.role != "tool":
            dropping = (
                excess > 0 and index < last and message.role != "system" and pinned not in message.parts
            )
        if dropping:
            excess -= loose_size([message], pinned)
        else:
            kept.append(message)
    return kept
