"""The operator's rules for one caller of the gateway."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from folkmoot.task import PriorityName
from folkmoot.team import Name
from folkmoot.validation import Form

Role = Literal["submit", "approve", "admin"]
ROLES: tuple[Role, ...] = ("submit", "approve", "admin")
WHOLE_STACK = "*"
TokenName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,24}$")]


class Token(Form):
    secret_env: Name | None = Field(None, description="The variable that holds it, or `<that>_FILE` a file.")
    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$", description="Or its digest, in hex.")
    roles: list[Role] = Field(["submit"], description="With none, it can only read.")
    space: Annotated[str, Field(pattern=r"^([A-Za-z0-9_-]{1,24}|\*)$")] | None = Field(
        None, description="Tokens of one space share runs and ids. By default its name; `*` is every run."
    )
    budget: Name | None = Field(None, description="One of `budgets`, which all its runs spend from.")
    max_priority: PriorityName = Field("high", description="The highest that its tasks may have.")
    runs_per_minute: int = Field(60, gt=0, description="New runs, at each gateway.")
    requests_per_minute: int = Field(1200, gt=0, description="Requests of any kind, at each gateway.")
    max_streams: int = Field(200, gt=0, description="Runs followed or waited for at once, at each gateway.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.secret_env is None) == (self.sha256 is None):
            raise ValueError("a token needs either secret_env or sha256")
        if self.space == WHOLE_STACK and "admin" not in self.roles:
            raise ValueError("only a token with the role admin may have the space '*'")
        return self
