"""An MCP server as the operator's file gives it."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from folkmoot.tools.choosing import RESERVED
from folkmoot.tools.variables import URL_STARTS, fill_in, fill_in_each
from folkmoot.validation import Form


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,31}", name) or name in RESERVED:
        raise ValueError(f"{name!r} cannot name a server: it is Folkmoot's own, or not a short plain word")
    return name


ServerName = Annotated[str, AfterValidator(_check_name)]


def source_of(server: str) -> str:
    return f"the MCP server {server}"


class McpServer(Form):
    """`${NAME}` in a value stands for that variable of the agent worker."""

    command: str | None = Field(None, description="A program that speaks MCP on standard input and output.")
    args: list[str] = Field([], description="Its arguments.")
    env: dict[str, str] = Field({}, description="Its variables, or a list of those to pass on.")
    cwd: Path = Field(Path(), description="Its folder, from that of the operator's file.")
    url: str | None = Field(None, description="Or else a server that speaks Streamable HTTP.")
    headers: dict[str, str] = Field({}, description="Such as `Authorization: Bearer ${CRM_TOKEN}`.")

    @field_validator("env", mode="before", json_schema_input_type=dict[str, str | float | bool] | list[str])
    @classmethod
    def _names_are_passed_on(cls, value: Any) -> Any:
        if isinstance(value, dict):  # YAML reads `DEBUG: true` as no text
            return {name: str(v).lower() if isinstance(v, bool) else v for name, v in value.items()}
        return {str(name): f"${{{name}}}" for name in value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server has either a `command` or a `url`")
        if (self.args or self.env) if self.url else self.headers:
            raise ValueError("`args` and `env` go with a `command`, and `headers` with a `url`")
        if self.url and not self.url.startswith(URL_STARTS):
            raise ValueError("`url` must start with http:// or https://")
        return self

    def filled_in(self) -> "McpServer":
        return self.model_copy(
            update={
                "url": self.url and fill_in(self.url),
                "args": list(map(fill_in, self.args)),
                "env": fill_in_each(self.env),
                "headers": fill_in_each(self.headers),
            }
        )
