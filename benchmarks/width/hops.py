"""Choosing an agent, and the time that feedback takes to reach one."""

import statistics
import time
from contextlib import aclosing
from itertools import pairwise

import folkmoot
from benchmarks.load.rig import require
from benchmarks.width import cases
from benchmarks.width.rig import Rig, heading, row, verdict
from benchmarks.width.ways import Way
from folkmoot.team import Agent
from folkmoot.teamwork.agendas.allocation import Allocator

AGENTS, SKILLS, SAMPLES = 1000, 20, 50


def _allocations(rig: Rig, needed: int) -> list[float]:
    """Loads and records change between choices, as they do in a run."""
    chance, skills = rig.prose.chance, [f"skill {number}" for number in range(SKILLS)]
    roster = [
        Agent(name=f"Agent {n}", specialities={skill: chance.random() for skill in chance.sample(skills, 8)})
        for n in range(AGENTS)
    ]
    allocator, seconds = Allocator(roster, {}, max_load=5), []
    for _ in range(10 * SAMPLES):
        needs, began = chance.sample(skills, needed), time.perf_counter()
        name = allocator.best(needs)
        seconds.append(time.perf_counter() - began)
        assert name
        allocator.load[name] += 1
        allocator.note(name, chance.random() < 0.8, chance.uniform(1, 60))
    return seconds


async def _between_agents(rig: Rig, client: folkmoot.Client) -> list[float]:
    """By the journal: from an objection's result until a worker has claimed the revision."""
    tasks = [
        {"id": "draft", "description": "Write it.", "agent": "Agent 0"},
        {"id": "review", "description": "Check it.", "agent": "Agent 1", "depends_on": ["draft"]},
    ]
    options = {"tasks": tasks, "max_iterations": SAMPLES + 1}
    handle = await client.submit(
        **cases.task(rig.prose, "conversation", agents=cases.agents(2), options=options)
    )
    await handle.result()
    calls = [event async for event in handle.journal() if event.get("kind") == "model"]
    return [
        revision["at"] - objection["at"]
        for objection, revision in pairwise(calls)
        if (objection["agent"], revision["agent"]) == ("Agent 1", "Agent 0")
    ]


async def _from_outside(rig: Rig, client: folkmoot.Client) -> list[float]:
    """From sending `feedback` until a worker has claimed the revision. Another task is at work."""
    roster = [{"name": "Author"}, {"name": "Other", "model": "stuck"}]
    tasks = [{"id": one["name"], "description": "Do it.", "agent": one["name"]} for one in roster]
    options = {"tasks": tasks, "max_iterations": SAMPLES + 2}
    handle = await client.submit(**cases.task(rig.prose, "conversation", agents=roster, options=options))
    seconds, sent_at = [], None
    async with aclosing(handle.events()) as events:
        async for event in events:
            if len(seconds) == SAMPLES:
                break
            if event["type"] == "step_started" and event["kind"] == "model" and sent_at:
                seconds.append(event["at"] - sent_at)
            elif event["type"] == "step_finished" and event["kind"] == "board" and event["agent"] == "Author":
                sent_at = time.time()
                await handle.feedback("Shorter.", task="Author")
    await handle.cancel()
    return seconds


async def hops(rig: Rig, _: dict[str, Way], __: str) -> None:
    heading("Measure", "Median ms", "9 in 10, ms", "Target")
    async with folkmoot.Client.at(rig.stack.nats.url) as client:
        for name, seconds, target_ms in (
            ("Allocation among 1,000 agents, all of them able", _allocations(rig, 0), 1),
            ("Allocation among 1,000 agents, by two skills", _allocations(rig, 2), 1),
            ("A feedback hop between agents", await _between_agents(rig, client), 5),
            ("A feedback hop from a client", await _from_outside(rig, client), 5),
        ):
            require(len(seconds) >= SAMPLES, f"{name}: only {len(seconds)} samples")
            median, most = (1000 * statistics.quantiles(seconds, n=10)[tenth] for tenth in (4, 8))
            row(name, f"{median:.2f}", f"{most:.2f}", f"{target_ms}: {verdict(median < target_ms)}")
