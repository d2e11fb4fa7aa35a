"""Turns the team that a task asks for into one with nothing left open, or says why it cannot be had."""

from collections.abc import Mapping, Sequence

from folkmoot.config.budgets import Budget
from folkmoot.config.operator import Config
from folkmoot.errors import InvalidInput, within
from folkmoot.models.names import offered_spec
from folkmoot.resolving.equipping import Outfitter
from folkmoot.resolving.roster import cast_roster
from folkmoot.shipped import FILES, over_shipped
from folkmoot.task import Document
from folkmoot.team import Agent, Team
from folkmoot.teamwork.pattern import Options, Pattern
from folkmoot.tools.choosing import GROUPS
from folkmoot.tools.declaring import known_tools
from folkmoot.tools.info import BUILT_IN, ToolInfo
from folkmoot.validation import parse, unknown

MAX_TEAM_DEPTH = 8
MAX_TEAMS = 1000

_OPEN_TO_TASKS = {"pattern", "model", "embedding", "options", "limits", "output_schema"}

Path = tuple[str | int, ...]


class Resolver:
    """Resolves one task's team. `models` then tells where each model in it was first named."""

    def __init__(
        self,
        patterns: Mapping[str, Pattern],
        config: Config,
        tools: Mapping[str, ToolInfo] | None = None,
        documents: Sequence[Document] | None = None,  # None where a team is checked without a task
    ) -> None:
        if tools is None:
            tools = {name: tool.info for name, tool in known_tools().items()}
        self._outfitter = Outfitter(tools, config.tools)
        self._documents = documents or ()
        self._for_a_task = documents is not None
        self.tools = self._outfitter.chosen
        self._patterns = patterns
        self._config = config
        self._teams = 0
        self.models: dict[str, Path] = {}

    def name_of(self, asked: str | Team) -> str | None:
        """None unless it is one of the operator's teams, as it is."""
        name = asked if isinstance(asked, str) else asked.pattern
        return name if name in self._config.teams and asked in (name, Team(pattern=name)) else None

    def resolve(self, asked: str | Team, budget: Budget | None = None) -> Team:
        team = Team(pattern=asked) if isinstance(asked, str) else asked
        if not (self._config.inline_teams or self.name_of(team)):
            choices = ", ".join(self._config.teams) or "none"
            raise InvalidInput(f"this stack runs only its own teams, as they are: {choices}")
        self._config.ceilings.check(team.limits)
        team = self._resolve(team, None, (), ())
        for outer in team.walk():
            for agent in outer.everyone:
                if agent.team:
                    agent.team.embedding = agent.team.embedding or outer.embedding
        team.limits = self._config.ceilings.bound(team.limits)
        if budget:
            team.limits = budget.metering(team.limits)
        self._outfitter.hand_out_documents(team, self._documents)
        for name in self.tools.keys() & GROUPS["documents"] if self._documents else ():
            if (source := self.tools[name].source) != BUILT_IN:
                raise InvalidInput(
                    f"both Folkmoot, for the task's documents, and {source} offer a tool named {name!r}; "
                    "give that one another name"
                )
        self._outfitter.check_allowances(team)
        return team

    def _resolve(self, team: Team, model: str | None, path: Path, inside: tuple[str, ...]) -> Team:
        self._teams += 1
        if path.count("team") > MAX_TEAM_DEPTH or self._teams > MAX_TEAMS:
            raise InvalidInput(f"teams may nest {MAX_TEAM_DEPTH} deep, and be {MAX_TEAMS:,} in all", path)
        if team.pattern in self._config.teams and team.pattern not in inside:
            inside = (*inside, team.pattern)
            return self._resolve(self._named(team, path), model, path, inside)
        if team.pattern in FILES:
            if not self._documents and self._for_a_task:
                problem = (
                    f"{team.pattern} needs documents to check against: give the task some, as with --doc"
                )
                raise InvalidInput(problem, path, "no_documents")
            team = over_shipped(team)
        pattern = self._patterns.get(team.pattern)
        if pattern is None:
            if team.pattern in inside:
                raise InvalidInput(f"the team {team.pattern!r} contains itself", path)
            known = [*self._patterns, *self._config.teams, *FILES]
            raise InvalidInput(unknown("pattern", team.pattern, known), (*path, "pattern"), "unknown_pattern")
        model = team.model or model or self._config.default_model

        def resolved(agent: Agent, *here: str | int) -> Agent:
            own = self._model(
                agent.model or model, (*path, *here, "model") if agent.model else (*path, "model")
            )
            inner = agent.team and self._resolve(agent.team, own, (*path, *here, "team"), inside)
            return agent.model_copy(update={"model": own, "team": inner})

        with within(*path):
            roster = cast_roster(pattern, team.agents)
        agents = [resolved(agent, "agents", index) for index, agent in enumerate(roster)]
        model = model or agents[0].model
        hooks = [
            hook.model_copy(
                update={"guardian": hook.guardian and resolved(hook.guardian, "hooks", index, "guardian")}
            )
            for index, hook in enumerate(team.hooks)
        ]
        if team.output_schema:
            from folkmoot.models.structured import check_asks_something  # jsonschema is slow to import

            with within(*path, "output_schema"):
                check_asks_something(team.output_schema)
        if team.embedding:
            self._model(team.embedding, (*path, "embedding"), embeds=True)
        judge = team.judge.model_copy()
        judge.model = self._model(judge.model or model, (*path, *["judge"] * bool(judge.model), "model"))
        if judge.quick_model:
            self._model(judge.quick_model, (*path, "judge", "quick_model"))
        team = team.model_copy(
            update={
                "model": self._model(model, (*path, "model")),
                "agents": agents,
                "judge": judge,
                "hooks": hooks,
            }
        )
        with within(*path):
            self._outfitter.equip(team)
        if pattern.hosted:
            with within(*path, "options"):
                self._outfitter.provide((pattern.options or Options)().tools(), guardian="guardian" in path)
            return team
        with within(*path, "options"):
            options = parse(pattern.options or Options, team.options)
            self._outfitter.provide(options.tools(), guardian="guardian" in path)
        with within(*path):
            options.check(team)
        team.options = options.model_dump(mode="json", by_alias=True)
        return team

    def _named(self, team: Team, path: Path) -> Team:
        """The operator's team. A task may set what is open to tasks, but only tighten its limits."""
        offered = self._config.teams[team.pattern]
        offered = over_shipped(offered) if offered.pattern in FILES else offered
        for field in sorted(team.model_fields_set - _OPEN_TO_TASKS):
            if getattr(team, field) != Team.model_fields[field].default:
                raise InvalidInput(f"{team.pattern!r} is a named team, and has its own", (*path, field))
        limits = offered.limits.model_dump()
        for name, value in team.limits.model_dump(exclude_unset=True, exclude_none=True).items():
            limits[name] = min(value, limits[name] or value)
        return offered.model_copy(
            update={
                "model": team.model or offered.model,
                "embedding": team.embedding or offered.embedding,
                "options": offered.options | team.options,
                "output_schema": team.output_schema or offered.output_schema,
                "limits": offered.limits.model_copy(update=limits),
            }
        )

    def _model(self, name: str | None, path: Path, *, embeds: bool = False) -> str:
        config = self._config
        if name is None:
            raise InvalidInput("no model is named, and the stack has no FOLKMOOT_MODEL", path, "no_model")
        if config.allow_models is not None and name not in (*config.allow_models, config.default_model):
            raise InvalidInput(unknown("model", name, config.allow_models), path, "unknown_model")
        if (spec := offered_spec(name, config.models)) and spec.embedding != embeds:
            problem = "has no `embedding: true` in the operator's file" if embeds else "makes only embeddings"
            raise InvalidInput(f"the model {name!r} {problem}", path, "unknown_model")
        for used in (name, *config.fallbacks(name)):
            self.models.setdefault(used, path)
        return name
