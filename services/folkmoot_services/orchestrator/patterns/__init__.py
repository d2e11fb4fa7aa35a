"""The built-in patterns. Every module here declares one."""

from importlib import import_module
from pkgutil import iter_modules

import_module("folkmoot.factcheck.pattern")
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
