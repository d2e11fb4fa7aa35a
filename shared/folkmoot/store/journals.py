"""Every write to a journal, and the reads of it. The rules are in the scripts."""

import hashlib
import json
import secrets
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from folkmoot import codec
from folkmoot.journal.entries import Accepted, Answered, Asked, Dropped, Ended, Entry, to_entry, to_record
from folkmoot.journal.events import question_of
from folkmoot.store.formats import check_readable
from folkmoot.store.listing import card_of, no_such_run, pairs_of, summary_of
from folkmoot.store.pipe import Pipe
from folkmoot.work.records import Tally

PAGE = 1000
Chore = Literal["publish", "trace", "purge"]

# A waiting run's rank is its arrival plus this, so a low priority is overtaken for a while, not for ever.
_HANDICAP_S = {"critical": -1e10, "high": 0, "medium": 600, "low": 3600, "background": 4 * 3600}


class Fenced(Exception):
    """This process does not own the run any more."""


class Tenure(NamedTuple):
    """One orchestrator's ownership of a run."""

    run: str
    epoch: int


class Appended(NamedTuple):
    seq: int
    owner: str | None


class NotYet(NamedTuple):
    wait_s: float  # 0 if there is no telling
    cooling: bool


@dataclass(frozen=True)
class BoardWrite:
    key: str
    length: int  # of the board that the writer saw
    change: bytes
    lasting: bool
    replaces: bool  # all that is stored of the board

    @property
    def terms(self) -> bytes:
        """Without the change, since Redis's Lua unpacks no binary values."""
        return codec.pack({name: value for name, value in vars(self).items() if name != "change"})


class Lineage(NamedTuple):
    """How a new run stands to earlier ones. Empty text is none."""

    work: str = ""  # the digest under which batches may reuse it
    retries: str = ""
    sole: Literal["", "work", "retry"] = ""  # what no other run may have taken up


UNRELATED = Lineage()


def needs_of(format: int, versions: dict[str, int], host: str | None = None) -> str:
    """`host` is the user's program that has one of the patterns, if one has."""
    needs = " ".join([str(format), *sorted(f"{name}@{version}" for name, version in versions.items())])
    return f"{needs} /host {host}" if host else needs


def patterns_in(needs: str) -> list[str]:
    return [word.rpartition("@")[0] for word in needs.partition(" /host ")[0].split()[1:]]


def _packed(entry: Entry) -> bytes:
    return codec.pack(to_record(entry))


def _appended(reply: list[Any] | None) -> Appended | None:
    return Appended(reply[0], reply[1] and reply[1].decode()) if reply else None


