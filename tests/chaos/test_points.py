"""A crash at each fault point in turn, and a lost reply to each write.

A new script or point is tested as soon as it exists. If a `tour` does not reach it, add a way to `PROVOKE`.
"""

import asyncio
import random
from importlib.resources import files

import pytest

from folkmoot.bus.faults import POINTS
from tests.chaos.checker import breaches
from tests.chaos.crowd import Crowd
from tests.chaos.workload import wish
from tests.chaos.world import WORKERS, World, until, within
from tests.support.collector import Collector

SEED = 1
WORLDS = 8  # side by side, since a case mostly waits for a lease to run out
SCRIPTS = {file.name.removesuffix(".lua") for file in (files("folkmoot.store") / "lua").iterdir()}
WRITES = sorted(SCRIPTS - {"prelude", "page"} | {"ZREM", "HSET", "HDEL"})  # and a chore done, and parcels
EVERY_STEP = ("claim", "commit", "ack order", "send work", "send owner")
CASES = [
    *((point, "crash") for point in POINTS),
    *((f"{side} {write}", "crash") for write in WRITES for side in ("before", "after")),
    *((f"after {write}", "cut") for write in WRITES),
]


async def tour(world, crowd, id):
    await crowd.pursue(wish(id, published=True))


async def cancel_a_call(world, crowd, id):
    world.provider.gates[id] = asyncio.Event()
    pursuit = asyncio.create_task(crowd.pursue(made := wish(id)))
    await until(lambda: world.provider.calls.get(id) and crowd.stories[-1].last_seen, "a call")
    made.cancel_after_s = 0
    await crowd.ask("cancel", {"id": id})
    await pursuit


async def restart_the_owner(world, crowd, id):
    world.provider.gates[id] = gate = asyncio.Event()
    pursuit = asyncio.create_task(crowd.pursue(wish(id, "pipeline")))
    await until(lambda: world.provider.calls.get(id), "a call")
    await world.restart(world.seats[0])
    gate.set()
    await pursuit


async def send_a_large_order(world, crowd, id):
    await crowd.pursue(wish(id, "insist", "x" * 600_000))


async def search_by_meaning(world, crowd, id):
    made = wish(
        id,
        {"pattern": "fact_check", "embedding": "near", "options": {"split": "sentences", "quotes": "picked"}},
        id,
    )
    made.task["documents"] = {id: f"The hall is named {id}."}
    await crowd.pursue(made)


async def reuse_and_delete(world, crowd, id):
    task = {"team": "single", "input": id}
    about = {"id": (await crowd.ask("ensure", task))["id"]}
    assert (await crowd.ask("ensure", task | {"labels": {"again": id}}))["id"] == about["id"]
    assert len((await crowd.ask("list", {"labels": {"again": id}}))["runs"]) == 1
    while (await crowd.ask("delete", about)).get("error", {}).get("code") == "conflict":  # noqa: ASYNC110
        await asyncio.sleep(0.05)  # it has not ended
    assert (await crowd.ask("list", {"labels": {"again": id}}))["runs"] == []


PROVOKE = {
    "hold_vectors": search_by_meaning,
    "keep_vectors": search_by_meaning,
    "label": reuse_and_delete,
    "delete": reuse_and_delete,
    "signal": cancel_a_call,
    "send abort": cancel_a_call,
    "retire": restart_the_owner,
    "unpark": restart_the_owner,
    "HSET": send_a_large_order,
    "HDEL": send_a_large_order,
}


async def work_off(cases, world):
    async with world, Crowd(world) as crowd:
        await world.start("orchestrator", WORKERS)
        crashes = 0
        while cases:
            point, action, passes = cases.pop()
            sprung = world.set_trap(point, action, passes)
            provoke = PROVOKE.get(point.partition(" ")[2], tour)
            for number in range(3):  # on a slow machine a lost lease can take a run another way
                await provoke(world, crowd, f"{action}-{point}-{number}".replace(" ", "-"))
                if await within(3, sprung):
                    break
            assert sprung(), f"the point {point!r} was never reached"
            if action == "crash":
                crashes += 1
                await until(lambda due=crashes: world.deaths >= due, "the crash")
            await world.ready()
        return await crowd.evidence()


@pytest.mark.timeout(300)
async def test_a_crash_or_a_lost_reply_at_any_commit_boundary_breaks_no_promise(tmp_path, provider):
    chance = random.Random(SEED)
    cases = [
        (point, action, chance.randrange(8) if point.endswith(EVERY_STEP) else 0) for point, action in CASES
    ]
    chance.shuffle(cases)
    with Collector() as collector:
        env = collector.env("http/protobuf") | {"FOLKMOOT_LEASE_S": "1"}
        async with asyncio.TaskGroup() as group:
            worlds = [World(tmp_path / str(n), provider, trapped=True, **env) for n in range(WORLDS)]
            tasks = [group.create_task(work_off(cases, world)) for world in worlds]

    stories = [story for task in tasks for story in task.result()]
    deleted = [point for point, _ in CASES if PROVOKE.get(point.partition(" ")[2]) is reuse_and_delete]
    assert len(stories) >= len(CASES) - len(deleted)
    assert breaches(stories) == []
    assert [error for world in worlds for error in world.errors()] == []
