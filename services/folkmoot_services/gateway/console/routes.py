"""Serves the console, and renders text and JSON for it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic import Field, model_validator

from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.task import as_text
from folkmoot.validation import Form
from folkmoot_services.gateway.console.rendering import Renderer
from folkmoot_services.gateway.console.tables import MOST_CHARTED_ROWS, Table
from folkmoot_services.gateway.gateway import Calling, Gateway
from folkmoot_services.gateway.http_api.routing import json_router

MOST_CHARS = 200_000  # of one request to render
_HERE = Path(__file__).parent
_CHECKED_EACH_TIME = {"Cache-Control": "no-cache"}  # or an upgrade would mix old modules with new
_PREVIEW_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data:; font-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)

pages = APIRouter()
router = json_router("Console", "/console")


class Values(Form):
    values: list[Any] = Field(max_length=200)


class Cells(Form):
    columns: list[str] = Field(max_length=100)
    rows: list[list[str]] = Field(min_length=2, max_length=MOST_CHARTED_ROWS)

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("each row needs a cell for each column")
        return self


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_CHECKED_EACH_TIME)
        return response


@asynccontextmanager
async def part(app: FastAPI, _: Gateway) -> AsyncIterator[None]:
    app.state.renderer = Renderer()
    app.include_router(pages, include_in_schema=False)
    app.include_router(router, include_in_schema=False)
    app.mount("/console/static", _Files(directory=_HERE / "static"))
    yield


@pages.get("/")
async def index() -> Response:
    return FileResponse(_HERE / "static" / "index.html", headers=_CHECKED_EACH_TIME)


@pages.get("/console/preview")
async def preview() -> Response:
    """An empty frame with no origin, which the console posts a page into."""
    headers = {"Content-Security-Policy": _PREVIEW_POLICY}
    return FileResponse(_HERE / "templates" / "preview.html", headers=headers)


@router.post("/render")
async def render(asked: Values, request: Request) -> dict[str, list[str | None]]:
    _check_size(asked.values)
    return {"html": await _renderer(request).each("rendered", [(value,) for value in asked.values])}


@router.post("/charts")
async def draw(asked: Cells, request: Request) -> dict[str, str | None]:
    _check_size([*asked.columns, *(cell for row in asked.rows for cell in row)])
    [html] = await _renderer(request).each("charts", [(Table(asked.columns, asked.rows),)])
    return {"html": html}


@router.get("/runs/{id}/report")
async def report(id: str, caller: Calling, request: Request) -> Response:
    run, opening = await caller.get(id), await caller.events(id, limit=1)
    if not (run["result"] and opening["events"]):
        raise FolkmootError("conflict", f"the run {id!r} has no answer to report")
    for largest in (MOST_CHARS, 0):  # what takes too long is given as plain text
        [html] = await _renderer(request).each("page", [(run, opening["events"][0]["input"], largest)])
        if html:
            return HTMLResponse(html, headers={"Content-Disposition": "attachment"})
    raise InvalidInput("this run is too large for a report; export it as JSON", code="too_large")


def _renderer(request: Request) -> Renderer:
    renderer: Renderer = request.app.state.renderer
    return renderer


def _check_size(values: list[Any]) -> None:
    if sum(len(as_text(value)) for value in values) > MOST_CHARS:
        raise InvalidInput(f"one request may have {MOST_CHARS:,} characters rendered", code="too_large")
