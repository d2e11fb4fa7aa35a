"""Which model names a task may use on its own, and what a wrong name probably meant."""

import json
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from importlib.metadata import distribution

from folkmoot.models.keys import key_in, param_secrets, url_secrets
from folkmoot.models.types import LOCAL, ModelError, ModelSpec

LATENT_EXTRA = "the `latent` extra: pip install 'folkmoot[latent]'"
DEFAULT_LOCAL_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"

# The providers that a task may name: each has a fixed or operator-set address and is opened by a key alone.
# The rest of litellm's include remote agents, keyless servers and clouds with ambient credentials.
_NAMED_ALIKE = """ai21 anthropic azure cerebras codestral cohere dashscope deepinfra deepseek fireworks_ai
    groq minimax mistral moonshot nebius novita nvidia_nim openai openrouter sambanova vercel_ai_gateway
    volcengine xai zai"""
KEY_VARIABLES: dict[str, tuple[str, ...]] = {
    provider: (f"{provider.upper()}_API_KEY",) for provider in _NAMED_ALIKE.split()
} | {
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "perplexity": ("PERPLEXITYAI_API_KEY", "PERPLEXITY_API_KEY"),
    "together_ai": ("TOGETHERAI_API_KEY", "TOGETHER_API_KEY", "TOGETHER_AI_API_KEY"),
}

# Some providers put the name into the request's path, so it cannot hold "..", "//", "?", "#" or "%".
_PLAIN_NAME = re.compile(r"\w[\w.:@+-]*(/\w[\w.:@+-]*)*", re.ASCII)
_LONGEST_NAME = 200


def key_variable(provider: str) -> str:
    """The provider's variable that is set, or else its usual one."""
    variables = KEY_VARIABLES[provider]
    return next(filter(key_in, variables), variables[0])


def open_to_tasks(name: str) -> bool:
    provider, _, model = name.partition("/")
    return provider in KEY_VARIABLES and len(name) <= _LONGEST_NAME and bool(_PLAIN_NAME.fullmatch(model))


def offered_spec(name: str, offered: Mapping[str, ModelSpec]) -> ModelSpec | None:
    """By its alias. A local model also goes by its own name."""
    alike = (spec for spec in offered.values() if spec.is_local and spec.model == name)
    return offered.get(name) or next(alike, None)


def key_name(model: str, offered: Mapping[str, ModelSpec]) -> str | None:
    """Which of a caller's keys may go to this model. A provider's goes to no other address unasked."""
    spec = offered.get(model)
    if spec and (spec.own_key or spec.url or spec.api_base):
        return spec.own_key
    name = spec.model if spec else model
    return name.partition("/")[0] if open_to_tasks(name) else None


def needs_servers_key(spec: ModelSpec) -> bool:
    """Through litellm any model may, as it finds credentials of its own."""
    if spec.url:
        return bool(spec.api_key_env or any(url_secrets(spec.url)) or param_secrets(spec.params))
    return not spec.is_local


@cache
def _known_names() -> dict[str, str]:
    """Chat models by both spellings. Read from litellm's table, as importing it takes seconds."""
    table = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    names: dict[str, str] = {}
    for key, entry in json.loads(table.read_text()).items():
        provider = entry.get("litellm_provider")
        if provider in KEY_VARIABLES and entry.get("mode") in ("chat", "responses"):
            bare = key.removeprefix(f"{provider}/")
            names[f"{provider}/{bare}"] = f"{provider}/{bare}"
            if bare == key or bare not in names:
                names[bare] = f"{provider}/{bare}"
    return names


def near_match(name: str, offered: Iterable[str]) -> str | None:
    name = name[:_LONGEST_NAME].strip()
    aliases = {alias.casefold(): alias for alias in offered}
    if close := get_close_matches(name.casefold(), aliases, 1, 0.7):
        return aliases[close[0]]
    provider, slash, model = name.partition("/")
    misspelt = slash and provider not in KEY_VARIABLES
    if misspelt and (close := get_close_matches(provider.lower(), KEY_VARIABLES, 1, 0.75)):
        return f"{close[0]}/{model}"
    known = _known_names()
    close = get_close_matches((model if misspelt else name).lower(), known, 1, 0.8)
    return known[close[0]] if close else None


def unknown_model(name: str, offered: list[str]) -> ModelError:
    """Slow enough to belong in a thread."""
    if "://" in name:
        # Not quoted: it may hold credentials.
        return ModelError(
            "unknown_model", "A model's name cannot hold a URL. The operator sets that, as `url`."
        )
    words = f"Unknown model {name[:_LONGEST_NAME]!r}."
    if (match := near_match(name, offered)) and match != name:
        words += f" Did you mean {match!r}?"
    if name.startswith(LOCAL):
        words += " A local model must be offered by the operator, under `models` or as FOLKMOOT_MODEL."
    elif "/" in name and name.partition("/")[0] not in KEY_VARIABLES:
        words += " A model of this provider must be offered by the operator, under `models`."
    else:
        words += " A provider's model is written provider/name."
    if offered:
        words += f" On offer: {', '.join(offered)}."
    return ModelError("unknown_model", words)
