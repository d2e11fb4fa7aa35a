"""Searches a task's documents, or a board's sections, by their words and by their meaning."""

import asyncio
import re
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from folkmoot.errors import FolkmootError
from folkmoot.task import Document
from folkmoot.tools.passages import Passage, passages_of, query_text

QUERY_WORDS = 200
CANDIDATES = 50  # of each ranking, before they are fused
# Of reciprocal rank fusion. With the usual 60, what both rankings find middling buries the best of either.
RANK_OFFSET = 1

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, where spaces do not mark off the words.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]+"
)


class Meaning(NamedTuple):
    """A basis, and how to get some texts' vectors in it."""

    basis: str
    fetch: Callable[[str, Sequence[str]], Awaitable[list[bytes | None]]]


class Library(list[Document]):
    def __init__(self, documents: Iterable[Document]) -> None:
        super().__init__(documents)
        self._indexing = threading.Lock()
        self._index: _Index | None = None
        self._matrices: dict[str, Any] = {}  # by basis, a row for each passage
        self._chars = sum(len(document.text) for document in self)

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        return self._chars + sum(int(matrix.nbytes) for matrix in list(self._matrices.values()))

    @cached_property
    def texts(self) -> dict[str, str]:
        return {document.name: document.text for document in self}

    @cached_property
    def passages(self) -> list[Passage]:
        return passages_of(self.texts.items())

    async def search(self, query: str, limit: int, meaning: Meaning | None = None) -> list[Passage]:
        rankings = [await asyncio.to_thread(self.by_words, query, max(limit, CANDIDATES))]
        if meaning and self.passages:
            rankings.append(await self.by_meaning(query, max(limit, CANDIDATES), meaning))
        return [self.passages[number] for number in fused(rankings)[:limit]]

    def by_words(self, query: str, limit: int) -> list[int]:
        """Places in `passages`, best first. The first search builds the index, so call it in a thread."""
        with self._indexing:
            self._index = self._index or _Index(self.passages)
        return self._index.search(query, limit)

    async def by_meaning(self, query: str, limit: int, meaning: Meaning) -> list[int]:
        (asked,) = await meaning.fetch(meaning.basis, [query_text(query)])
        if asked is None:
            raise FolkmootError("tool_error", "the query's vector is no longer stored")
        if (matrix := self._matrices.get(meaning.basis)) is None:
            rows = await meaning.fetch(meaning.basis, [passage.titled for passage in self.passages])
            matrix = await asyncio.to_thread(_matrix, rows, len(asked))
            if (
                None not in rows
            ):  # a section that was written a moment ago gets its vector with the next search
                self._matrices[meaning.basis] = matrix
        return await asyncio.to_thread(_nearest, matrix, asked, limit)


def fused(rankings: Iterable[list[int]]) -> list[int]:
    """By ranks alone, since scores of words and of meaning have no common scale."""
    scores = defaultdict[int, float](float)
    for ranking in rankings:
        for rank, number in enumerate(ranking, 1):
            scores[number] += 1 / (RANK_OFFSET + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _matrix(rows: list[bytes | None], width: int) -> Any:
    import numpy as np

    if any(row and len(row) != width for row in rows):
        problem = "stored vectors differ in length: the embedding model has changed under the same name"
        raise FolkmootError("tool_error", problem)
    return np.frombuffer(b"".join(row or bytes(width) for row in rows), "<f4").reshape(len(rows), -1)


def _nearest(matrix: Any, asked: bytes, limit: int) -> list[int]:
    import numpy as np

    closeness = matrix @ np.frombuffer(asked, "<f4")
    return [int(number) for number in np.argsort(-closeness, kind="stable")[:limit] if closeness[number] > 0]


class _Index:
    def __init__(self, passages: Iterable[Passage]) -> None:
        import tantivy
        from tantivy import Filter

        words = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.regex(r"[\p{L}\p{M}\p{N}]+"))
        for step in (Filter.remove_long(200), Filter.ascii_fold(), Filter.stemmer("english")):
            words = words.filter(step)
        self._words = words.build()
        fields = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="words", index_option="freq")
        self._schema = fields.add_integer_field("number", stored=True).build()
        index = tantivy.Index(self._schema)
        index.register_tokenizer("words", self._words)
        writer = index.writer(num_threads=1)
        for number, passage in enumerate(passages):
            writer.add_document(tantivy.Document(number=number, text=_spaced(passage.titled)))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self._searcher = index.searcher()

    def search(self, query: str, limit: int) -> list[int]:
        from tantivy import Occur, Query

        words = list(dict.fromkeys(self._words.analyze(_spaced(query))))[:QUERY_WORDS]
        any_of = [(Occur.Should, Query.term_query(self._schema, "text", word, "freq")) for word in words]
        hits = self._searcher.search(Query.boolean_query(any_of), limit).hits
        return [self._searcher.doc(address)["number"][0] for _, address in hits]


def _spaced(text: str) -> str:
    """Where a script has no spaces, each character and each pair of neighbours counts as a word."""

    def spread(run: re.Match[str]) -> str:
        return " ".join(["", *run[0], *map(str.__add__, run[0], run[0][1:]), ""])

    return _UNSPACED.sub(spread, unicodedata.normalize("NFKC", text).casefold())
