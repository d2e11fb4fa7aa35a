"""The tools that every agent worker has. Each module lists its `TOOLS`, whose docstrings models read."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from folkmoot.tools.info import BUILT_IN

if TYPE_CHECKING:
    from folkmoot.tools.declaring import Tool


@cache
def built_in_tools() -> dict[str, "Tool"]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    tools = {tool.name: tool for module in modules for tool in module.TOOLS}
    for name, tool in tools.items():
        tool.info.source, tool.info.queue = BUILT_IN, f"built-in-{name}"
        tool.info.description = " ".join(tool.info.description.split())
    return tools
