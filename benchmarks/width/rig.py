"""A stack with its defaults, a gateway and an instant model, and a stopwatch over all their processes."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import psutil

from benchmarks.stacks import quiet_stack
from benchmarks.width.prose import Prose
from folkmoot import codec
from tests.support.gateway import start_gateway
from tests.support.stack import Stack

ROOT = Path(__file__).parents[2]
MANNERS = (
    "stuck",
    *(f"{kind}-{n}" for kind in ("chunks", "tools") for n in (1, 10, 20, 100, 200, 1000, 10_000)),
)


@dataclass(frozen=True)
class Timing:
    wall_s: float  # the median
    cpu_s: float  # the mean, since a process's clock moves in steps of 10 ms
    value: Any

    def __str__(self) -> str:
        return f"{self.wall_s * 1000:,.0f} ({self.cpu_s * 1000:,.0f})"


@dataclass
class Rig:
    stack: Stack
    gateway_url: str
    prose: Prose
    repeat: int

    async def time(self, do: Callable[[], Awaitable[Any]], repeat: int | None = None) -> Timing:
        walls, before = [], self.cpu_s()
        for _ in range(repeat or self.repeat):
            began = time.perf_counter()
            value = await do()
            walls.append(time.perf_counter() - began)
        return Timing(statistics.median(walls), (self.cpu_s() - before) / len(walls), value)

    def cpu_s(self) -> float:
        """Of the client, the services, the servers and their children that have ended. Not of the model."""
        parts = [self.stack.nats, self.stack.redis, *self.stack.services]
        pids = [os.getpid(), *(part.process.pid for part in parts)]
        return sum(sum(psutil.Process(pid).cpu_times()[:4]) for pid in pids)

    def stored_bytes(self, runs: set[str]) -> tuple[int, int]:
        """In all, and without the journals' requests."""
        with self.stack.store() as store:
            keys = [key for key in store.scan_iter(count=10_000) if runs & {*re.split("[:/ ]", key.decode())}]
            whole = sum(store.memory_usage(key, samples=0) or 0 for key in keys)
            entries = [codec.unpack(entry) for run in runs for entry in store.lrange(f"fm:log:{run}", 0, -1)]
        return whole, whole - sum(len(codec.pack(one["request"])) for one in entries if "request" in one)

    async def prompt_bytes(self) -> int:
        """All that the model has been sent."""
        async with aiohttp.request("GET", f"{self.stack.env['FOLKMOOT_MODEL_URL']}/read") as response:
            return int(await response.text())


@contextmanager
def instant_model(seed: int) -> Iterator[str]:
    command = [sys.executable, "-m", "benchmarks.width.model", str(seed)]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout
        yield child.stdout.readline().strip()


@contextmanager
def rigged(seed: int, repeat: int) -> Iterator[Rig]:
    with instant_model(seed) as url:
        config = {
            "models": {manner: {"model": manner, "url": url} for manner in MANNERS}
            | {"keyed": {"model": "plain", "url": url, "own_key": "house"}},
            "modules": ["benchmarks.width.operated"],
        }
        with quiet_stack(url, config, FOLKMOOT_MODEL="plain") as stack:
            stack.start()
            yield Rig(stack, start_gateway(stack).url, Prose(seed + 1), repeat)


def heading(*cells: object) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def verdict(holds: bool) -> str:
    return "met" if holds else "MISSED"
