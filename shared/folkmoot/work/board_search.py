"""A board step that finds the sections which best match a query."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, Field

from folkmoot.errors import FolkmootError
from folkmoot.journal.entries import BASIS
from folkmoot.task import Document
from folkmoot.tools.library import Library, Meaning
from folkmoot.work.done import Done
from folkmoot.work.embed import Vectors

KEPT_INDEXES = 16
PASSAGES_A_SECTION = 10  # looked at, so that one long section does not take every place


class SearchCall(BaseModel):
    op: Literal["search"]
    board: str
    lasting: bool = False
    allowed: list[str] | None = None
    query: str
    limit: int
    basis: str | None = Field(None, alias=BASIS)


class BoardSearch:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        self._libraries: dict[str, Library] = {}  # by board; the latest to be used is last

    async def find(self, call: SearchCall, sections: Mapping[str, str]) -> Done:
        texts = {
            name: text for name, text in sections.items() if call.allowed is None or name in call.allowed
        }
        library = self._libraries.pop(call.board, None)
        if library is None or library.texts != texts:
            library = Library(Document.model_construct(name=name, text=text) for name, text in texts.items())
        self._libraries[call.board] = library
        if len(self._libraries) > KEPT_INDEXES:
            del self._libraries[next(iter(self._libraries))]
        meaning = Meaning(call.basis, self._vectors.fetch) if call.basis else None
        try:
            found = await library.search(call.query, call.limit * PASSAGES_A_SECTION, meaning)
        except FolkmootError as error:
            return Done.failed(error.code, error.message)
        return Done({"sections": list(dict.fromkeys(passage.document for passage in found))[: call.limit]})
