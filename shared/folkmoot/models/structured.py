"""Finds the JSON in a reply and holds it to a schema. No reference is ever fetched."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

import json_repair
from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from pydantic_core import from_json, to_json
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from folkmoot.errors import InvalidInput
from folkmoot.models.bounded import TooCostly, allowance, bounded_validator
from folkmoot.models.types import ModelError

_FENCE = re.compile(r"^[ \t]*```[\w ]*\r?\n(.*?)```[ \t\r]*$", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"[{\[]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}\[\]]', re.DOTALL)
_TOKEN = re.compile(
    r"""\s*+(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|[{}\[\],:]|\w++(?=\s*:)"""
    r"|-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?|(?:true|false|null|True|False|None)\b|//[^\n]*+)",
    re.DOTALL,
)
_CHOICES = re.compile(rb'"enum":\[(?:"(?:[^"\\]++|\\.)*+",?)++\]')
_MOST_CANDIDATES = 50
_LONGEST_REPAIR = 20_000  # characters; repair is slow, and runs on the event loop
_MOST_PROBLEMS = 5


def check_schema(schema: Any) -> None:
    """Raise ValueError unless this is a valid JSON Schema that refers only to parts of itself."""
    if not isinstance(schema, dict):
        raise ValueError("a JSON schema must be an object")
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("invalid JSON schema: $schema must be a string")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
        root = Resource.from_contents(schema, default_specification=DRAFT202012)
        _check_references(root, Registry().resolver_with_root(root), set())
    except SchemaError as error:
        raise ValueError(f"invalid JSON schema at {error.json_path}: {_brief(error.message)}") from None
    except RecursionError:
        raise ValueError("the JSON schema is nested too deeply") from None


def check_asks_something(schema: dict[str, Any]) -> None:
    """A sample such as {"name": "string"} is a valid schema, which any text would meet."""
    strange = [key for key in schema if key not in ("title", "description") and not key.startswith("$")]
    if strange and not schema.keys() & Draft202012Validator.VALIDATORS.keys():
        shape = '{"type": "object", "properties": {"name": {"type": "string"}}}'
        raise InvalidInput(f"{strange[0][:80]!r} is no keyword of JSON Schema; write one such as {shape}")


def _check_references(resource: Resource[Any], resolver: Any, seen: set[int]) -> None:
    if not isinstance(resource.contents, dict) or id(resource.contents) in seen:
        return
    seen.add(id(resource.contents))
    for keyword in ("$ref", "$dynamicRef", "$recursiveRef"):
        if (reference := resource.contents.get(keyword)) is None:
            continue
        if not str(reference).startswith("#"):
            raise ValueError(f"{keyword} {reference!r} must point into the schema itself, as '#/$defs/name'")
        try:
            target = resolver.lookup(reference)
        except (Unresolvable, ValueError, TypeError):
            raise ValueError(f"{keyword} {reference!r} points to nothing in the schema") from None
        # A pointer can make a schema of any value, such as an example, so follow it.
        if id(target.contents) not in seen:
            Draft202012Validator.check_schema(target.contents)
            _check_references(DRAFT202012.create_resource(target.contents), target.resolver, seen)
    for part in resource.subresources():
        _check_references(part, resolver.in_subresource(part), seen)


@lru_cache(maxsize=256)
def _validator(encoded: bytes) -> Validator:
    _check_outline(_CHOICES.sub(b'"enum":[""]', encoded))
    return bounded_validator(json.loads(encoded))


@lru_cache(maxsize=256)
def _check_outline(encoded: bytes) -> None:
    """The check takes milliseconds, and a pattern's schemas often differ only in the names to choose from."""
    check_schema(json.loads(encoded))


def validator_of(schema: dict[str, Any]) -> Validator:
    try:
        return _validator(to_json(schema))
    except ValueError as error:
        raise ModelError("bad_request", str(error)) from None


def read_structured(text: str, schema: dict[str, Any], *, truncated: bool) -> tuple[Any, str | None]:
    """The reply's data, or why there is none, worded for the model."""
    validator = validator_of(schema)
    values = _values(text.strip(), schema, truncated)
    fitting: list[Any] = []
    problem = None
    for value in values:
        try:
            with allowance():
                value, why = _fit(value, validator)
        except TooCostly as error:
            why = f"The JSON cannot be checked: {error}."
        except RecursionError:
            why = "The JSON, or its schema, is nested too deeply to check."
        if why is None and value not in fitting:
            fitting.append(value)
        problem = problem or why
    if len(fitting) == 1:
        return fitting[0], None
    if fitting:
        return None, "The reply holds several different JSON values. Give exactly one."
    if truncated:
        return None, "The reply was cut off at the output limit before its JSON was complete. Be briefer."
    return None, problem or "The reply holds no complete, well-formed JSON."


def misfit(value: Any, schema: dict[str, Any]) -> str | None:
    """Where a value, just as it is, breaks a schema. None also if that schema cannot be checked."""
    with suppress(ModelError, TooCostly, RecursionError), allowance():
        return _problems(value, validator_of(schema))
    return None


def _values(text: str, schema: dict[str, Any], truncated: bool) -> list[Any]:
    with suppress(ValueError):
        whole = from_json(text, allow_inf_nan=False)
        # A number that was cut short still parses.
        return [] if truncated and isinstance(whole, int | float) else [whole]
    if truncated:
        return []
    fenced = (
        [block.strip() for block in _FENCE.findall(text)] if text.count("```") <= _MOST_CANDIDATES else []
    )
    for sources in (fenced, islice(_bracketed(text), _MOST_CANDIDATES)):
        if values := [value for source in sources for value in _parsed(source)]:
            return values
    return [text] if "enum" in schema else []


def _bracketed(text: str) -> Iterator[str]:
    """The outermost spans in brackets. One that never closes hides the rest: a part is not the answer."""
    at = 0
    while opening := _OPENING.search(text, at):
        depth = 0
        for token in _STRING_OR_BRACKET.finditer(text, opening.start()):
            depth += (token[0] in "{[") - (token[0] in "}]")
            if depth == 0:
                at = token.end()
                yield text[opening.start() : at]
                break
        else:
            return


def _parsed(source: str) -> list[Any]:
    with suppress(ValueError):
        return [from_json(source, allow_inf_nan=False)]
    if len(source) <= _LONGEST_REPAIR and _is_a_slip(source):
        with suppress(ValueError, RecursionError):
            mended = json_repair.repair_json(source, skip_json_loads=True)
            return [from_json(mended, allow_inf_nan=False)]
    return []


def _is_a_slip(source: str) -> bool:
    """Whether every value is there and only punctuation is off. json-repair would make data of any text."""
    if next(_bracketed(source), None) != source:
        return False
    at, previous = 0, ""
    while token := _TOKEN.match(source, at):
        word = token[0].strip()
        if previous == ":" and word in ",:}]":
            return False
        at, previous = token.end(), word
    return at == len(source)


def _fit(value: Any, validator: Validator) -> tuple[Any, str | None]:
    errors = list(islice(validator.iter_errors(value), _MOST_CANDIDATES))
    if not errors:
        return value, None
    holder = [value]
    for error in _with_causes(errors):
        _match_enum(holder, error)
    return holder[0], _problems(holder[0], validator)


def _problems(value: Any, validator: Validator) -> str | None:
    problems = [best_match([error]) for error in islice(validator.iter_errors(value), _MOST_PROBLEMS)]
    return " ".join(f"At {p.json_path}: {_brief(p.message)}." for p in problems) or None


def _with_causes(errors: list[ValidationError]) -> Iterator[ValidationError]:
    for error in errors:
        yield error
        yield from _with_causes(error.context or [])


def _match_enum(holder: list[Any], error: ValidationError) -> None:
    if error.validator not in ("enum", "const") or not isinstance(error.instance, str):
        return
    members: Any = error.validator_value if error.validator == "enum" else [error.validator_value]
    said = error.instance.strip()
    names = [member for member in members if isinstance(member, str)]
    matches = [said] if said in names else [n for n in names if n.strip().casefold() == said.casefold()]
    if len(matches) == 1:
        *path, last = (0, *error.absolute_path)
        parent: Any = holder
        for key in path:
            parent = parent[key]
        # An error about a property's name has the path of its object.
        if parent[last] == error.instance:
            parent[last] = matches[0]


def _brief(message: str) -> str:
    return message if len(message) <= 400 else f"{message[:150]} ... {message[-250:]}"
