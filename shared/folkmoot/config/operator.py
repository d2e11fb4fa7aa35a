"""The operator's file: what tasks may refer to, and the rules that they cannot loosen."""

import importlib
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from folkmoot.config.budgets import Budget, Ceilings
from folkmoot.config.files import reading
from folkmoot.config.settings import Settings, env
from folkmoot.config.tokens import Token, TokenName
from folkmoot.errors import InvalidInput, within
from folkmoot.models.names import DEFAULT_LOCAL_MODEL, key_name
from folkmoot.models.types import ModelInfo, ModelSpec
from folkmoot.team import Name, Names, Team
from folkmoot.tools.a2a_spec import A2aAgent
from folkmoot.tools.info import ToolRule
from folkmoot.tools.mcp_spec import McpServer, ServerName
from folkmoot.validation import Form, parse, unknown

if TYPE_CHECKING:
    from folkmoot.telemetry.redaction import Redactor

DEFAULT_FILE = Path("folkmoot.yaml")


class _ModelForm(ModelSpec, Form):
    pass


class Config(Form):
    models: dict[Name, _ModelForm] = Field({}, description="Models by the names that tasks use.")
    default_model: Name | None = Field(None, description="Used where `FOLKMOOT_MODEL` is unset.")
    allow_models: Names | None = Field(None, description="The only models that tasks may name.")
    modules: Names = Field([], description="Python modules with one's own tools, agents and patterns.")
    mcp_servers: dict[ServerName, McpServer] = Field({}, description="Their tools are named `server.tool`.")
    a2a_agents: dict[ServerName, A2aAgent] = Field({}, description="Remote agents that teams may include.")
    tools: dict[Name, ToolRule] = Field({}, description="Rules for tools, which hold for every team.")
    teams: dict[Name, Team] = Field({}, description="Teams by name: a team, or the path of its file.")
    inline_teams: bool = Field(True, description="`false`: tasks may name only the teams above.")
    own_keys_only: bool = Field(False, description="`true`: no model is called with a key of the stack's.")
    budgets: dict[Name, Budget] = Field(
        {}, description="Budgets that span runs, by the names that tasks use."
    )
    tokens: dict[TokenName, Token] = Field({}, description="Who may call the gateway.")
    ceilings: Ceilings = Field(Ceilings(), description="The highest limits that a task may have.")
    max_waiting_runs: int = Field(100_000, gt=0, description="Runs of the same patterns that may be queued.")
    max_runs_per_minute: int = Field(120_000, gt=0, description="New runs that the stack accepts.")
    retention_days: float = Field(30, gt=0, description="How long a finished run is kept.")
    redact: Name | None = Field(
        None, description="`module:function`. Rewrites text bound for traces and logs."
    )

    def redactor(self) -> "Redactor | None":
        if self.redact is None:
            return None
        from folkmoot.telemetry.redaction import Redactor

        with within("redact"):
            return Redactor(self.redact)

    def budget(self, name: str | None) -> Budget | None:
        if name is not None and name not in self.budgets:
            raise InvalidInput(unknown("budget", name, self.budgets), ("budget",), "unknown_budget")
        return self.budgets.get(name or "")

    def needs_own_key(self, model: str) -> bool:
        return self.own_keys_only and key_name(model, self.models) is not None

    def routed(self, model: str, info: ModelInfo) -> ModelInfo:
        spec = self.models.get(model)
        return (
            info.model_copy(update={"metered": spec.is_metered, "fallback": spec.fallback}) if spec else info
        )

    def fallbacks(self, model: str) -> list[str]:
        """The models that stand in for this one, in order."""
        chain = [model]
        while (spec := self.models.get(chain[-1])) and spec.fallback:
            if spec.fallback not in self.models:
                raise InvalidInput(unknown("model", spec.fallback, self.models))
            if spec.embedding or self.models[spec.fallback].embedding:
                raise InvalidInput(
                    "an embedding model neither has nor is a fallback: no two have the same vectors"
                )
            if spec.fallback in chain:
                raise InvalidInput(f"fallbacks go round in a circle: {' > '.join([*chain, spec.fallback])}")
            chain.append(spec.fallback)
        return chain[1:]


