import json
from typing import Any

import click

from folkmoot.config.operator import load_config
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.shipped import FILES, shipped_team
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.validation import unknown
from folkmoot_services.cli import completing
from folkmoot_services.cli.live.passages import Passage
from folkmoot_services.cli.live.screen import Screen
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import print_json
from folkmoot_services.cli.stack import request

Json = dict[str, Any]


@click.command()
@click.argument("name", required=False, shell_complete=completing.patterns)
@json_option("Print a JSON list, or one object for NAME.")
def command(name: str | None, as_json: bool) -> None:
    """List the patterns, or show one with its options and default roster.

    With FOLKMOOT_NATS_URL set, they are that stack's. Otherwise no stack is needed.

    \b
    Example:
      folkmoot patterns debate
    """
    patterns = {pattern["name"]: pattern for pattern in _patterns(Settings.from_env())}
    if name in FILES:
        patterns[name] = known_patterns()[shipped_team(name).pattern].describe()
        if own := shipped_team(name).agents:
            patterns[name] |= {"name": name, "agents": [agent.name for agent in own]}
    if name and name not in patterns:
        raise InvalidInput(unknown("pattern", name, patterns), code="unknown_pattern")
    if as_json:
        print_json(patterns[name] if name else list(patterns.values()))
        return
    screen = Screen()
    for passage in _details(patterns[name]) if name else map(_overview, patterns.values()):
        screen.print(passage)
    if not name:
        screen.print(Passage("Shipped teams, which need --doc", "bold", texts=((", ".join(FILES), ""),)))


def _patterns(settings: Settings) -> list[Json]:
    if settings.nats_url:
        return list(request("read", "patterns")["patterns"])
    load_config(settings)  # its modules may declare more
    return [pattern.describe() for pattern in known_patterns().values() if not pattern.needs_documents]


def _overview(pattern: Json) -> Passage:
    notes = [("Best for", pattern["best_for"]), ("Trade-off", pattern["trade_off"])]
    texts = [(pattern["summary"], ""), *((f"{label}: {note}", "dim") for label, note in notes if note)]
    return Passage(pattern["name"], "bold cyan", texts=tuple(texts))


def _details(pattern: Json) -> list[Passage]:
    roster = [(", ".join(pattern["agents"]), "")]
    if pattern["roles"]:
        roster.append((f"Roles that an agent can take: {', '.join(pattern['roles'])}", "dim"))
    options = []
    for name, schema in pattern["options"].items():
        default = f", by default {json.dumps(schema['default'])}" if schema.get("default") is not None else ""
        options.append((f"{name}: {_kind(schema)}{default}", ""))
        if description := schema.get("description"):
            options.append((f"  {description}", "dim"))
    reading = tuple((f"{source['title']}: {source['url']}", "") for source in pattern["references"])
    return [
        _overview(pattern),
        Passage("Default roster", "bold", texts=tuple(roster)),
        Passage("Options", "bold", texts=tuple(options or [("None.", "")])),
        *([Passage("Further reading", "bold", texts=reading)] if reading else []),
    ]


def _kind(schema: Json) -> str:
    if "anyOf" in schema:
        return " or ".join(_kind(choice) for choice in schema["anyOf"] if choice.get("type") != "null")
    return " | ".join(map(str, schema.get("enum", [schema.get("type", "any value")])))
