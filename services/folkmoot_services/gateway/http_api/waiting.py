"""Waits for a request's work only as long as its client does."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from starlette.requests import Request

T = TypeVar("T")


async def while_connected(request: Request, work: Awaitable[T], patience_s: float | None = None) -> T | None:
    """None if the client leaves first, or the time is up. The request's body must have been read."""
    working, left = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, left], timeout=patience_s, return_when=asyncio.FIRST_COMPLETED)
        return working.result() if working.done() else None
    finally:
        working.cancel()
        left.cancel()
