"""`search` and `read`: the task's documents."""

import asyncio
from typing import Annotated

from pydantic import Field

from folkmoot.errors import FolkmootError
from folkmoot.tools.dating import date_of
from folkmoot.tools.declaring import CallContext, Tool
from folkmoot.tools.library import Library
from folkmoot.tools.passages import PAGE_CHARS, pieces
from folkmoot.validation import unknown


async def search(query: str, context: CallContext, limit: Annotated[int, Field(ge=1, le=20)] = 5) -> str:
    """Find the passages of the task's documents that best match some words."""
    library = await _library(context)
    passages = [
        f"[{found.document}, page {found.page}{_dated(found.document, library.texts)}]\n{found.text.strip()}"
        for found in await library.search(query, limit, context.meaning)
    ]
    return "\n\n".join(passages) or "No passage has any of those words."


async def read(context: CallContext, document: str = "", page: Annotated[int, Field(ge=1)] = 1) -> str:
    """Read a page of one of the task's documents. With no document, list their names."""
    return await asyncio.to_thread(_page, (await _library(context)).texts, document, page)


def _page(texts: dict[str, str], name: str, number: int) -> str:
    if name and name not in texts:
        raise FolkmootError("tool_error", unknown("document", name, texts))
    pages = pieces(texts[name] if name else "\n".join(texts), PAGE_CHARS) or [""]
    title = name or "the list of documents"
    if number > len(pages):
        raise FolkmootError("tool_error", f"the last page of {title} is {len(pages)}")
    return f"[{title}, page {number} of {len(pages)}{_dated(name, texts)}]\n{pages[number - 1]}"


def _dated(name: str, texts: dict[str, str]) -> str:
    return f", dated {date}" if name and (date := date_of(name, texts[name])) else ""


async def _library(context: CallContext) -> Library:
    if not (documents := await context.documents()):
        raise FolkmootError("tool_error", "this task has no documents")
    return documents if isinstance(documents, Library) else Library(documents)


TOOLS = [Tool(search, "tool", read_only=True), Tool(read, "tool", read_only=True)]
