"""Builds the JSON schemas that models get. Bounds and enums in a schema save repair turns."""

import zlib
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

Schema = dict[str, Any]
Shape = Schema | type[BaseModel] | None  # what a turn may be asked to meet


def record(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def text(description: str = "", *, least: int = 1) -> Schema:
    return _described({"type": "string", "minLength": least}, description)


def bounded(schema: Schema, most: int | None) -> Schema:
    """A text of at most so many characters, as `run.room` gives them."""
    return schema if most is None else {**schema, "maxLength": most}


def choice(values: Iterable[str], description: str = "") -> Schema:
    return _described({"type": "string", "enum": list(values)}, description)


def number(least: float, most: float, description: str = "") -> Schema:
    return _described({"type": "number", "minimum": least, "maximum": most}, description)


def flag(description: str = "") -> Schema:
    return _described({"type": "boolean"}, description)


def many(item: Schema, least: int, most: int, description: str = "") -> Schema:
    return _described({"type": "array", "items": item, "minItems": least, "maxItems": most}, description)


def _described(schema: Schema, description: str) -> Schema:
    return {**schema, "description": description} if description else schema


def shape_of(schema: Schema) -> int:
    """A checksum that replay compares. It leaves out the wording, which may improve under a live run."""
    return zlib.crc32(to_json(_unworded(schema))) or 1


def _unworded(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: _unworded(item)
            for key, item in sorted(value.items())
            if not (key in ("description", "title") and isinstance(item, str))
            and not (key == "maxLength" and isinstance(item, int))  # it may depend on the model
        }
    return [_unworded(item) for item in value] if isinstance(value, list) else value
