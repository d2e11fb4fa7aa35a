"""Reads the YAML and JSON files that people write, and points at the line of a mistake."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from folkmoot.errors import InvalidInput
from folkmoot.validation import MAX_NESTING

MAX_FILE_BYTES = 2**20
MAX_VALUES = 100_000

_HINTS = {
    "^```": "remove the Markdown fence",
    r"^\s*/[/*]": "a comment starts with #",
    "^ *\t": "indent with spaces, not tabs",
    "(^ *|[:-])\xa0": "replace the no-break spaces here or just above with plain ones",
    r"^[ -]*\w+: +[^\s\"'{\[].*: ": "put text that holds a colon in quotes",
}


class _JsonValues(SafeConstructor):
    """Keeps to what JSON can say: a date stays the text that was typed."""

    def construct_text(self, node: Node) -> str:
        """JSON writes an emoji as two escapes, which YAML would leave as two halves."""
        return str(self.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16")


for _tag in ("str", "timestamp"):
    _JsonValues.add_constructor(f"tag:yaml.org,2002:{_tag}", _JsonValues.construct_text)
for _tag in ("binary", "set", "omap", "pairs"):
    _JsonValues.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_undefined)


@contextmanager
def reading(path: Path) -> Iterator[Any]:
    """Give the file's content. An `InvalidInput` raised in the block gains the file and the line."""
    yaml = YAML(typ="safe", pure=True)  # YAML 1.2, in which `no` is a word
    yaml.Constructor = _JsonValues
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InvalidInput(f"{path}: larger than {MAX_FILE_BYTES:,} bytes")
        root = yaml.compose(data)
        _check_size(path, root)
        content = yaml.constructor.construct_document(root) if root else None
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None
    except MarkedYAMLError as error:
        raise InvalidInput(f"{path}:{error.problem_mark.line + 1}: {_explain(error, data)}") from None
    except YAMLError as error:
        raise InvalidInput(f"{path}: save it as UTF-8 text ({str(error).splitlines()[0]})") from None
    except ValueError as error:  # as from `!!int abc`, or half of a surrogate pair
        raise InvalidInput(f"{path}: a value cannot be read: {error}") from None
    except RecursionError:
        raise InvalidInput(f"{path}: nested more than {MAX_NESTING} levels deep") from None
    if isinstance(content, dict):
        content.pop("$schema", None)  # how a JSON file tells an editor its schema
    try:
        yield {} if content is None else content
    except InvalidInput as error:
        raise InvalidInput(f"{path}:{_line(root, error.path)}: {error}", code=error.code) from None


def _explain(error: MarkedYAMLError, data: bytes) -> str:
    problem = str(error.problem).split(" with value ")[0]
    if problem.startswith("found duplicate"):
        return problem
    lines = data.decode(errors="replace").split("\n")[: error.problem_mark.line + 1]
    near = "\n".join(lines[-2:])  # the parser often stumbles one line after the mistake
    hint = next((hint for sign, hint in _HINTS.items() if re.search(sign, near, re.MULTILINE)), None)
    return f"{problem}; {hint}" if hint else problem


def _children(node: Node | None) -> list[Node]:
    if isinstance(node, MappingNode):
        return [value for _, value in node.value]
    return list(node.value) if isinstance(node, SequenceNode) else []


def _check_size(path: Path, root: Node | None) -> None:
    """Count aliases as what they expand to, since a few lines of them can stand for gigabytes."""
    level, seen = _children(root), 0
    for _ in range(MAX_NESTING):
        below: list[Node] = []
        for node in level:
            below += _children(node)
            if seen + len(below) > MAX_VALUES:
                raise InvalidInput(f"{path}: more than {MAX_VALUES:,} values, with its aliases expanded")
        if not below:
            return
        level, seen = below, seen + len(below)
    raise InvalidInput(f"{path}: nested more than {MAX_NESTING} levels deep")


def _line(node: Node | None, path: tuple[str | int, ...]) -> int:
    line = 0
    for key in path:
        if isinstance(node, MappingNode):
            found = [(name, value) for name, value in node.value if name.value == str(key)]
        else:
            found = [(item, item) for index, item in enumerate(_children(node)) if index == key]
        if not found:
            break
        name, node = found[0]
        line = name.start_mark.line
    return line + 1
