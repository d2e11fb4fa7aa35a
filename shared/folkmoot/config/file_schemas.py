"""JSON Schemas of team files and the operator's file, from which editors complete and check them."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from folkmoot.config.operator import Config
from folkmoot.shipped import FILES
from folkmoot.team import Team
from folkmoot.teamwork.pattern import Options, known_patterns

Schema = dict[str, Any]


def team_schema(config: Config) -> Schema:
    return _schema(Team, "A Folkmoot team", config)


def operator_schema(config: Config) -> Schema:
    schema = _schema(Config, "Folkmoot's operator's file", config)
    teams = schema["$defs"]["Config"]["properties"]["teams"]
    teams["additionalProperties"] = {"anyOf": [teams["additionalProperties"], {"type": "string"}]}
    return schema


def _schema(root: type[Team | Config], title: str, config: Config) -> Schema:
    """With the patterns that this process knows, and each one's options."""
    patterns = known_patterns()
    options = {name: pattern.options or Options for name, pattern in patterns.items()}
    found, shared = models_json_schema([(form, "validation") for form in (root, *options.values())])
    team = shared["$defs"]["Team"]
    # Examples and not an enum, since a stack may offer more.
    team["properties"]["pattern"]["examples"] = sorted({*patterns, *FILES, *config.teams})
    team["allOf"] = [
        {
            "if": {"properties": {"pattern": {"const": name}}, "required": ["pattern"]},
            "then": {"properties": {"options": found[form, "validation"]}},
        }
        for name, form in options.items()
    ]
    return {"$schema": GenerateJsonSchema.schema_dialect, "title": title} | found[root, "validation"] | shared
