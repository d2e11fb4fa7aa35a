"""Takes up a run that has a journal already, and parks one that cannot be replayed."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

import structlog

from folkmoot.errors import FolkmootError, NewerFormat
from folkmoot.journal.entries import Accepted, to_entry
from folkmoot.journal.ledger import Ledger
from folkmoot.service.node import Node
from folkmoot.task import Failure
from folkmoot_services.orchestrator.live_run import LiveRun
from folkmoot_services.orchestrator.tracer import Tracer

log = structlog.get_logger()

MAX_CRASHES = 3
NEWER_FORMAT_RETRY_S = 3600


class Adoption:
    def __init__(self, node: Node, tracer: Tracer) -> None:
        self._node = node
        self._tracer = tracer
        self._suspects = asyncio.Lock()

    async def adopt(self, run: LiveRun) -> None:
        """A replay is marked in Redis while it lasts, so one that kills the process is counted."""
        journals, tenure = self._node.journals, run.tenure
        try:
            (crashes, traced, parked_at, orphaned), records = await asyncio.gather(
                journals.fields(tenure.run, "crashes", "traced", "parked_at", "orphaned"),
                journals.records(tenure.run),
            )
        except NewerFormat as error:
            return await self._leave_to_newer(run, error.message)
        if (count := int(crashes or 0)) >= MAX_CRASHES:
            return await self.park(run, f"{count} orchestrators in turn died while advancing it")
        # Runs that were there at a crash go one at a time, so that only the guilty one is counted again.
        turn: AbstractAsyncContextManager[Any] = self._suspects if count else nullcontext()
        async with turn:
            await journals.amend(tenure, crashes=count + 1)
            problem = None
            try:
                await run.replay(map(to_entry, records), int(traced or 0))
            except Exception as error:
                problem = str(error) if isinstance(error, FolkmootError) else f"replay failed: {error!r}"
            else:
                run.advance()  # under the mark too, since making its orders may be what kills
            await journals.amend(
                tenure, crashes=0, orphaned="", parked_at=(parked_at or "") if run.closed else ""
            )
        if problem:
            return await self.park(run, problem)
        if (metrics := self._node.metrics) and tenure.epoch == 1:
            metrics.admitted(run.accepted, time.time())
        elif metrics:
            metrics.adopted(orphaned=bool(orphaned))
        if len(records) > 1:
            log.info(
                "adopted a run", run=tenure.run, trace_id=records[0]["trace"]["id"], entries=len(records)
            )
        return None

    async def park(self, run: LiveRun, reason: str) -> None:
        """Let go of the run until other code is deployed. Cancelling and its time limit still end it."""
        journals, tenure = self._node.journals, run.tenure
        while True:
            parked_at, traced = await journals.fields(tenure.run, "parked_at", "traced")
            records, now = await journals.records(tenure.run), time.time()
            since = float(parked_at or now)
            until = since + Accepted.model_validate(records[0]).team.limits.wait_timeout_s
            if until <= now or any(record["type"] == "cancelled" for record in records):
                if await self._end(run, records, reason, int(traced or 0)):
                    return
            elif await self._release(run, len(records), reason, since, until):
                return

    async def _leave_to_newer(self, run: LiveRun, reason: str) -> None:
        """It is never ended here, since that would write into a journal of another format."""
        while True:
            length, now = await self._node.journals.length(run.tenure.run), time.time()
            if await self._release(run, length, reason, now, now + NEWER_FORMAT_RETRY_S):
                return

    async def _release(self, run: LiveRun, length: int, reason: str, since: float, until: float) -> bool:
        """False if the journal has grown past `length`."""
        if await self._node.journals.release(run.tenure, length, "parked", reason, since, until) != length:
            return False
        log.warning("parked a run", run=run.tenure.run, reason=reason)
        run.announce_status("parked", reason)
        run.forget()
        return True

    async def _end(self, run: LiveRun, records: list[dict[str, Any]], reason: str, traced: int) -> bool:
        entries = [to_entry(record) for record in records]
        assert isinstance(entries[0], Accepted)
        ledger, trace = Ledger(entries[0]), self._tracer.follow(entries[0], traced)
        for seq, entry in enumerate(entries):
            ledger.read(entry)
            if trace:
                trace.read(seq, entry)
        if ledger.cancelled:
            result = ledger.result("cancelled", "cancelled", ledger.last_text, {}, None)
        else:
            error = Failure(code="parked", message=f"it stayed parked past its wait_timeout_s: {reason}")
            result = ledger.result("exhausted", "wait_timeout_s", ledger.last_text, {}, error)
        run.accepted = entries[0]
        return await run.end(result, len(entries), trace) == len(entries)
