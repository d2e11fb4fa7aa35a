"""The built-in scorers. Each module is one, under its name."""

from pkgutil import iter_modules


def names() -> list[str]:
    return [module.name for module in iter_modules(__path__)]
