"""Before a search by meaning, has the query and all that is searched embedded."""

from collections.abc import Iterable
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from folkmoot.engine.branches import Promise
from folkmoot.errors import StepError
from folkmoot.journal.entries import BASIS
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.turns.calls import Caller
from folkmoot.tools.passages import passages_of, query_text

if TYPE_CHECKING:
    from folkmoot.teamwork.run import Run

NAME = "Embedder"
TEXTS_A_REQUEST = 64
REQUESTS_AT_ONCE = 4


class Embedding:
    def __init__(self, run: "Run", caller: Caller, space: str | None) -> None:
        self._request = {"model": run.team.embedding, "owner": space}
        self._run = run
        self._caller = caller
        self._covered: set[tuple[str, str]] = set()
        self._covering: Promise[None] | None = None
        self._has_documents = False

    async def for_documents(self, query: str) -> dict[str, Any]:
        named = () if self._has_documents else ((one.name, one.text) for one in self._run.documents)
        fields = await self.for_texts(query, named)
        self._has_documents = self._has_documents or bool(fields)
        return fields

    async def for_texts(self, query: str, named: Iterable[tuple[str, str]]) -> dict[str, Any]:
        """What a request needs to search by meaning too: nothing, if the team has no `embedding`."""
        if not (self._run.team.embedding and query_text(query)):
            return {}
        try:
            # A branch of its own, so that the caller's step ids do not depend on what was embedded before.
            return {BASIS: await self._run.spawn(self._prepare(query, named))}
        except StepError as error:  # an agent is told, and may answer without the search
            note_failure(self._run, error, once=True, agent=NAME)
            raise

    async def _prepare(self, query: str, named: Iterable[tuple[str, str]]) -> str:
        while self._covering and not self._covering.done:
            await self._covering
        if new := [one for one in named if one not in self._covered]:
            self._covering = self._run.spawn(self._cover(new))
            await self._covering
        return await self._embed([query_text(query)])

    async def _cover(self, named: list[tuple[str, str]]) -> None:
        texts = [passage.titled for passage in passages_of(named)]
        batches = (texts[start : start + TEXTS_A_REQUEST] for start in range(0, len(texts), TEXTS_A_REQUEST))
        failures: list[StepError] = []

        async def embed(batch: list[str]) -> None:
            try:
                await self._embed(batch)
            except StepError as error:
                failures.append(error)
                raise

        # One failure fails the search, so the rest would be paid for in vain, or be refused in turn.
        wanted = takewhile(lambda _: not failures, batches)
        await self._run.gather(map(embed, wanted), at_once=REQUESTS_AT_ONCE)
        self._covered.update(named)

    async def _embed(self, texts: list[str]) -> str:
        while True:
            done = await self._caller.call("embed", NAME, {**self._request, "texts": texts})
            if not done["left"]:
                return str(done[BASIS])
