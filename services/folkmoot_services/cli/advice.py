"""What to do about an error, where the command line knows more than whoever raised it."""

import os
import re

from folkmoot.config.operator import DEFAULT_FILE
from folkmoot.config.settings import env
from folkmoot.errors import FolkmootError


def advice_on(error: FolkmootError) -> str | None:
    if error.message.startswith("there is no run"):
        return "`folkmoot ls` lists the runs."
    if named := re.match(r"team(?:\.pattern)?: unknown pattern '(.+?)';", error.message):
        for file in (named[1] + ending for ending in (".yaml", ".yml", ".json")):
            if os.path.isfile(file):  # noqa: PTH113 pathlib raises for a name that is too long
                return f"For the team file, write {file} in full."
        if " " in named[1]:
            return "The team comes first, and then its input."
    if error.code in ("unknown_pattern", "unknown_tool") and "did you mean" not in error.message:
        return on_a_missing_project()
    if f"Unknown model {env('FOLKMOOT_MODEL')!r}" in error.message and not env("FOLKMOOT_MODEL_URL"):
        return "For a model on your own OpenAI-compatible server, set FOLKMOOT_MODEL_URL too."
    return None


def on_a_missing_project() -> str | None:
    if env("FOLKMOOT_NATS_URL") or env("FOLKMOOT_CONFIG") or DEFAULT_FILE.exists():
        return None
    return (
        f"Your own teams, tools and patterns are named in {DEFAULT_FILE}, and this folder has none. "
        "Go to the project's folder, or set FOLKMOOT_CONFIG."
    )
