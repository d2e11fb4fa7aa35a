"""A team: who takes part, how they work together, and what they may spend."""

import re
from collections import Counter
from collections.abc import Iterator
from types import FunctionType
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import to_json

from folkmoot.validation import Form

MAX_AGENTS = 1000
MAX_SCHEMA_BYTES = 64 * 1024

JOURNALED = {"journaled": True}  # the context of validating a team that a run was accepted with
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def _without_controls(name: str, info: ValidationInfo) -> str:
    """A name stands in headings, terminals and logs, where such a character would forge or hide a line."""
    if (found := _CONTROL.search(name)) and info.context is not JOURNALED:
        raise ValueError(
            f"a name cannot hold a line break or control character, but {name!r} has {found[0]!r}"
        )
    return name


def _name_of(value: Any) -> Any:
    if isinstance(value, FunctionType):
        raise ValueError(
            f"declare {value.__name__} with @folkmoot.tool, @folkmoot.agent or @folkmoot.pattern"
        )
    return getattr(value, "name", value)


ShortText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Name = Annotated[ShortText, AfterValidator(_without_controls)]
# In Python a tool, a custom agent or a pattern may stand for its name.
Reference = Annotated[Name, BeforeValidator(_name_of)]
Names = Annotated[
    list[Reference],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=list[str] | str
    ),
]
Policy = Literal["full", "window", "summary", "structured"]

TOOL_ROLE = "tool"  # in any pattern: an agent that takes no part, but that others have as a tool


def _checked_schema(value: Any) -> Any:
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    from folkmoot.models.structured import check_schema  # jsonschema is slow to import

    try:
        text = to_json(value)
    except ValueError:
        raise ValueError("expected a JSON schema or a pydantic model, not other Python types") from None
    if len(text) > MAX_SCHEMA_BYTES:
        raise ValueError(f"a schema may hold {MAX_SCHEMA_BYTES:,} bytes, not {len(text):,}")
    if b'"patternProperties":' in text:  # jsonschema runs those patterns with no bound on their time
        raise ValueError("`patternProperties` is not supported; use `propertyNames` with a `pattern`")
    check_schema(value)
    return value


OutputSchema = Annotated[dict[str, Any], BeforeValidator(_checked_schema)]


class Limits(Form):
    """Limits hold for a team together with all the teams nested in it."""

    max_calls: int = Field(200, gt=0, description="Model requests, retries and repairs included.")
    max_tokens: int | None = Field(None, gt=0, description="Input plus output tokens.")
    max_cost_usd: float | None = Field(None, gt=0, description="Needs a price for every model.")
    timeout_s: float | None = Field(None, gt=0, description="Working time. Time in a queue is left out.")
    wait_timeout_s: float = Field(7 * 86400, gt=0, description="How long a run may wait or stay parked.")


class Agent(Form):
    name: Name = Field(description="Any display name on one line, unique in its team.")
    instructions: str = Field("", description="Its system prompt.")
    role: str | None = Field(None, description="A special part in the pattern, such as `controller`.")
    model: Name | None = Field(None, description="Defaults to the team's.")
    max_output_tokens: int | None = Field(None, gt=0, description="The longest reply.")
    temperature: float | None = Field(None, ge=0, le=2, description="Defaults to the model's own.")
    tools: Names = Field(
        [], description="Tools, MCP servers, groups such as `board`, and agents of its team."
    )
    max_tool_rounds: int = Field(25, gt=0, description="How often it may call tools in one turn.")
    function: Reference | None = Field(None, description="A custom agent that answers in place of a model.")
    memory: Name | None = Field(
        None, description="A lasting board that it sees, and adds to with `remember`."
    )
    capabilities: Names = Field([], description="What it can do, for patterns that assign work.")
    specialities: dict[Name, Annotated[float, Field(ge=0, le=1)]] = Field({}, description="How well, 0 to 1.")
    weight: float = Field(1, gt=0, description="Of its vote.")
    reads: Names | None = Field(None, description="Board sections that it may read. Default: all.")
    writes: Names | None = Field(None, description="Board sections that it may write.")
    watches: Names | None = Field(None, description="Board sections whose changes wake it.")
    team: "Team | None" = Field(None, description="A whole team that answers as this agent.")

    @field_validator("team", mode="before", json_schema_input_type="Team | str | None")
    @classmethod
    def _a_name_is_a_team(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Team) else {"pattern": value}

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if self.team and self.function:
            raise ValueError("an agent is a team or a function, not both")
        if (self.team or self.function) and (self.tools or self.memory):
            raise ValueError("only an agent on a model can have `tools` or a `memory`")
        return self


