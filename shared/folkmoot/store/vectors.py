"""The vectors of texts, which all workers and runs share. Each goes with the last run that used it."""

import asyncio
import hashlib
from collections.abc import Mapping, Sequence
from functools import partial

from folkmoot.store.pipe import Pipe

POLL_S = 0.05
PAGE = 500


class StoredVectors:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe

    async def hold(self, basis: str, texts: Sequence[str], run: str, maker: str) -> list[str]:
        keys = [_key(basis, text) for text in texts]
        hold = partial(self._pipe.script, "hold_vectors", *keys, run=run, maker=maker)
        while (missing := await hold()) == b"wait":  # noqa: ASYNC110
            await asyncio.sleep(POLL_S)  # the other maker may be in any process
        return [texts[place] for place in missing]

    async def keep(self, basis: str, vectors: Mapping[str, bytes]) -> None:
        pairs = (part for text, vector in vectors.items() for part in (_key(basis, text), vector))
        await self._pipe.script("keep_vectors", *pairs)

    async def fetch(self, basis: str, texts: Sequence[str]) -> list[bytes | None]:
        found: list[bytes | None] = []
        for start in range(0, len(texts), PAGE):  # so that claims and leases get their turn on the pipe
            page = texts[start : start + PAGE]
            found += await asyncio.gather(
                *(self._pipe.call("HGET", _key(basis, text), "vector") for text in page)
            )
        return found


def _key(basis: str, text: str) -> str:
    return f"fm:vector:{basis}:{hashlib.blake2b(text.encode(), digest_size=16).hexdigest()}"
