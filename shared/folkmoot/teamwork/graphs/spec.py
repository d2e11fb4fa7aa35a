"""A graph as people declare it, and what is checked of it before any call."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from folkmoot.errors import InvalidInput, within
from folkmoot.team import Agent, Name, Names, OutputSchema, Reference
from folkmoot.validation import Form, unknown

END = "end"
MAX_NODES = 200
MAX_EDGES = 1000
_KINDS = ("agent", "team", "tool", "person")
_ONLY_FOR = {
    "prompt": ("agent", "team"),
    "schema": ("agent", "team"),
    "sees": ("agent", "team", "person"),
    "arguments": ("tool",),
    "choices": ("person",),
    "timeout_s": ("person",),
    "default": ("person",),
}
_RESERVED = (END, "input", "item", "visits", "errors", "true", "false", "null", "in")

# YAML reads a bare `true` as no text.
Expression = Annotated[
    str,
    BeforeValidator(
        lambda value: str(value).lower() if isinstance(value, bool) else value,
        json_schema_input_type=str | bool,
    ),
]


def _is_a_variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or name in _RESERVED:
        reserved = ", ".join(_RESERVED)
        raise ValueError(f"a node's name is a variable: letters, digits and '_', and none of {reserved}")
    return name


NodeName = Annotated[Name, AfterValidator(_is_a_variable)]


class Node(Form):
    agent: Name | None = Field(None, description="An agent of the roster.")
    team: Name | None = Field(None, description="An agent of the roster that is a team.")
    tool: Reference | None = Field(None, description="A tool to call, with no model.")
    person: str | None = Field(None, min_length=1, description="A question for a person.")
    prompt: str | None = Field(None, description="What the agent or team is to do here.")
    shape: OutputSchema | None = Field(None, alias="schema", description="A JSON schema for its answer.")
    sees: Names | None = Field(None, description="The nodes to show it, and `input`.")
    arguments: dict[str, Any] | None = Field(None, description="The tool's. Each text is an expression.")
    choices: list[str] | None = Field(None, min_length=1, description="What the person may answer.")
    timeout_s: float | None = Field(None, gt=0, description="How long the person has to answer.")
    default: Any = Field(None, description="The answer once that time is over.")
    for_each: Expression | None = Field(None, description="A list. The node runs once for each `item`.")
    concurrency: int | None = Field(None, gt=0, description="Items in work at once. Default: all.")
    max_failures: int = Field(0, ge=0, description="The node fails if more items than this do.")

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        given = self.model_dump(by_alias=True, exclude_none=True)
        kinds = [kind for kind in _KINDS if kind in given]
        if len(kinds) != 1:
            raise ValueError("a node has exactly one of `agent`, `team`, `tool` and `person`")
        for field, allowed in _ONLY_FOR.items():
            if field in given and kinds[0] not in allowed:
                raise ValueError(f"`{field}` means nothing to a node with `{kinds[0]}`")
        return self


class Edge(Form):
    sources: Names = Field(alias="from", min_length=1, max_length=MAX_NODES, description="A node, or a list.")
    targets: Names = Field(alias="to", min_length=1, max_length=MAX_NODES, description="A node, or a list.")
    when: Expression | None = Field(None, description="A condition. Default: always.")
    max_loops: int | None = Field(None, gt=0, le=1000, description="How often it may lead back.")
    on_error: bool = Field(False, description="It is taken when its node fails, and only then.")


def check_parts(
    nodes: Mapping[str, Node], edges: list[Edge], output: str | None, agents: list[Agent]
) -> None:
    """Refuse any name that refers to nothing, and any expression that cannot be read."""
    roster = {agent.name: agent for agent in agents}

    def expression(source: Any, *path: str | int, item: bool = False) -> None:
        if isinstance(source, str):
            from folkmoot.teamwork.graphs.expressions import check

            with within(*path):
                check(source, [*nodes, "input", "visits", "errors", *["item"] * item])

    def refer(names: list[str], also: list[str], *path: str | int) -> None:
        for name in names:
            if name not in nodes and name not in also:
                raise InvalidInput(unknown("node", name, [*nodes, *also]), path)

    for name, node in nodes.items():
        if node.agent and node.agent not in roster:
            raise InvalidInput(unknown("agent", node.agent, roster), ("nodes", name, "agent"))
        if node.team and node.team not in (teams := [agent.name for agent in agents if agent.team]):
            problem = f"{unknown('team', node.team, teams)} (a team is declared under `agents`)"
            raise InvalidInput(problem, ("nodes", name, "team"))
        if node.shape:
            from folkmoot.models.structured import check_asks_something  # jsonschema is slow to import

            with within("nodes", name, "schema"):
                check_asks_something(node.shape)
        refer(node.sees or [], ["input"], "nodes", name, "sees")
        expression(node.for_each, "nodes", name, "for_each")
        for key, value in (node.arguments or {}).items():
            expression(value, "nodes", name, "arguments", key, item=bool(node.for_each))
    if sum(len(edge.sources) * len(edge.targets) for edge in edges) > MAX_EDGES:
        raise InvalidInput(f"a graph has at most {MAX_EDGES:,} edges", ("edges",))
    for index, edge in enumerate(edges):
        refer(edge.sources, [], "edges", index, "from")
        refer(edge.targets, [END], "edges", index, "to")
        expression(edge.when, "edges", index, "when")
    expression(output, "output")