class JudgeSettings(Form):
    model: Name | None = Field(None, description="Defaults to the team's.")
    quick_model: Name | None = Field(None, description="A cheap one, for narrow decisions.")
    instructions: str = Field("", description="What the judge should weigh.")
    max_output_tokens: int | None = Field(None, gt=0, description="The longest ruling.")


class Hook(Form):
    """A check that the harness makes whether or not an agent wants it. One that fails blocks."""

    when: Literal["tool_call", "turn", "result"] = Field(description="Before a call, after a turn, or last.")
    policy: str = Field(min_length=1, description="What to allow and what to block.")
    tools: Names | None = Field(None, description="The tools that it checks. Default: all.")
    guardian: Agent | None = Field(None, description="Who decides, with read-only tools. Default: the judge.")


class Approval(Form):
    timeout_s: float | None = Field(None, gt=0, description="How long to wait for a person.")
    default: bool = Field(
        False, description="Whether the call is then made. Never, if the operator gates it."
    )


class Context(Form):
    policy: Policy = Field("full", description="What an agent sees of a conversation.")
    turns: int = Field(6, gt=0, description="The latest turns that `window` and `summary` leave as they are.")


class Team(Form):
    pattern: Reference = Field(
        description="How the team works, or the name of a team that the operator offers."
    )
    description: str = Field("", max_length=2000, description="What a named team is for, as clients list it.")
    model: Name | None = Field(None, description="The default for its agents, judge and nested teams.")
    embedding: Name | None = Field(None, description="A model with which searches also go by meaning.")
    agents: list[Agent] = Field([], max_length=MAX_AGENTS, description="Defaults to the pattern's roster.")
    judge: JudgeSettings = Field(JudgeSettings(), description="The judge's own settings.")
    options: dict[str, Any] = Field({}, description="The pattern's own.")
    limits: Limits = Field(Limits(), description="What it may spend.")

    context: Context = Field(Context(), description="A policy's name, or the policy with its `turns`.")
    output_schema: OutputSchema | None = Field(None, description="A JSON schema that the output must meet.")
    board: Name | None = Field(None, description="The name of a board that outlives the run.")
    hooks: list[Hook] = Field([], description="Checks on it and on the teams nested in it.")
    approvals: dict[Name, Approval] = Field({}, description="Tools that need a person's approval.")

    @field_validator("context", mode="before", json_schema_input_type=Context | Policy)
    @classmethod
    def _a_name_is_a_policy(cls, value: Any) -> Any:
        return {"policy": value} if isinstance(value, str) else value

    @field_validator(
        "approvals", mode="before", json_schema_input_type=dict[str, Approval | None] | list[str]
    )
    @classmethod
    def _names_alone_will_do(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: {} if approval is None else approval for name, approval in value.items()}
        if not isinstance(value, list):
            return value
        if any(isinstance(item, dict | list) for item in value):
            raise ValueError("a list holds only tools' names; for settings, write `refund: {timeout_s: 60}`")
        return {getattr(name, "name", name): {} for name in value}

    @field_validator("agents")
    @classmethod
    def _names_are_unique(cls, agents: list[Agent]) -> list[Agent]:
        for name, count in Counter(agent.name.casefold() for agent in agents).items():
            if count > 1:
                raise ValueError(f"{count} agents are named {name!r}; each needs a name of its own")
        return agents

    @property
    def members(self) -> list[Agent]:
        """Its agents with no role, which are a run's `agents`."""
        return [agent for agent in self.agents if agent.role is None]

    @property
    def everyone(self) -> list[Agent]:
        """Its agents and its guardians."""
        return [*self.agents, *(hook.guardian for hook in self.hooks if hook.guardian)]

    def walk(self) -> Iterator["Team"]:
        """This team and every team nested in it."""
        yield self
        for agent in self.everyone:
            if agent.team:
                yield from agent.team.walk()
