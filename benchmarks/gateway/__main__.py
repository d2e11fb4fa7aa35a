"""`python -m benchmarks.gateway`"""

import asyncio
import json
import statistics
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import psutil

from benchmarks import report
from benchmarks.load.rig import Rig, each, require, rig
from benchmarks.measuring import allow_many_sockets
from benchmarks.workloads import REPLY
from tests.support.gateway import start_gateway
from tests.support.model_server import Reply

STREAMS = 500
STEPS = 1000
EVENTS = 2 * STEPS + 2
REPEAT = 3
PROBE_PAUSE_S = 0.02
TEAM = {"pattern": "map", "options": {"concurrency": 16}, "limits": {"max_calls": 2 * STEPS}}
Figures = dict[str, float]


class Bench:
    def __init__(self, running: Rig, http: aiohttp.ClientSession, gateway: Any) -> None:
        self._running, self._http = running, http
        self._port = gateway.url.rpartition(":")[2]
        self._gateway = psutil.Process(gateway.process.pid)
        self._orchestrator = psutil.Process(running.stack.running("orchestrator").process.pid)
        self._last_run = self._probed = ""

    async def live(self, readers: int) -> Figures:
        self._probed = self._probed or await self._submit("asking", "May I?")
        gate = threading.Event()
        self._running.model.respond = lambda _: Reply(REPLY, gate=gate, chunk_chars=100, pause_s=0.02)
        self._last_run = await self._submit(TEAM, list(range(STEPS)))
        async with self._crowd([self._last_run] * readers) as counts:
            gate.set()
            return await self._measure(counts)

    async def beside_quiet_streams(self) -> Figures:
        runs: list[str] = []

        async def ask(_: int) -> None:
            runs.append(await self._submit("asking", "May I?"))

        await each(STREAMS, ask, 20)
        async with self._crowd(runs):
            return await self.live(1)

    async def replay(self) -> Figures:
        async def open_and_count() -> list[int]:
            async with self._crowd([self._last_run] * STREAMS) as counts:
                return await counts()

        return await self._measure(open_and_count)

    async def _submit(self, team: Any, input: Any) -> str:
        async with self._http.post("/v1/runs", json={"team": team, "input": input}) as reply:
            return str((await reply.json())["id"])

    @asynccontextmanager
    async def _crowd(self, runs: list[str]) -> AsyncIterator[Callable[[], Awaitable[list[int]]]]:
        crowd = await asyncio.create_subprocess_exec(
            sys.executable,
            "-m",
            "benchmarks.gateway.crowd",
            self._port,
            *runs,
            stdout=asyncio.subprocess.PIPE,
        )
        output = crowd.stdout
        assert output

        async def counts() -> list[int]:
            return list(json.loads(await output.readline()))

        try:
            require(await output.readline() == b"open\n", "every stream opens")
            yield counts
        finally:
            if crowd.returncode is None:
                crowd.kill()
            await crowd.wait()

    async def _measure(self, counts: Callable[[], Awaitable[list[int]]]) -> Figures:
        """Until every reader has the last event. Meanwhile another client polls a small run."""
        began, cpu_before, waits = time.monotonic(), self._cpu_s(), []
        reading, megabytes = asyncio.ensure_future(counts()), 0.0
        while not reading.done():
            asked_at = time.monotonic()
            async with self._http.get(f"/v1/runs/{self._probed}") as reply:
                await reply.read()
            waits.append(1000 * (time.monotonic() - asked_at))
            megabytes = max(megabytes, self._gateway.memory_info().rss / 2**20)
            await asyncio.wait([reading], timeout=PROBE_PAUSE_S)
        require(
            set(reading.result()) == {EVENTS},
            f"every reader gets {EVENTS} events, not {reading.result()[:3]}",
        )
        gateway_s, orchestrator_s = (now - then for now, then in zip(self._cpu_s(), cpu_before, strict=True))
        return {
            "seconds": time.monotonic() - began,
            "median ms": statistics.median(waits),
            "p95 ms": statistics.quantiles(waits, n=20, method="inclusive")[-1],
            "gateway CPU s": gateway_s,
            "orch. CPU s": orchestrator_s,
            "gateway MiB": megabytes,
        }

    def _cpu_s(self) -> list[float]:
        return [sum(process.cpu_times()[:2]) for process in (self._gateway, self._orchestrator)]


async def main() -> None:
    allow_many_sockets()
    print(report.machine(), flush=True)
    async with rig() as running:
        gateway = start_gateway(running.stack)
        async with aiohttp.ClientSession(gateway.url, raise_for_status=True) as http:
            bench = Bench(running, http, gateway)
            cases: dict[str, Callable[[], Awaitable[Figures]]] = {
                "1 reader": lambda: bench.live(1),
                f"{STREAMS} readers of it": lambda: bench.live(STREAMS),
                f"1, and {STREAMS} of quiet runs": bench.beside_quiet_streams,
                f"{STREAMS} read it afterwards": bench.replay,
            }
            rounds = [{name: await case() for name, case in cases.items()} for _ in range(REPEAT)]
    base = rounds[0]["1 reader"]
    print(f"A run of {STEPS:,} steps. Medians of {REPEAT}, and their ratios to the first row.")
    print(" " * 28 + "".join(f"{column:>17}" for column in base))
    for name in cases:
        row = {column: statistics.median(one[name][column] for one in rounds) for column in base}
        base = row if name == "1 reader" else base
        print(f"{name:<28}" + "".join(f"{row[key]:>9.1f} ({row[key] / base[key]:>4.1f}x)" for key in row))


if __name__ == "__main__":
    asyncio.run(main())
