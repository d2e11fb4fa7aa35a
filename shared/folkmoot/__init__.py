"""Folkmoot runs teams of LLM agents.

import folkmoot
print(folkmoot.run("debate", "Monolith or microservices?").output)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from folkmoot.client.handle import Handle as Handle
    from folkmoot.client.running import arun as arun
    from folkmoot.client.running import connect as connect
    from folkmoot.client.running import run as run
    from folkmoot.client.tasks import Client as Client
    from folkmoot.errors import FolkmootError as FolkmootError
    from folkmoot.errors import InvalidInput as InvalidInput
    from folkmoot.errors import StepError as StepError
    from folkmoot.errors import Unavailable as Unavailable
    from folkmoot.task import Failure as Failure
    from folkmoot.task import Result as Result
    from folkmoot.team import Agent as Agent
    from folkmoot.team import Team as Team
    from folkmoot.teamwork import schemas as schemas
    from folkmoot.teamwork.chat import Chat as Chat
    from folkmoot.teamwork.chat import Reply as Reply
    from folkmoot.teamwork.pattern import Guide as Guide
    from folkmoot.teamwork.pattern import Options as Options
    from folkmoot.teamwork.pattern import Outcome as Outcome
    from folkmoot.teamwork.pattern import pattern as pattern
    from folkmoot.teamwork.prompts import roster as roster
    from folkmoot.teamwork.run import Run as Run
    from folkmoot.teamwork.turns.tool_use import Action as Action
    from folkmoot.tools.declaring import CallContext as CallContext
    from folkmoot.tools.declaring import agent as agent
    from folkmoot.tools.declaring import tool as tool

# Loaded on first use, so that the command line starts quickly.
_HOMES = {
    "client.handle": ["Handle"],
    "client.tasks": ["Client"],
    "errors": ["FolkmootError", "InvalidInput", "StepError", "Unavailable"],
    "client.running": ["arun", "connect", "run"],
    "task": ["Failure", "Result"],
    "team": ["Agent", "Team"],
    "teamwork.chat": ["Chat", "Reply"],
    "teamwork.pattern": ["Guide", "Options", "Outcome", "pattern"],
    "teamwork.prompts": ["roster"],
    "teamwork.run": ["Run"],
    "tools.declaring": ["CallContext", "agent", "tool"],
    "teamwork.turns.tool_use": ["Action"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = [*_HOME_OF, "schemas"]

    def __getattr__(name: str) -> Any:
        if name == "schemas":
            return import_module("folkmoot.teamwork.schemas")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'folkmoot' has no attribute {name!r}")
        return getattr(import_module(f"folkmoot.{_HOME_OF[name]}"), name)
