"""Declares patterns, and finds them."""

import inspect
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from textwrap import dedent
from typing import Any, TypedDict, Unpack, overload

from folkmoot.errors import PatternError
from folkmoot.models.types import ModelInfo
from folkmoot.task import Failure
from folkmoot.team import Agent, Team
from folkmoot.validation import Form, check_keywords

PatternFunction = Callable[..., Coroutine[Any, Any, Any]]
ModelCheck = Callable[[Team, Mapping[str, ModelInfo]], None]


class Options(Form):
    """The base of a pattern's options."""

    def check(self, team: Team) -> None:
        """Raise `InvalidInput` if these options do not suit the team, whose roster is filled in."""

    def tools(self) -> list[str]:
        """The tools that the pattern itself will call with `run.use`."""
        return []


@dataclass(frozen=True)
class Outcome:
    """How a pattern ended. With an `error` the run has failed, and the output is its partial work."""

    output: Any
    stop_reason: str = "done"
    error: Failure | None = None


@dataclass(frozen=True)
class Guide:
    """What the console's gallery shows of a pattern."""

    diagram: str = ""  # a Mermaid flowchart
    prompts: Sequence[str] = ()
    references: Sequence[tuple[str, str]] = ()  # a title and an address

    def describe(self) -> dict[str, Any]:
        return {
            "diagram": dedent(self.diagram).strip(),
            "prompts": list(self.prompts),
            "references": [{"title": title, "url": url} for title, url in self.references],
        }


@dataclass(frozen=True)
class Pattern:
    function: PatternFunction
    options: type[Options] | None
    name: str
    summary: str
    version: int = 1  # raise it when a change would make other steps from the same journal
    best_for: str = ""
    trade_off: str = ""
    guide: Guide = Guide()
    agents: Sequence[Agent] = (Agent(name="Assistant"),)
    # Special parts. One that the team does not cast goes to the default given here, if there is one.
    roles: Mapping[str, Agent | None] = field(default_factory=dict)
    min_agents: int = 1
    max_agents: int | None = None
    # What may be sent to it from outside while it runs, by the verb that sends it.
    signals: Mapping[str, type[Form]] = field(default_factory=dict)
    # It cannot run on a prompt alone, so it is listed with the shipped teams and not with the patterns.
    needs_documents: bool = False
    # Raises `InvalidInput` if a team's models cannot do what it needs.
    check_models: ModelCheck | None = None
    hosted: bool = False  # its code is in another program, which checks its options

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "summary": self.summary,
            "best_for": self.best_for,
            "trade_off": self.trade_off,
            **self.guide.describe(),
            "version": self.version,
            "agents": [agent.name for agent in self.agents],
            "roles": list(self.roles),
            "signals": list(self.signals),
            "options": (self.options or Options).model_json_schema()["properties"],
        }


class _Declaration(TypedDict, total=False):
    name: str
    version: int
    best_for: str
    trade_off: str
    guide: Guide
    agents: Sequence[Agent]
    roles: Mapping[str, Agent | None]
    min_agents: int
    max_agents: int
    check_models: ModelCheck
    needs_documents: bool
    signals: Mapping[str, type[Form]]


_declared: dict[str, Pattern] = {}


@overload
def pattern(function: PatternFunction, /) -> Pattern: ...
@overload
def pattern(**declaration: Unpack[_Declaration]) -> Callable[[PatternFunction], Pattern]: ...
def pattern(
    function: PatternFunction | None = None, /, **declaration: Unpack[_Declaration]
) -> Pattern | Callable[[PatternFunction], Pattern]:
    """Offer `async def name(run)` or `async def name(run, options: MyOptions)` as a way for teams to work."""
    check_keywords("option of @folkmoot.pattern", declaration, _Declaration)

    def declare(function: PatternFunction) -> Pattern:
        if not inspect.iscoroutinefunction(function):
            raise PatternError(f"the pattern {function.__name__} must be an `async def`")
        fields: dict[str, Any] = {"name": function.__name__, **declaration}
        summary = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        declared = Pattern(function, _options_of(function), summary=summary, **fields)
        earlier = _declared.get(declared.name)
        # One module may declare it again, as a notebook does when a cell is run twice.
        if earlier and earlier.function.__module__ != function.__module__:
            modules = f"{earlier.function.__module__} and {function.__module__}"
            raise PatternError(f"both {modules} declare a pattern named {declared.name!r}")
        _declared[declared.name] = declared
        return declared

    return declare(function) if function else declare


def _options_of(function: PatternFunction) -> type[Options] | None:
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    if len(parameters) < 2:
        return None
    options = parameters[1].annotation
    if not (isinstance(options, type) and issubclass(options, Options)):
        raise PatternError(f"annotate the options of {function.__name__} with a subclass of folkmoot.Options")
    return options


def known_patterns() -> dict[str, Pattern]:
    """Those that this process has declared, and those of installed packages, the built-in ones among them."""
    for plugin in entry_points(group="folkmoot.patterns"):
        plugin.load()
    return dict(_declared)
