"""The Lua scripts, as Redis is given them.

A script names its arguments once, in its line `local a, b = unpack(ARGV)`, and callers give them by those
names. So their order stands in one place.
"""

import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_NEW_WORK = ("accept", "claim", "signal")  # the scripts that wait for room in a full Redis
_PARAMETERS = re.compile(r"^local ([\w,\s]+) = unpack\(ARGV", re.MULTILINE)


class Script(NamedTuple):
    source: str
    digest: str
    parameters: tuple[str, ...]


@cache
def read_scripts() -> dict[str, Script]:
    folder = files(__package__) / "lua"
    bodies = {file.name.removesuffix(".lua"): file.read_text() for file in folder.iterdir()}
    prelude, scripts = bodies.pop("prelude"), {}
    for name, body in bodies.items():
        source = prelude + ("" if name in _NEW_WORK else "even_if_full()\n") + body
        declared = _PARAMETERS.search(body)
        parameters = tuple(re.findall(r"\w+", declared[1])) if declared else ()
        scripts[name] = Script(source, hashlib.sha1(source.encode()).hexdigest(), parameters)
    return scripts
