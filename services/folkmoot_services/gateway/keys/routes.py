"""The route by which a run is given its caller's keys again."""

from typing import Annotated

from fastapi import Header
from pydantic import BaseModel, Field

from folkmoot_services.gateway.gateway import Calling
from folkmoot_services.gateway.http_api.routing import json_router
from folkmoot_services.gateway.keys.header import HEADER

router = json_router("Runs")


class KeysTaken(BaseModel):
    id: str
    missing: list[str] = Field(description="The keys that the run still asks for.")


@router.post("/runs/{id}/keys")
async def give_keys(
    id: str,
    caller: Calling,
    _: Annotated[str, Header(alias=HEADER, description="`openai=KEY, anthropic=KEY`")] = "",
) -> KeysTaken:
    """Give a run its caller's own keys again, after the gateway that held them has stopped."""
    return KeysTaken(id=id, missing=await caller.give_keys(id))
