"""JSON as protobuf can carry it: it has only floats, and reads nothing that is nested deeply."""

from typing import Any

from folkmoot.task import as_text
from folkmoot.tools.a2a_parts import LARGEST_EXACT

DEEPEST = 24  # each level takes three of protobuf's 100


def portable(value: Any, levels: int = DEEPEST) -> Any:
    """With text in the place of each part that would be rounded or refused."""
    match value:
        case dict() if levels:
            return {key: portable(item, levels - 1) for key, item in value.items()}
        case list() if levels:
            return [portable(item, levels - 1) for item in value]
        case dict() | list():
            return as_text(value)
        case int() if abs(value) > LARGEST_EXACT:
            return str(value)
    return value


def is_portable(value: Any) -> bool:
    return bool(portable(value) == value)
