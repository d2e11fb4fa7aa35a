"""A stack with its defaults and a mock model, and ways to watch its memory."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import psutil

import folkmoot
from benchmarks.stacks import quiet_stack
from tests.support.model_server import ModelServer, Reply
from tests.support.stack import Stack


@dataclass
class Rig:
    stack: Stack
    model: ModelServer
    client: folkmoot.Client

    def megabytes(self) -> dict[str, float]:
        """Resident memory, by process."""
        processes = {service.names[0]: service.process for service in self.stack.services}
        processes |= {"nats": self.stack.nats.process, "redis": self.stack.redis.process}
        for service in self.stack.services:
            service.lines.clear()
        return {
            name: psutil.Process(process.pid).memory_info().rss / 2**20 for name, process in processes.items()
        }


@asynccontextmanager
async def rig(config: dict[str, Any] | None = None, **env: str) -> AsyncIterator[Rig]:
    settings = {"modules": ["benchmarks.team.asking"], **(config or {})}
    with ModelServer() as model, quiet_stack(model.url, settings, **env) as stack:
        stack.start()
        async with folkmoot.connect(stack.nats.url) as client:
            yield Rig(stack, model, client)


def reply_taking(seconds: float) -> Reply:
    return Reply("Done.", pause_s=seconds / 2)  # after the opening chunk, and after the text


async def each(count: int, do: Callable[[int], Awaitable[Any]], at_once: int = 200) -> None:
    numbers = iter(range(count))

    async def lane() -> None:
        for number in numbers:
            await do(number)

    await asyncio.gather(*(lane() for _ in range(at_once)))


def table(title: str, rows: dict[str, dict[str, float]]) -> None:
    names = list(next(iter(rows.values())))
    print(f"{title:<24}" + "".join(f"{name:>14}" for name in names))
    for label, row in rows.items():
        print(f"  {label:<22}" + "".join(f"{row[name]:>14.0f}" for name in names), flush=True)


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {what}")
