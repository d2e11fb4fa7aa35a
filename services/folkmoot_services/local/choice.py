"""The default model and the operator's file that a local stack runs with."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from folkmoot.config.credentials import without_credentials
from folkmoot.config.files import reading
from folkmoot.config.operator import operators_file
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.models.names import DEFAULT_LOCAL_MODEL
from folkmoot.models.types import LOCAL
from folkmoot_services.local.supervisor import CHOICE_VARIABLE

_BETTER = "set FOLKMOOT_MODEL, for example to openai/gpt-5.4-mini with OPENAI_API_KEY"


@dataclass(frozen=True)
class Choice:
    model: str | None = None
    url: str | None = None
    config: str | None = None
    digest: str | None = None  # of the operator's file, and of the teams and modules beside it
    config_has_models: bool = False

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """What this process's environment asks for."""
        if not (path := operators_file(settings)):
            return cls(settings.model, settings.model_url)
        with reading(path) as content:
            keys = content if isinstance(content, dict) else {}
        has_models = bool(keys.get("default_model") or _chats(keys.get("models")))
        files = filter(os.path.isfile, [path, *_named_in(keys, path.parent)])
        digest = hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
        return cls(settings.model, settings.model_url, str(path.absolute()), digest, has_models)

    @property
    def is_open(self) -> bool:
        return not (self.model or self.url or self.config_has_models)

    def settled(self, model: str | None) -> Self:
        """What to start a stack with, so that a task may name `model`."""
        if model and model != self.model and (self.is_open or model.startswith(LOCAL)):
            return replace(self, model=model, url=None)
        return replace(self, model=DEFAULT_LOCAL_MODEL) if self.is_open else self

    def reread(self) -> Self:
        """For a stack that starts again, and so reads the files as they are now."""
        if not self.config:
            return self
        return replace(self, digest=self.of(Settings(config=Path(self.config))).digest)

    @property
    def environment(self) -> dict[str, str]:
        return {
            "FOLKMOOT_MODEL": self.model or "",
            "FOLKMOOT_MODEL_URL": self.url or "",
            "FOLKMOOT_CONFIG": self.config or "",
            CHOICE_VARIABLE: json.dumps(asdict(self)),
        }

    def check(self, running: Self, model: str | None) -> None:
        """Refuse a running stack that differs from what was asked for. If no model was, name its own."""
        self.refuse_another(running, model)
        if not model and not self.model and (running.model or not self.config):
            if self.is_open and running.model == DEFAULT_LOCAL_MODEL:
                announce_default()
            else:
                say_once(f"Joined the running local stack, which has {running._in_words()}.")

    def refuse_another(self, running: Self, model: str | None = None) -> None:
        if self.config and self.digest != running.digest:
            if self.config == running.config:
                raise _mismatch(f"an earlier version of {self.config}, or of a team or module that it names")
            raise _mismatch(f"no operator's file like {self.config}")
        own_default = not (model and model.startswith(LOCAL)) and (self.model or self.url)
        if own_default and (self.model, self.url) != (running.model, running.url):
            raise _mismatch(f"{running._in_words()}, and this environment asks for {self._in_words()}")

    def _in_words(self) -> str:
        if not self.model:
            return f"the models of {self.config}" if self.config_has_models else "no model"
        return f"the model {self.model}" + (f" at {without_credentials(self.url)}" if self.url else "")


def _named_in(keys: dict[str, Any], folder: Path) -> Iterator[Path]:
    """The services read these once. The keys have not been checked, as that would run the modules."""
    teams, modules = keys.get("teams"), keys.get("modules")
    if isinstance(teams, dict):
        yield from (folder / team for team in teams.values() if isinstance(team, str))
    for module in modules if isinstance(modules, list) else [modules]:
        if isinstance(module, str) and all(map(str.isidentifier, parts := module.split("."))):
            yield folder.joinpath(*parts).with_suffix(".py")
            yield from sorted(folder.joinpath(*parts).rglob("*.py"))


def _chats(models: object) -> bool:
    """Whether any of them is more than an embedding model."""
    specs = models.values() if isinstance(models, dict) else ()
    return any(not (isinstance(spec, dict) and spec.get("embedding")) for spec in specs)


def _mismatch(what: str) -> InvalidInput:
    return InvalidInput(
        f"the local stack is already running with {what}. Stop `folkmoot up` if that runs it, or else let "
        "the commands and runs that use it end. Or set FOLKMOOT_DATA_DIR to start a second one",
        code="other_stack",
    )


def announce_default() -> None:
    if find_spec("mistralrs"):
        say_once(f"No model is set, so the small {DEFAULT_LOCAL_MODEL} answers. For a better one, {_BETTER}.")
    else:
        say_once(f"No model is set. For a small local one, pip install 'folkmoot[local]'. Or {_BETTER}.")


@cache
def say_once(message: str) -> None:
    print(message, file=sys.stderr)
