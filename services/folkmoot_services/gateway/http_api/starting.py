"""The routes that start a run."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Self

from fastapi import Query, Request, Response
from pydantic import Field, model_validator

from folkmoot.contract import replies, requests
from folkmoot.task import Result, RunId, Task
from folkmoot.teamwork.forking import Forking, Retrying
from folkmoot.validation import Form
from folkmoot_services.gateway.caller import Body, Caller
from folkmoot_services.gateway.gateway import Calling
from folkmoot_services.gateway.http_api.routing import Json, json_router
from folkmoot_services.gateway.http_api.sse import STREAM, event_stream
from folkmoot_services.gateway.http_api.waiting import while_connected

router = json_router("Starting runs")

_STARTED: dict[str, Any] = {
    "status_code": 202,
    "response_model": replies.Accepted,
    "response_description": "It is accepted, and will end in a result whatever becomes of this connection.",
    "responses": {200: {"model": Result, "content": STREAM, "description": "With `wait` or `stream`."}},
}


class Staying(Form):
    wait: bool = Field(False, description="Reply with the result, once there is one.")
    stream: bool = Field(False, description="Reply with the events, as with `Accept: text/event-stream`.")
    timeout_s: float | None = Field(None, gt=0, le=86_400, description="After this, `wait` replies 202.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.wait and self.stream:
            raise ValueError("choose one of wait and stream")
        return self


Stays = Annotated[Staying, Query()]


@router.post("/runs", **_STARTED)
async def submit(task: Task, how: Stays, caller: Calling, request: Request) -> Response:
    """Start a run. The same task under the same `id` is the same run, so it is safe to send again."""
    return await _start(lambda: caller.submit(task), how, caller, request)


@router.post("/runs/{id}/fork", **_STARTED)
async def fork(id: RunId, asked: Forking, how: Stays, caller: Calling, request: Request) -> Response:
    """Start a run that keeps all that began before a step of this one."""
    return await _start(lambda: caller.fork(id, **asked.model_dump(exclude_unset=True)), how, caller, request)


@router.post("/runs/{id}/retry", **_STARTED)
async def retry(
    id: RunId, how: Stays, caller: Calling, request: Request, asked: Retrying | None = None
) -> Response:
    """Start a run that keeps the steps of this one that succeeded."""
    fields = asked.model_dump(exclude_unset=True) if asked else {}
    return await _start(lambda: caller.retry(id, **fields), how, caller, request)


@router.post("/validate", response_model=replies.Valid)
async def validate(task: requests.Draft, caller: Calling) -> Response:
    """Check a task without running it."""
    return Json(await caller.validate(task.model_dump(exclude_unset=True)))


async def _start(
    start: Callable[[], Awaitable[Body]], how: Staying, caller: Caller, request: Request
) -> Response:
    stream = how.stream or (not how.wait and request.headers.get("accept") == "text/event-stream")
    if stream or how.wait:
        caller.check_room_to_follow()
    accepted = await start()
    id = accepted["id"]
    where = {"Location": f"/v1/runs/{id}"}
    if stream:
        return await event_stream(caller, id, -1, where)
    if how.wait and (result := await while_connected(request, caller.result(id), how.timeout_s)):
        return Json(result, headers=where)
    return Json(accepted, 202, where)
