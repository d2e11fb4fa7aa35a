"""Evaluates CEL on JSON values, within a bound on the work. Import it late: the library is slow to load.

cel-python is used because it keeps a map's order, which replay needs, and because its evaluator can be
metered. An expression comes with a task, and runs in the orchestrator.
"""

import operator
from collections.abc import Callable, Collection, Mapping, Sized
from functools import cache, lru_cache
from typing import Any

import celpy
from celpy import celtypes
from celpy.adapter import json_to_cel
from celpy.celparser import CELParseError
from celpy.evaluation import Activation, Evaluator, base_functions

from folkmoot.errors import InvalidInput, StepError
from folkmoot.validation import unknown

MAX_LENGTH = 1000
MAX_ESCAPES = 12  # the library's lexer backtracks over each one in a string that never closes
MAX_DEPTH = 120  # of the parse tree, where a pair of brackets is ten levels
MAX_STEPS = 100_000
_CHARS_PER_STEP = 500
_MACROS = ("map", "filter", "all", "exists", "exists_one")
_TYPES = ("int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type")
_OPERATIONS = ("relation", "addition", "multiplication", "exprlist", "mapinits", "member_dot_arg")


class _TooCostly(Exception):
    pass


class _Meter:
    def __init__(self) -> None:
        self._left = MAX_STEPS

    def charge(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise _TooCostly

    def weigh(self, value: Any) -> None:
        if isinstance(value, str | bytes):
            self.charge(len(value) // _CHARS_PER_STEP)
        elif isinstance(value, list | dict):
            self.charge(len(value))
            for item in [*value, *value.values()] if isinstance(value, dict) else value:
                self.weigh(item)


class _Metered(Evaluator):
    def __init__(self, ast: Any, activation: Activation, meter: _Meter) -> None:
        super().__init__(ast, activation)
        self._meter = meter

    def sub_evaluator(self, ast: Any) -> Evaluator:
        return _Metered(ast, self.activation, self._meter)

    def visit_children(self, tree: Any) -> list[Any]:
        values = super().visit_children(tree)
        self._meter.charge(1)
        if tree.data in _OPERATIONS and (len(values) > 1 or tree.data == "exprlist"):
            self._meter.weigh(values)
        return values

    def build_ss_macro_eval(self, child: Any) -> Callable[[Any], Any]:
        """`all` and `exists` get to see only their first error: see `_keeping_one_error`."""
        test, neutral = super().build_ss_macro_eval(child), celtypes.BoolType(child.children[1] == "all")
        erred = False

        def test_once(item: Any) -> Any:
            nonlocal erred
            if isinstance(value := test(item), celtypes.BoolType):
                return value
            value, erred = neutral if erred else value, True
            return value

        return test_once

    def member_dot_arg(self, tree: Any) -> Any:
        value = super().member_dot_arg(tree)
        self._meter.weigh(value)
        return value


def _on_json(name: str, plain: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """In JSON, 8 and 8.0 are one number, and a model writes either. Anything may turn out to be null."""
    strict: Callable[..., Any] = base_functions[name]

    def apply(left: Any, right: Any) -> Any:
        if plain in (operator.eq, operator.ne) and (left is None or right is None):
            error = next((side for side in (left, right) if isinstance(side, Exception)), None)
            return error or json_to_cel(plain(left is None, right is None))
        if plain in (operator.mul, operator.mod) and any(isinstance(side, Sized) for side in (left, right)):
            raise TypeError("only numbers")  # Python would repeat or format it, to any size
        if {type(left), type(right)} != {celtypes.IntType, celtypes.DoubleType}:
            return strict(left, right)
        return json_to_cel(plain(float(left), float(right)))

    return apply


def _keeping_one_error(name: str) -> Callable[..., Any]:
    """The library quotes both of two errors in a third, so a chain of them would double at each link."""
    strict: Callable[..., Any] = base_functions[name]
    return lambda left, right: (
        left
        if isinstance(left, Exception) and not isinstance(right, celtypes.BoolType)
        else strict(left, right)
    )


_SIGNS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_SIGNS |= {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "%": "mod"}
_FUNCTIONS = {f"_{sign}_": _on_json(f"_{sign}_", getattr(operator, op)) for sign, op in _SIGNS.items()}
_FUNCTIONS |= {name: _keeping_one_error(name) for name in ("_||_", "_&&_")}


@cache
def _environment() -> celpy.Environment:
    return celpy.Environment()


@lru_cache(maxsize=1024)
def _parsed(source: str) -> tuple[Any, list[str]]:
    """Its tree, and the variables that it needs."""
    if len(source) > MAX_LENGTH or source.count("\\") > MAX_ESCAPES:
        raise InvalidInput(f"an expression has at most {MAX_LENGTH} characters and {MAX_ESCAPES} backslashes")
    try:
        tree = _environment().compile(source)
    except CELParseError as error:
        raise InvalidInput(f"{source!r} is not a CEL expression: see column {error.column}") from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children if hasattr(child, "children")]
    if level:
        raise InvalidInput("the expression is nested too deeply")
    bound, functions = list(_TYPES), [*filter(str.isidentifier, base_functions), *_MACROS, "has", "dyn"]
    for call in [*tree.find_data("member_dot_arg"), *tree.find_data("ident_arg")]:
        parts: list[Any] = call.children[call.data == "member_dot_arg" :]
        if parts[0] not in functions:
            raise InvalidInput(unknown("function", str(parts[0]), functions))
        if parts[0] in _MACROS and len(parts) > 1:
            bound += _names(parts[1].children[0])
    return tree, [name for name in _names(tree) if name not in bound]


def _names(tree: Any) -> list[str]:
    return [str(ident.children[0]) for ident in tree.find_data("ident")]


def check(source: str, variables: Collection[str]) -> None:
    for name in _parsed(source)[1]:
        if name not in variables:
            hint = unknown("name", name, variables)
            raise InvalidInput(f"{hint} (plain text in an expression needs quotes of its own)")


def evaluate(source: str, variables: Mapping[str, Any]) -> Any:
    tree, meter = _parsed(source)[0], _Meter()
    try:
        given = {name: json_to_cel(variables[name]) for name in _names(tree) if name in variables}
        activation = Activation(annotations=_environment().annotations, functions=_FUNCTIONS)
        return _as_json(_Metered(tree, activation, meter).evaluate(given))
    except _TooCostly:
        problem = f"it takes more than {MAX_STEPS:,} steps"
    except Exception as error:  # the library lets Python's own errors through
        problem = str(error.args[0] if error.args else repr(error))[:200]
    raise StepError("bad_expression", f"cannot evaluate {source!r}: {problem}")


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, celtypes.BoolType | bool):
        return bool(value)
    if isinstance(value, Exception):
        raise value
    for kind in (int, float, str):
        if isinstance(value, kind):
            return kind(value)
    if value is not None:
        raise ValueError(f"a {type(value).__name__} is not JSON")
    return None
