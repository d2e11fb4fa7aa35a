"""A piece of a transcript. Whoever prints it makes its texts harmless."""

from typing import NamedTuple

COMMAND = "bold"  # the style of a line to copy, which is never wrapped

Texts = tuple[tuple[str, str], ...]


class Passage(NamedTuple):
    """A heading, a remark beside it, and indented texts with their styles."""

    heading: str
    style: str
    remark: str = ""
    texts: Texts = ()


def said(*texts: tuple[str | None, str]) -> Texts:
    """Without those that are empty."""
    return tuple((text.strip("\n").rstrip(), style) for text, style in texts if text and not text.isspace())
