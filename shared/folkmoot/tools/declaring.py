"""`@folkmoot.tool` and `@folkmoot.agent`: typed Python functions that workers offer."""

import copy
import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import update_wrapper
from typing import Any, Literal, TypedDict, Unpack, overload

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from folkmoot.errors import InvalidInput
from folkmoot.task import Document
from folkmoot.tools.built_in import built_in_tools
from folkmoot.tools.choosing import GROUPS, RESERVED
from folkmoot.tools.info import Allowance, ToolInfo, ToolRule
from folkmoot.tools.library import Meaning
from folkmoot.validation import check_keywords

DEFAULT_TIMEOUT_S = 300
DEFAULT_CONCURRENCY = 16

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class CallContext:
    """A tool or a custom agent gets this through a parameter that is annotated with it."""

    run: str
    step: str
    attempt: int
    agent: str
    idempotency_key: str  # the same for every attempt at one call; pass it on to what has the side effect
    documents: Callable[[], Awaitable[Sequence[Document]]] = field(repr=False)
    messages: Sequence[dict[str, str]] = ()  # for a custom agent: its conversation, as `role` and `content`
    schema: dict[str, Any] | None = None  # for a custom agent: the JSON schema that its answer must meet
    timeout_s: float = DEFAULT_TIMEOUT_S  # after this, nobody waits for the call
    attached: Any = field(default=None, repr=False)  # what a pattern sent beside the arguments
    meaning: Meaning | None = field(default=None, repr=False)  # for `search`, if the team has an embedding


class _Declaration(TypedDict, total=False):
    name: str
    safe: bool  # it may run again after a crash
    timeout_s: float
    concurrency: int  # calls at once, in each worker


class _ToolDeclaration(_Declaration, total=False):
    description: str
    read_only: bool  # it changes nothing, so it is safe, and guardians may use it
    approval: bool  # a person must approve each call


class _AgentDeclaration(_Declaration, total=False):
    allowance: dict[str, float]  # `tokens` and `cost_usd` that one turn may spend


class Tool:
    """Still callable as the function that it was."""

    def __init__(self, function: Callable[..., Any], kind: Literal["tool", "agent"], **declared: Any) -> None:
        update_wrapper(self, function)
        self.function = function
        self.name: str = declared.get("name", function.__name__)
        if not _NAME.fullmatch(self.name) or self.name in RESERVED:
            raise InvalidInput(
                f"{self.name!r} cannot name a {kind}: it is Folkmoot's own, or not a plain word"
            )
        self.timeout_s: float = declared.get("timeout_s", DEFAULT_TIMEOUT_S)
        self.concurrency: int = declared.get("concurrency", DEFAULT_CONCURRENCY)
        if not (self.timeout_s > 0 and self.concurrency >= 1):
            raise InvalidInput(f"the timeout_s and concurrency of {self.name} must be above 0")
        parameters = inspect.signature(function, eval_str=True).parameters
        self.context_parameter = next(
            (name for name, p in parameters.items() if p.annotation is CallContext), None
        )
        self.parameters = [p for name, p in parameters.items() if name != self.context_parameter]
        if kind == "agent" and sum(p.default is p.empty for p in self.parameters) > 1:
            raise InvalidInput(
                f"the agent {self.name} must take only the prompt, and a CallContext if it likes"
            )
        self.arguments, schema = _arguments(self.name, self.parameters if kind == "tool" else [])
        self.info = ToolInfo(
            kind=kind,
            name=self.name,
            source=function.__module__,
            queue=f"{kind}-{self.name}",
            description=declared.get("description") or inspect.getdoc(function) or "",
            parameters=schema,
            safe=declared.get("safe", declared.get("read_only", False)),
            read_only=declared.get("read_only", False),
            approval="asked" if declared.get("approval") else None,
            allowance=Allowance(**declared["allowance"]) if "allowance" in declared else None,
        )

    def under(self, rule: ToolRule) -> "Tool":
        """As a worker runs it."""
        ruled = copy.copy(self)
        ruled.timeout_s = rule.timeout_s or self.timeout_s
        ruled.concurrency = rule.concurrency or self.concurrency
        ruled.info = self.info if rule.safe is None else self.info.model_copy(update={"safe": rule.safe})
        return ruled

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def _arguments(name: str, parameters: list[inspect.Parameter]) -> tuple[type[BaseModel], dict[str, Any]]:
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise InvalidInput(f"the tool {name} must name its parameters, so `{parameter}` will not do")
        annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
        default = ... if parameter.default is parameter.empty else parameter.default
        # By alias, since a parameter may be named like something of pydantic's own, such as `schema`.
        fields[f"p{index}"] = annotation, Field(default, alias=parameter.name)
    try:
        model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = model.model_json_schema()
    except PydanticUserError as error:
        raise InvalidInput(
            f"a parameter of the tool {name} is not JSON: {error.message.splitlines()[0]}"
        ) from None
    for titled in (schema, *schema["properties"].values()):  # titles only cost tokens
        titled.pop("title", None)
    return model, schema


_declared: dict[str, Tool] = {}


def _declare(function: Callable[..., Any] | None, kind: Literal["tool", "agent"], declared: Any) -> Any:
    options = _ToolDeclaration if kind == "tool" else _AgentDeclaration
    check_keywords(f"option of @folkmoot.{kind}", declared, options)
    if function is None:
        return lambda function: _declare(function, kind, declared)
    if not callable(function):
        raise InvalidInput(f"give options by name, as in @folkmoot.{kind}(name={function!r})")
    made = Tool(function, kind, **declared)
    if made.name in built_in_tools().keys() - GROUPS["documents"]:
        raise InvalidInput(f"both Folkmoot and {made.info.source} declare {made.name!r}; give yours a `name`")
    earlier = _declared.get(made.name)
    # One module may declare it again, as a notebook does when a cell is run twice.
    if earlier and earlier.info.source != made.info.source:
        raise InvalidInput(f"both {earlier.info.source} and {made.info.source} declare {made.name!r}")
    _declared[made.name] = made
    return made


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(**declared: Unpack[_ToolDeclaration]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **declared: Unpack[_ToolDeclaration]) -> Any:
    """Offer a function, sync or async, to agents. Its signature and docstring are what the model sees."""
    return _declare(function, "tool", declared)


@overload
def agent(function: Callable[..., Any], /) -> Tool: ...
@overload
def agent(**declared: Unpack[_AgentDeclaration]) -> Callable[[Callable[..., Any]], Tool]: ...
def agent(function: Callable[..., Any] | None = None, /, **declared: Unpack[_AgentDeclaration]) -> Any:
    """Offer a function from a prompt to a reply as an agent: `{name: Anything, function: its_name}`."""
    return _declare(function, "agent", declared)


def known_tools() -> dict[str, Tool]:
    """One's own `search` or `read` takes the name. A task that has documents too is then refused."""
    return built_in_tools() | _declared
