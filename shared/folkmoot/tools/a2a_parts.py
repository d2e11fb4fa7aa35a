"""Reads the parts of A2A messages and artifacts. It is slow to import."""

from collections.abc import Iterable
from typing import Any

from a2a.types import Message, Part
from google.protobuf.json_format import MessageToDict

from folkmoot.task import as_text

LARGEST_EXACT = 2**53


def data_of(part: Part) -> Any:
    return _whole_numbers(MessageToDict(part.data))


def metadata_of(message: Message) -> dict[str, Any]:
    metadata: dict[str, Any] = _whole_numbers(MessageToDict(message.metadata))
    return metadata


def _whole_numbers(value: Any) -> Any:
    """Protobuf has only floats, and order 1002 is not order 1002.0."""
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return list(map(_whole_numbers, value))
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= LARGEST_EXACT
    return int(value) if is_whole else value


def text_of(parts: Iterable[Part], between: str = "\n") -> str:
    """As a model can read them. A link is named, and never followed."""
    return between.join(map(_as_text, parts))


def _is_text(part: Part) -> bool:
    return part.media_type.startswith(("text/", "application/json"))


def _as_text(part: Part) -> str:
    match part.WhichOneof("content"):
        case "data":
            return as_text(data_of(part))
        case "url":
            return f"[A link to {part.filename or 'a file'}: {part.url}]"
        case "raw" if _is_text(part):
            return part.raw.decode(errors="replace")
        case "raw":
            return f"[{part.filename or 'A file'}: {part.media_type or 'binary'} data, which cannot be shown]"
    return part.text
