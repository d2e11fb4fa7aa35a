"""`${NAME}` in the operator's file, which stands for that variable of the agent worker."""

import re
from collections.abc import Mapping

from folkmoot.config.settings import env
from folkmoot.errors import InvalidInput

URL_STARTS = ("http://", "https://", "${")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def variables_in(values: Mapping[str, str]) -> list[str]:
    return _VARIABLE.findall(" ".join(values.values()))


def fill_in(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        if (value := env(found[1])) is None:
            raise InvalidInput(f"set {found[1]} where the agent worker runs")
        return value

    return _VARIABLE.sub(value, text)


def fill_in_each(values: Mapping[str, str]) -> dict[str, str]:
    return {name: fill_in(value) for name, value in values.items()}
