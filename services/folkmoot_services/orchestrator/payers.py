"""Decides whose key pays for each model of a run."""

from collections.abc import Collection
from difflib import get_close_matches

from folkmoot.config.operator import Config
from folkmoot.errors import InvalidInput
from folkmoot.journal.entries import Accepted
from folkmoot.models.names import KEY_VARIABLES, key_name, needs_servers_key


def check_key_names(config: Config, brought: Collection[str]) -> None:
    """A misspelt name would pass the bill to the operator. It is not quoted, as it may be part of a key."""
    for name in brought:
        known = {*KEY_VARIABLES, *(spec.own_key for spec in config.models.values() if spec.own_key)}
        if name not in known:
            near = get_close_matches(name, known, n=1)
            hint = f"did you mean {near[0]!r}?" if near else "`key_names` in the list of models has the names"
            raise InvalidInput(f"one of your keys has a name that no model takes; {hint}", code="bad_key")


def own_key_for(config: Config, model: str, brought: Collection[str]) -> str | None:
    """The name of the caller's key that this model is to be called with, if any."""
    name = key_name(model, config.models)
    if name in brought:
        return name
    if config.own_keys_only and name:
        raise InvalidInput(
            f"this stack uses no key of its own, so {model!r} needs your key for {name}", code="missing_key"
        )
    if config.own_keys_only and (spec := config.models.get(model)) and needs_servers_key(spec):
        raise InvalidInput(
            f"this stack uses no key of its own, and {model!r} takes no other", code="missing_key"
        )
    return None


def check_same_payer(parent: Accepted, child: Accepted, config: Config) -> None:
    """A fork or a retry must not pass a caller's bill to the operator unasked."""
    for model, info in child.models.items():
        if not info.own_key and (name := key_name(model, config.models)) in parent.keys:
            raise InvalidInput(
                f"the run {parent.id!r} used its caller's own key for {name}; bring one again",
                code="missing_key",
            )
