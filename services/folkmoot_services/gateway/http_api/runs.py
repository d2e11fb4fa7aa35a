"""The routes that read a run, steer it or remove it."""

from typing import Annotated

from fastapi import Header, Query, Response
from pydantic import Field, StringConstraints

from folkmoot.contract import replies, requests
from folkmoot.contract.requests import Seq
from folkmoot.errors import InvalidInput
from folkmoot.task import RunId, Task
from folkmoot.team import Name
from folkmoot_services.gateway.gateway import Calling
from folkmoot_services.gateway.http_api.routing import Json, json_router
from folkmoot_services.gateway.http_api.sse import STREAM, event_stream

router = json_router("Runs")


class Listing(requests.RunsPage):
    label: list[Annotated[str, StringConstraints(max_length=401)]] = Field(
        [], max_length=32, description="`key=value`. May be repeated."
    )


@router.get("/runs", response_model=replies.Runs)
async def list_runs(query: Annotated[Listing, Query()], caller: Calling) -> Response:
    """The caller's runs, newest first."""
    labels: dict[str, str] = {}
    for pair in query.label:
        key, equals, value = pair.partition("=")
        if not equals or labels.setdefault(key, value) != value:
            raise InvalidInput("write each as key=value, with one value for a key", ("label",))
    return Json(await caller.runs(labels=labels, **query.model_dump(exclude={"label"})))


@router.get("/runs/{id}", response_model=replies.Run)
async def get_run(id: RunId, caller: Calling) -> Response:
    """Its status, its open questions, and its result once it has one."""
    return Json(await caller.get(id))


@router.get(
    "/runs/{id}/events",
    response_class=Response,
    responses={200: {"content": STREAM}, 204: {"description": "It has ended, and no event is left."}},
)
async def follow(
    id: RunId,
    caller: Calling,
    after: Annotated[Seq, Query(description="Give the events whose `seq` is greater.")] = -1,
    last_event_id: Annotated[Seq | None, Header(description="Takes the place of `after`.")] = None,
) -> Response:
    """Every journaled event once and in order, with streamed text between, until `run_ended`."""
    return await event_stream(caller, id, after if last_event_id is None else last_event_id)


@router.get("/runs/{id}/journal", response_model=replies.Events)
async def journal(id: RunId, page: Annotated[requests.EventsPage, Query()], caller: Calling) -> Response:
    """A page of the events recorded so far."""
    return Json(await caller.events(id, page.after, page.limit))


@router.get("/runs/{id}/task", response_model=Task)
async def task(id: RunId, caller: Calling) -> Response:
    """The task that it began with."""
    return Json(await caller.task(id))


@router.get("/runs/{id}/details", response_model=replies.Details)
async def details(id: RunId, caller: Calling) -> Response:
    """The pattern's own details so far."""
    return Json(await caller.details(id))


@router.get("/runs/{id}/export", response_model=replies.Export)
async def export(id: RunId, caller: Calling) -> Response:
    """The whole run, with every request and reply."""
    return Json(await caller.export(id), headers={"Content-Disposition": f'attachment; filename="{id}.json"'})


@router.delete("/runs/{id}", response_model=replies.Deleted)
async def delete(id: RunId, caller: Calling) -> Response:
    """Remove a run that has ended."""
    return Json(await caller.delete(id))


@router.post("/runs/{id}/cancel", response_model=replies.Cancelled)
async def cancel(id: RunId, caller: Calling, asked: requests.Cancelling | None = None) -> Response:
    """Stop it, or one nested team. Its partial work is kept."""
    return Json(await caller.cancel(id, asked.step if asked else None))


@router.post("/runs/{id}/answer", response_model=replies.AnswerNoted)
async def answer(id: RunId, given: requests.Answering, caller: Calling) -> Response:
    """Answer a question, or approve or deny a tool call."""
    return Json(await caller.answer(id, **given.model_dump()))


@router.post("/runs/{id}/feedback", response_model=replies.Noted)
async def feedback(id: RunId, given: requests.Signalling, caller: Calling) -> Response:
    """Comment on work in hand. For `conversation`, give `task` and `text`."""
    return Json(await caller.signal(id, "feedback", given.model_dump()))


@router.post("/runs/{id}/signals/{name}", response_model=replies.Noted)
async def signal(id: RunId, name: Name, given: requests.Signalling, caller: Calling) -> Response:
    """Send whatever else its pattern listens for, such as `add_task`."""
    return Json(await caller.signal(id, name, given.model_dump()))
