"""What a worker says of itself when the stack is checked. It makes no model call."""

import hashlib
from importlib.metadata import version

from pydantic import BaseModel

from folkmoot.config.operator import Config
from folkmoot.models.catalog import Models
from folkmoot.models.types import ModelError


class Checkup(BaseModel):
    """RESPONSE to a DISCOVERY on a worker's own subject."""

    version: str
    models_digest: str | None = None
    problems: dict[str, str | None] = {}  # by model: why this process cannot call it


async def examine(config: Config, models: Models | None) -> Checkup:
    """`models` is None in a service that calls none."""
    checkup = Checkup(version=version("folkmoot"))
    if models and config.models:
        checkup.models_digest = models_digest(config)
        for name in dict.fromkeys([*config.models, *(config.allow_models or ())]):
            try:
                await models.describe(name, own_key=config.needs_own_key(name))
                checkup.problems[name] = None
            except ModelError as error:
                checkup.problems[name] = str(error)
    return checkup


def models_digest(config: Config) -> str:
    """Without what can hold a key, or differ where the keys are."""
    hidden = {"models": {"__all__": {"url", "api_base", "api_key_env", "params"}}}
    offered = config.model_dump_json(include={"models", "default_model"}, exclude=hidden)
    return hashlib.sha256(offered.encode()).hexdigest()[:12]
