"""Shows one agent a board, so that only what changed since it last looked is new in its prompt."""

from collections.abc import Mapping

from folkmoot.teamwork.prompts import under
from folkmoot.work.changes import Post


class BoardView:
    """A model keeps nothing between calls, so it needs every section, but a provider can cache the start.

    Old versions are not left in place: what they add costs about as much as the longer cache saves.
    """

    def __init__(self) -> None:
        self._shown: dict[str, Post] = {}

    def of(self, board: Mapping[str, Post]) -> list[str]:
        """As parts of a prompt: the sections that are as it last saw them, in that order, then the others."""
        self._shown = {name: post for name, post in self._shown.items() if board.get(name) == post} | {
            **board
        }
        return [
            part
            for name, post in self._shown.items()
            for part in under(f"Section `{name}`, by {post.author}:", post.text)
        ]
