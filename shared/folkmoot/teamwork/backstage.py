"""What one team's turns, nested teams and ending share. A pattern has no use for it."""

from collections.abc import Mapping
from dataclasses import dataclass

from folkmoot.engine.core import Engine
from folkmoot.models.types import Message
from folkmoot.teamwork.boards.board import Board
from folkmoot.teamwork.embedding import Embedding
from folkmoot.teamwork.pattern import Pattern
from folkmoot.teamwork.turns.calls import Caller
from folkmoot.teamwork.turns.guards import Guards


@dataclass(slots=True)
class Backstage:
    engine: Engine
    patterns: Mapping[str, Pattern]
    history: list[Message]  # the exchange that the task continues
    caller: Caller
    embedding: Embedding
    guards: Guards
    lasting_boards: dict[str, Board]
    team_id: str = ""  # of a nested team's section
    last_said: str | None = None
