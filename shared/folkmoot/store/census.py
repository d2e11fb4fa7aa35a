"""Counts runs, and reads what budgets and models have left. It reads no journal."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, get_args

from folkmoot import codec
from folkmoot.config.budgets import Budget
from folkmoot.journal.entries import FORMAT
from folkmoot.store.formats import format_in
from folkmoot.store.pipe import Pipe
from folkmoot.task import Status

PAGE = 500


async def open_runs(pipe: Pipe) -> Counter[tuple[str, str]]:
    """By state and priority. A run is `queued` while it waits for an orchestrator to have room."""
    found: dict[bytes, tuple[str, str]] = {}  # a scan may give a member twice
    cursor = None
    while cursor != b"0":
        cursor, runs = await pipe.call("SSCAN", "fm:open", cursor or 0, "COUNT", PAGE)
        rows = await asyncio.gather(
            *(pipe.call("HMGET", b"fm:run:" + run, "needs", "state", "epoch", "card") for run in runs)
        )
        for run, (needs, state, epoch, card) in zip(runs, rows, strict=True):
            if format_in(needs) > FORMAT:
                found[run] = "newer_format", "unknown"
            elif card and state != b"ended":
                found[run] = state.decode() if epoch else "queued", codec.unpack(card)["priority"]
    return Counter(found.values())


async def ended_runs(pipe: Pipe) -> dict[str, int]:
    """By status, of those that are still kept."""
    counts = await asyncio.gather(*(pipe.call("ZCARD", f"fm:status:{status}") for status in get_args(Status)))
    return {status: count for status, count in zip(get_args(Status), counts, strict=True) if count}


async def budget_use(pipe: Pipe, budgets: Mapping[str, Budget]) -> list[dict[str, Any]]:
    rows = []
    for name, budget in budgets.items():
        used = await pipe.read_hash(budget.key(name, time.time()))
        for limit, most in budget.amounts.items():
            digits = 10 if limit == "max_cost_usd" else None
            spent = round(max(float(used.get(limit, 0)), 0), digits)
            left = round(max(most - spent, 0), digits)
            rows.append(
                {"name": name, "per": budget.per, "limit": limit, "most": most, "spent": spent, "left": left}
            )
    return rows


async def cool_downs(pipe: Pipe) -> list[dict[str, Any]]:
    models = sorted(name.decode() for name in await pipe.call("SMEMBERS", "fm:cooled"))
    left_ms = await asyncio.gather(*(pipe.call("PTTL", f"fm:cooling:{model}") for model in models))
    return [
        {"model": model, "left_s": ms / 1000} for model, ms in zip(models, left_ms, strict=True) if ms > 0
    ]
