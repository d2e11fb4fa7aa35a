"""Gives the agents of a team their tools, and refuses what could not be done safely."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from folkmoot.errors import InvalidInput, within
from folkmoot.task import Document
from folkmoot.team import Agent, Team
from folkmoot.tools.choosing import GROUPS, Toolbox, provider_name
from folkmoot.tools.info import WEB_SEARCH, ToolInfo, ToolRule

INLINE_DOCUMENT_CHARS = 20_000  # up to this, documents go into the prompts whole


class Outfitter:
    """Changes a team in place, so it takes only the copies that resolving makes."""

    def __init__(self, offered: Mapping[str, ToolInfo], rules: Mapping[str, ToolRule]) -> None:
        self._box = Toolbox(offered, rules)
        self._mentions = Toolbox(offered, rules)  # naming a tool in a rule gives it to nobody
        self.chosen = self._box.chosen

    def equip(self, team: Team) -> None:
        names = {agent.name for agent in team.agents}
        for index, agent in enumerate(team.agents):
            if agent.tools or agent.function or agent.memory:
                with within("agents", index):
                    self._equip(agent, names)
        for index, hook in enumerate(team.hooks):
            with within("hooks", index, "tools"):
                if hook.tools is not None and not (hook.tools and hook.when == "tool_call"):
                    raise InvalidInput(
                        "with this the hook would check nothing. Leave it out, or name the calls that "
                        "`when: tool_call` checks. A guardian's own tools go under `guardian`"
                    )
                hook.tools = hook.tools and [
                    found for name in hook.tools for found in self._mentions.expand(name, names)
                ]
                if WEB_SEARCH in (hook.tools or ()):
                    raise InvalidInput(f"{WEB_SEARCH} happens inside the provider, so no hook can check it")
            if hook.guardian:
                with within("hooks", index, "guardian"):
                    self._equip_guardian(hook.guardian)
        with within("approvals"):
            team.approvals = {
                found: rule
                for name, rule in team.approvals.items()
                for found in self._mentions.expand(name, names)
            }
            if WEB_SEARCH in team.approvals:
                raise InvalidInput(
                    f"{WEB_SEARCH} happens inside the provider, so nobody can approve it first"
                )
        try:
            if uses := {agent.name: names & set(agent.tools) for agent in team.agents if agent.tools}:
                TopologicalSorter(uses).prepare()
        except CycleError as cycle:
            raise InvalidInput(
                f"agents are each other's tools: {' > '.join(cycle.args[1])}", ("agents",)
            ) from None

    def provide(self, tools: Iterable[str], *, guardian: bool) -> None:
        for name in tools:
            if len(found := self._box.expand(name)) > 1 or not self.chosen[found[0]].queue:
                raise InvalidInput(f"{name!r} is not one tool of a worker; only an agent can use it")
            if guardian:
                self._check_read_only(found[0], ())

    def hand_out_documents(self, team: Team, documents: Sequence[Document]) -> None:
        """Unless the team says who searches them, all do, if the documents are too long to be shown."""
        if (
            self.chosen.keys() & GROUPS["documents"]
            or sum(len(d.text) for d in documents) <= INLINE_DOCUMENT_CHARS
        ):
            return
        for inner in team.walk():
            for agent in inner.agents:
                if not (agent.team or agent.function):
                    agent.tools = [*agent.tools, *self._box.expand("documents")]

    def check_allowances(self, team: Team) -> None:
        for limited in team.walk():
            for inner in limited.walk() if limited.limits.max_tokens or limited.limits.max_cost_usd else ():
                for agent in inner.everyone:
                    for name in filter(None, [agent.function, WEB_SEARCH * (WEB_SEARCH in agent.tools)]):
                        if self.chosen[name].allowance is None:
                            raise InvalidInput(
                                f"nobody can know what {name} will spend, so the limit cannot be kept. "
                                f"Declare it under `tools` in the operator's file, as `{name}: "
                                "{allowance: {tokens: 5000, cost_usd: 0.05}}`",
                                ("limits",),
                                "no_allowance",
                            )

    def _equip(self, agent: Agent, teammates: set[str]) -> None:
        if agent.function:
            with within("function"):
                self._box.function(agent.function)
        tools: dict[str, str] = {}  # by the name that a provider gets
        for index, word in enumerate([*agent.tools, *["remember", "recall"] * bool(agent.memory)]):
            with within("tools", index):
                for name in self._box.expand(word, teammates):
                    if (other := tools.setdefault(provider_name(name), name)) != name:
                        both = " and ".join(f"{tool!r} of {self._box.source(tool)}" for tool in (other, name))
                        raise InvalidInput(f"a model could not tell {both} apart")
        agent.tools = list(tools.values())
        for name in filter(None, [agent.function, WEB_SEARCH * (WEB_SEARCH in agent.tools)]):
            if self.chosen[name].approval:
                raise InvalidInput(
                    f"the operator requires approval of {name}, which only a tool's call can wait for"
                )

    def _equip_guardian(self, guardian: Agent) -> None:
        self._equip(guardian, set())
        for inner in [
            guardian,
            *(agent for team in (guardian.team.walk() if guardian.team else ()) for agent in team.agents),
        ]:
            for name in inner.tools:
                self._check_read_only(name, ("tools",))

    def _check_read_only(self, name: str, path: tuple[str, ...]) -> None:
        if name in self.chosen and not self.chosen[name].read_only:
            raise InvalidInput(f"a guardian may have only read-only tools, and {name!r} is not one", path)
