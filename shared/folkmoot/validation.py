"""Checks what people write, and says what is wrong in their terms."""

import codecs
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, from_json

from folkmoot.errors import InvalidInput

M = TypeVar("M", bound=BaseModel)

MAX_NESTING = 64
_KINDS: dict[type, str] = {
    str: "text",
    list: "a list",
    dict: "keys and values",
    int: "a number",
    float: "a number",
    bool: "true or false",
    type(None): "nothing",
}


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Word the refusal of a name, with the near match or else the choices."""
    choices = {choice.casefold(): choice for choice in known}
    shown = str(name)[:80]
    if near := get_close_matches(shown.casefold(), choices, n=1):
        return f"unknown {what} {shown!r}; did you mean {choices[near[0]]!r}?"
    listed = ", ".join(sorted(choices.values())[:30])
    return f"unknown {what} {shown!r}; " + (f"choose from {listed}" if listed else "there are none")


class Form(BaseModel):
    """A model that people fill in: a key that it does not have is a mistake, and an empty key is unset."""

    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, protected_namespaces=()
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, value: Any) -> Any:
        if not isinstance(value, dict) or cls.model_config["extra"] == "allow":
            return value
        fields = _keys_of(cls)
        for key in value:
            if key not in fields:
                raise _UnknownKey(str(key)[:80], cls._on_unknown(key))
        return {key: item for key, item in value.items() if item is not None or fields[key]}

    @classmethod
    def _on_unknown(cls, key: Any) -> str:
        return unknown("field", key, _keys_of(cls))


@lru_cache(1024)
def _keys_of(form: type[Form]) -> dict[str, bool]:
    """Each with whether it is required."""
    return {field.alias or name: field.is_required() for name, field in form.model_fields.items()}


class _UnknownKey(ValueError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def parse(model: type[M], value: Any) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise explain(error.errors(include_url=False)[0]) from None


def parse_json(data: bytes | str) -> Any:
    try:
        value = from_json(data, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInput(f"not valid JSON: {error}", code="bad_json") from None
    check_nesting(value)
    return value


def check_keywords(what: str, given: Iterable[str], declared: type) -> None:
    """Python does not hold `**keywords` to their `TypedDict`, so a misspelt one would pass for none."""
    if wrong := set(given) - declared.__annotations__.keys():
        raise InvalidInput(unknown(what, min(wrong), declared.__annotations__))


def as_data(input: Any) -> Any:
    """A JSON list or object, also when it came as text, as it does from a command line. Else the input."""
    if isinstance(input, str) and input.lstrip().startswith(("{", "[")):
        with suppress(InvalidInput):
            return parse_json(input)
    return input


def parse_object(data: bytes) -> dict[str, Any]:
    body = parse_json(data.removeprefix(codecs.BOM_UTF8))
    if not isinstance(body, dict):
        raise InvalidInput(f"expected a JSON object, not {type(body).__name__}", code="bad_json")
    return body


def check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
        ]
        if not level:
            return
    raise InvalidInput(f"nested more than {MAX_NESTING} levels deep", code="too_deep")


def explain(error: ErrorDetails) -> InvalidInput:
    # Tags of unions, written <like this>, and pydantic's mark for a bad key are no part of the document.
    path = tuple(key for key in error["loc"] if key != "[key]" and not str(key).startswith("<"))
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, _UnknownKey):
        return InvalidInput(str(cause), (*path, cause.key))
    if cause is not None:
        return InvalidInput(str(cause), path)
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return InvalidInput(unknown("value", error["input"], choices), path)
    kind = _KINDS.get(type(error["input"]), type(error["input"]).__name__)
    if error["type"] in ("model_type", "model_attributes_type", "dict_type"):
        cramped = kind == "text" and ":" in error["input"] and not error["input"].startswith("{")
        hint = "; put a plain space after the colon" if cramped else ""
        return InvalidInput(f"expected keys and values, not {kind}{hint}", path)
    if error["type"] == "list_type":
        return InvalidInput(f"expected a list, not {kind}", path)
    if error["type"] in ("int_parsing", "float_parsing"):
        number = "a whole number" if error["type"] == "int_parsing" else "a number such as 2.5"
        return InvalidInput(f"expected {number}, with no unit or comma", path)
    return InvalidInput(error["msg"][0].lower() + error["msg"][1:], path)