class Journals:
    def __init__(self, pipe: Pipe, lease_s: float) -> None:
        self._pipe = pipe
        self._lease_s = lease_s

    async def read(self, run: str, start: int = 0, most: int | None = None) -> list[Entry]:
        return [to_entry(record) for record in await self.records(run, start, most)]

    async def records(self, run: str, start: int = 0, most: int | None = None) -> list[dict[str, Any]]:
        await check_readable(self._pipe, run)
        records: list[dict[str, Any]] = []
        while size := PAGE if most is None else min(PAGE, most - len(records)):
            page = await self.packed(run, start + len(records), size)
            records += map(codec.unpack, page)
            if len(page) < size:
                break
        return records

    def packed(self, run: str, start: int, most: int) -> Awaitable[list[bytes]]:
        return self._pipe.call("LRANGE", f"fm:log:{run}", start, start + most - 1)

    async def ending(self, run: str) -> Ended | None:
        await check_readable(self._pipe, run)
        last = await self._pipe.call("LINDEX", f"fm:log:{run}", -1)
        record = last and codec.unpack(last)
        return Ended.model_validate(record) if record and record["type"] == "ended" else None

    async def fields(self, run: str, *names: str) -> list[str | None]:
        return [value and value.decode() for value in await self._pipe.call("HMGET", f"fm:run:{run}", *names)]

    # From outside

    async def accept(
        self,
        accepted: Accepted,
        fingerprint: str,
        *,
        holder: str | None,
        most_waiting: int,
        most_a_minute: int,
        host: str | None = None,
        lineage: Lineage = UNRELATED,
    ) -> tuple[str, int]:
        """Gives `new`, `same`, `conflict`, `taken`, `full` or `fast`, and the epoch if `holder` owns it."""
        verdict, epoch = await self._pipe.script(
            "accept",
            run=accepted.id,
            fingerprint=fingerprint,
            entry=_packed(accepted),
            card=card_of(accepted),
            needs=needs_of(accepted.format, accepted.versions, host),
            rank=accepted.at + _HANDICAP_S[accepted.priority],
            labels=codec.pack(pairs_of(accepted.labels)),
            holder=holder or "",
            lease=self._lease_s,
            most_waiting=most_waiting,
            most_a_minute=most_a_minute,
            work=lineage.work,
            retries=lineage.retries,
            sole=lineage.sole,
        )
        return verdict.decode(), epoch

    async def signal(
        self, run: str, token: str, entry: Entry, *, stops: bool = False
    ) -> tuple[str, Appended | None]:
        """Gives `recorded`, `repeated` or `ended`."""
        await check_readable(self._pipe, run)
        verdict, *appended = await self._pipe.script(
            "signal", run=run, token=token, entry=_packed(entry), stops=int(stops)
        )
        if verdict == b"unknown":
            raise no_such_run(run)
        return verdict.decode(), _appended(appended)

    async def answer(
        self, run: str, entry: Answered, *, seen_open: bool = True
    ) -> tuple[str, Appended | None]:
        """Gives `recorded`, `repeated`, `conflict` or `unknown`."""
        essence = json.dumps([entry.how, entry.answer, entry.arguments], sort_keys=True)
        digest = hashlib.sha256(essence.encode()).hexdigest()
        verdict, *appended = await self._pipe.script(
            "answer", run=run, step=entry.step, digest=digest, entry=_packed(entry), seen_open=int(seen_open)
        )
        return verdict.decode(), _appended(appended)

    # By a worker

    async def claim(
        self, tenure: Tenure, attempt: str, *, agent: str, entry: bytes, holder: str, model: str, terms: bytes
    ) -> Appended | NotYet | dict[str, float] | None:
        """A dict is what a named budget has left, which is not enough. None: it cannot be claimed at all."""
        reply = await self._pipe.script(
            "claim",
            run=tenure.run,
            epoch=tenure.epoch,
            attempt=attempt,
            agent=agent,
            entry=entry,
            holder=holder,
            lease=self._lease_s,
            model=model,
            terms=terms,
        )
        if not reply or isinstance(reply[0], int):
            return _appended(reply)
        if reply[0] == b"short":
            return {name.decode(): float(left) for name, left in zip(reply[1::2], reply[2::2], strict=True)}
        return NotYet(reply[1] / 1000, cooling=reply[0] == b"cooling")

    async def commit(
        self,
        run: str,
        attempt: str,
        *,
        entry: bytes,
        holder: str,
        settles: bool,
        settlement: bytes,
        write: BoardWrite | None = None,
        tally: Tally | None = None,
    ) -> Appended | Literal["stale"] | None:
        reply = await self._pipe.script(
            "commit",
            run=run,
            attempt=attempt,
            entry=entry,
            holder=holder,
            settles=int(settles),
            settlement=settlement,
            tally=codec.pack(tally.model_dump()) if tally else b"",
            board=write.terms if write else b"",
            post=write.change if write else b"",
        )
        return "stale" if reply == b"stale" else _appended(reply)

    # By the owner

    async def take(self, holder: str, room: int, needs: list[str]) -> tuple[list[Tenure], bool]:
        taken, left = await self._pipe.script("take", *needs, holder=holder, lease=self._lease_s, room=room)
        return [Tenure(run.decode(), epoch) for run, epoch in taken], left > 0

    async def record(self, tenure: Tenure, entry: Entry) -> int | None:
        """Gives the entry's seq, or None if that was lost with an earlier reply."""
        if isinstance(entry, Answered):  # any process may see a question expire, so this needs no fence
            appended = (await self.answer(tenure.run, entry))[1]
            return appended.seq if appended else None
        if isinstance(entry, Asked):
            seq = await self._fenced(
                "ask", tenure, step=entry.step, entry=_packed(entry), question=codec.pack(question_of(entry))
            )
            return seq if seq >= 0 else None
        closed = [f"{step} {number}" for step, number in entry.attempts] if isinstance(entry, Dropped) else []
        seq = await self._fenced("record", tenure, *closed, token=secrets.token_hex(8), entry=_packed(entry))
        return seq if seq >= 0 else None

    async def amend(self, tenure: Tenure, **fields: str | float) -> None:
        await self._fenced("amend", tenure, *(item for pair in fields.items() for item in pair))

    async def finish(
        self, tenure: Tenure, applied: int, ended: Ended, retention_s: float, traced: bool
    ) -> int:
        """Gives the journal's length. The run has ended only if that equals `applied`."""
        return await self._fenced(
            "finish",
            tenure,
            applied=applied,
            entry=_packed(ended),
            summary=summary_of(ended),
            lease=self._lease_s,
            retention=retention_s,
            traced=int(traced),
        )

    async def release(
        self, tenure: Tenure, applied: int, state: str, reason: str, since: float, until: float
    ) -> int:
        """Gives the journal's length. The run was let go only if that equals `applied`."""
        return await self._fenced(
            "release", tenure, applied=applied, state=state, reason=reason, since=since, wake_at=until
        )

    async def _fenced(self, script: str, tenure: Tenure, *rest: Any, **named: Any) -> int:
        reply: int | None = await self._pipe.script(script, *rest, **tenure._asdict(), **named)
        if reply is None:
            raise Fenced
        return reply

    # By any orchestrator

    async def unpark_all(self) -> None:
        await self._pipe.script("unpark", asked="")

    async def unpark(self, run: str) -> bool:
        """Its count of crashes starts afresh. False if it was not parked."""
        return bool(await self._pipe.script("unpark", asked=run))

    async def length(self, run: str) -> int:
        return int(await self._pipe.call("LLEN", f"fm:log:{run}"))

    async def mark_traced(self, run: str, start: int, end: int) -> None:
        await self._pipe.script("traced", run=run, since=start, upto=end)

    async def delete(self, run: str) -> str | None:
        """Gives the state that the run had. It is deleted only if that is `ended`."""
        await check_readable(self._pipe, run)
        state, card = await self._pipe.call("HMGET", f"fm:run:{run}", "state", "card")
        if state == b"ended":
            await self._pipe.script("delete", run=run, card=card, lease=self._lease_s)
        return state.decode() if state else None

    async def chore_is_due(self, what: Chore, run: str) -> bool:
        return bool(await self._pipe.call("ZSCORE", "fm:due", f"{what} {run}"))

    async def chore_done(self, what: Chore, run: str) -> None:
        await self._pipe.call("ZREM", "fm:due", f"{what} {run}")
