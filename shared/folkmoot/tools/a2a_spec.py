"""A remote A2A agent as the operator's file gives it."""

from collections.abc import Mapping

from pydantic import Field, field_validator

from folkmoot.tools.info import ToolInfo
from folkmoot.tools.variables import URL_STARTS, fill_in, fill_in_each
from folkmoot.validation import Form


class A2aAgent(Form):
    """`${NAME}` in a value stands for that variable of the agent worker."""

    url: str = Field(description="The agent's base URL, or that of its card.")
    endpoint: str | None = Field(None, description="Where to send tasks, in place of what its card says.")
    headers: dict[str, str] = Field({}, description="Such as `Authorization: Bearer ${LEGAL_TOKEN}`.")
    description: str = Field("", description="What it is for.")

    @field_validator("url", "endpoint")
    @classmethod
    def _is_http(cls, url: str) -> str:
        if not url.startswith(URL_STARTS):
            raise ValueError("must start with http:// or https://")
        return url

    def filled_in(self) -> "A2aAgent":
        return self.model_copy(
            update={
                "url": fill_in(self.url),
                "endpoint": self.endpoint and fill_in(self.endpoint),
                "headers": fill_in_each(self.headers),
            }
        )


def remote_agents(specs: Mapping[str, A2aAgent]) -> dict[str, ToolInfo]:
    """To a run they are custom agents. Their addresses stay with the workers."""
    return {
        name: ToolInfo(
            kind="agent",
            name=name,
            source=f"the A2A agent {name}",
            queue=f"a2a-{name}",
            description=spec.description,
        )
        for name, spec in specs.items()
    }
