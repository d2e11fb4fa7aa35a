"""Listing among many runs, and reading and adopting a long one."""

import asyncio
import time
from functools import partial

import folkmoot
from benchmarks.load.rig import each, require
from benchmarks.width import cases
from benchmarks.width.cases import Json
from benchmarks.width.rig import Rig, heading, row
from benchmarks.width.ways import Way
from folkmoot.journal.entries import Accepted, Ended
from folkmoot.store.journals import Journals, Tenure
from folkmoot.store.pipe import Pipe

PAGE = 50
RARE = "needle0"  # prose has no digits


async def _fill(rig: Rig, template: str, first: int, last: int) -> None:
    """Through the store's own scripts, with no steps: running them all would take minutes."""
    pipe = Pipe(rig.stack.redis.url)
    await pipe.open()
    journals = Journals(pipe, 3600)
    accepted, *_, ended = await journals.read(template)
    assert isinstance(accepted, Accepted)
    assert isinstance(ended, Ended)

    async def add(number: int) -> None:
        number += first
        id, text = f"past-{number}", rig.prose.text(200) + f" {RARE}" * (number == 0)
        labels = {"customer": str(number % 100), "region": str(number % 7)}
        run = accepted.model_copy(update={"id": id, "input": text, "labels": labels})
        _, epoch = await journals.accept(run, id, holder="filler", most_waiting=10**9, most_a_minute=10**9)
        status = "failed" if number % 10 == 0 else "completed"
        result = ended.result.model_copy(update={"id": id, "status": status, "output": rig.prose.text(400)})
        await journals.finish(Tenure(id, epoch), 1, Ended(at=time.time(), result=result), 3600, False)

    await each(last - first, add, 500)
    while b"aof_rewrite_in_progress:1" in await pipe.call("INFO", "persistence"):  # noqa: ASYNC110
        await asyncio.sleep(0.1)  # or its CPU would count against a listing
    await pipe.close()


async def _listing(way: Way, query: Json, due: int) -> None:
    require((rows := await way.ls(query)) == due, f"{query} listed {rows} runs, not {due}")


async def listing(rig: Rig, ways: dict[str, Way], only: str) -> None:
    heading("`ls`", *ways)
    template, filled = (await ways["NATS"].run(cases.task(rig.prose, "single")))["id"], 0
    for count in (1000, 100_000):
        await _fill(rig, template, filled, filled := count)
        both = sum(number % 100 == 10 and number % 7 == 3 for number in range(count))
        for name, query, due in (
            ("the newest 50", {}, PAGE),
            ("by status", {"status": "failed"}, PAGE),
            ("by two labels", {"labels": {"customer": "10", "region": "3"}}, min(both, PAGE)),
            ("a common word", {"search": rig.prose.words[0]}, PAGE),
            ("a word of only the oldest", {"search": RARE}, 1),
        ):
            if only in name:
                timings = [await rig.time(partial(_listing, way, query, due)) for way in ways.values()]
                row(f"{count:,} runs, {name}", *timings)


async def _showing(way: Way, id: str, steps: int) -> None:
    require((shown := await way.show(id)) == steps, f"{shown} steps were shown, not {steps}")


class _Haul:
    """A run that has left memory at its latest question."""

    def __init__(self, handle: folkmoot.Handle) -> None:
        self._handle = handle
        self._events = handle.events()

    async def rest(self) -> None:
        async for event in self._events:
            if event["type"] == "question":
                self._question = event["id"]
                break
        while (await self._handle.get())["status"] != "waiting":
            pass

    async def wake(self, way: Way) -> None:
        await way.answer(self._handle.id, self._question, "go on")
        await self.rest()

    async def fork(self, way: Way, client: folkmoot.Client) -> None:
        result = await client.handle(await way.fork(self._handle.id, self._question, "stop")).result()
        require((result.status, result.usage.calls) == ("completed", 0), f"the fork: {result}")

    async def end(self) -> None:
        await self._handle.answer(self._question, "stop")
        await self._events.aclose()
        require((await self._handle.result()).status == "completed", "the long run did not complete")


async def long_runs(rig: Rig, ways: dict[str, Way], only: str) -> None:
    heading("A long run", *ways)
    async with folkmoot.Client.at(rig.stack.nats.url) as client:
        for steps in (steps for steps in (100, 10_000) if only in f"{steps:,} steps"):
            handle = await client.submit(**cases.task(rig.prose, "long_haul", options={"steps": steps}))
            await (haul := _Haul(handle)).rest()
            adoptions = [await rig.time(partial(haul.wake, way)) for way in ways.values()]
            row(f"{steps:,} steps: answer, adoption, next question", *adoptions)
            await haul.end()
            shows = [await rig.time(partial(_showing, way, handle.id, steps)) for way in ways.values()]
            row(f"{steps:,} steps: `show`", *shows)
            forks = [await rig.time(partial(haul.fork, way, client), 1) for way in ways.values()]
            row(f"{steps:,} steps: a fork from the last, to its end", *forks)
