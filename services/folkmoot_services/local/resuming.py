"""Works out the local stack that can carry an earlier run on."""

from dataclasses import replace
from pathlib import Path

from folkmoot.config.settings import Settings
from folkmoot.models.names import open_to_tasks
from folkmoot.models.types import LOCAL
from folkmoot_services.local.choice import Choice
from folkmoot_services.local.history import choice_at
from folkmoot_services.local.home import Home


def choice_for(settings: Settings, accepted_at: float) -> Choice:
    return Choice(**choice_at(Home(settings.data_dir), accepted_at))


def as_it_began(settings: Settings, then: Choice, model: str | None = None) -> tuple[Settings, str | None]:
    """The settings and the model to join with. What the environment leaves open is as it was for the run.

    A model that the environment names is never swapped for another server, which would get its key.
    """
    if then.config and not settings.config and Path(then.config).exists():
        settings = replace(settings, config=Path(then.config))
    if not then.model:
        return settings, model
    if not then.url and then.model.startswith(LOCAL):
        return settings, then.model
    if not then.url and open_to_tasks(then.model):  # any stack with the key will do
        return settings, model or then.model
    if not settings.model_url and settings.model in (None, then.model):
        settings = replace(settings, model=then.model, model_url=then.url)
    return settings, None if model and model.startswith(LOCAL) else model