def operators_file(settings: Settings) -> Path | None:
    if settings.config or DEFAULT_FILE.exists():
        return settings.config or DEFAULT_FILE
    if (misnamed := DEFAULT_FILE.with_suffix(".yml")).exists():  # its rules would silently not hold
        raise InvalidInput(f"{misnamed} is not read: rename it to {DEFAULT_FILE}, or set FOLKMOOT_CONFIG")
    return None


def load_config(settings: Settings) -> Config:
    """Read the operator's file, import its modules, and add the default model from the environment."""
    config = _read(path) if (path := operators_file(settings)) else Config()
    default = config.default_model = settings.model or config.default_model
    if settings.model_url and default in (None, DEFAULT_LOCAL_MODEL):
        raise InvalidInput("FOLKMOOT_MODEL_URL is set; set FOLKMOOT_MODEL to the model's name at that server")
    if default and default not in config.models:
        # A provider's own key is never sent to another server unasked.
        key = "FOLKMOOT_MODEL_KEY" if env("FOLKMOOT_MODEL_KEY") else None
        config.models[default] = _ModelForm(model=default, url=settings.model_url, api_key_env=key)
    return config


def load_tokens(settings: Settings) -> dict[str, Token]:
    """The gateway's part of the operator's file. It needs neither the modules nor the teams' files."""
    if not (path := operators_file(settings)):
        return {}
    with reading(path) as content:
        config = parse(Config, content | {"teams": {}} if isinstance(content, dict) else content)
        _check_tokens(config)
        return config.tokens


def _check_tokens(config: Config) -> None:
    for name, token in config.tokens.items():
        with within("tokens", name):
            config.budget(token.budget)


def load_team(path: Path) -> Team:
    with reading(path) as content:
        return parse(Team, content)


def _read(path: Path) -> Config:
    with reading(path) as content:
        teams = content.get("teams") if isinstance(content, dict) else None
        for name, team in teams.items() if isinstance(teams, dict) else ():
            content["teams"][name] = _team_or_file(team, path.parent, name)
        config = parse(Config, content)
        for index, name in enumerate(config.allow_models or ()):
            if name not in config.models and "/" not in name:
                raise InvalidInput(unknown("model", name, config.models), ("allow_models", index))
        if (
            config.default_model
            and "/" not in config.default_model
            and config.default_model not in config.models
            and not env("FOLKMOOT_MODEL_URL")
        ):
            raise InvalidInput(unknown("model", config.default_model, config.models), ("default_model",))
        for name, budget in config.budgets.items():
            if budget.per == "batch":
                raise InvalidInput("must be 'day' or 'month'", ("budgets", name, "per"))
        _check_tokens(config)
        for name in config.models:
            with within("models", name, "fallback"):
                config.fallbacks(name)
        for server in config.mcp_servers.values():
            server.cwd = path.parent.absolute() / server.cwd.expanduser()
        if config.modules or config.redact:
            sys.path.append(str(path.parent.absolute()))
        for index, module in enumerate(config.modules):
            try:
                with redirect_stdout(sys.stderr):  # a command's own output may be JSON
                    importlib.import_module(module)
            except (Exception, SystemExit) as error:
                problem = f"cannot import {module}: {_import_fault(module, error)}"
                raise InvalidInput(problem, ("modules", index)) from error
        config.redactor()
        return config


def _team_or_file(team: Any, folder: Path, name: str) -> Any:
    try:
        return load_team(folder / team) if isinstance(team, str) else team
    except InvalidInput as error:
        raise error.under("teams", name) from None


def _import_fault(module: str, error: BaseException) -> str:
    """With the line in the user's own module, since no traceback is shown."""
    fault = f"{type(error).__name__}: {error}"
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__") == module:
            return f"{frame.f_code.co_filename}:{line}: {fault}"
    if isinstance(error, ModuleNotFoundError):
        return f"{fault}. Put it beside this file or install it, and name it without .py"
    return fault  # a syntax error has its own file and line
