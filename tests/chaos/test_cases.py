"""Faults that a storm would hit too seldom."""

import asyncio

import pytest

from folkmoot import codec
from folkmoot.store.journals import Appended, Journals, Tenure
from folkmoot.store.pipe import Pipe
from tests.chaos.checker import breaches, events
from tests.chaos.crowd import Crowd
from tests.chaos.workload import wish
from tests.chaos.world import WORKERS, World, until
from tests.support.stack import Stack, accept_a_run

ITEMS, STAGES = 4, 3


async def test_a_crash_within_a_fan_out_of_teams_keeps_what_is_done_and_joins_once(tmp_path, provider):
    agents = [{"name": "Stages", "team": "pipeline"}, {"name": "Joiner", "role": "reducer"}]
    made = wish("wide", {"pattern": "map", "agents": agents}, [f"Item {n}" for n in range(ITEMS)])
    provider.gates["wide", 6] = asyncio.Event()
    async with World(tmp_path, provider, FOLKMOOT_LEASE_S="2") as world, Crowd(world) as crowd:
        (everything,) = await world.start(f"orchestrator {WORKERS}")
        pursuit = asyncio.create_task(crowd.pursue(made))
        await until(lambda: len(provider.requests) >= 6, "the call that hangs")
        async with world.kill(everything):
            await until(lambda: not everything.replica.alive, "it to die")
        await pursuit
        (story,) = await crowd.evidence()
    assert breaches([story]) == []
    assert story.result["usage"]["calls"] == ITEMS * STAGES + 1
    assert provider.calls["wide"][5]["step"] in story.result["usage"]["unconfirmed"]["steps"]
    assert [event["agent"] for event in events(story, "step_started")].count("Joiner") == 1


async def test_a_tool_result_of_ten_megabytes_reaches_the_model_whole(tmp_path, provider):
    team = {"pattern": "single", "agents": [{"name": "Analyst", "tools": ["export"]}]}
    async with World(tmp_path, provider, FOLKMOOT_LEASE_S="20") as world, Crowd(world) as crowd:
        await world.start(f"orchestrator {WORKERS}")
        story = await crowd.pursue(wish("large", team))
    assert story.result["status"] == "completed"
    assert len(provider.requests[1]["messages"][-1]["content"]) == 10_000_000


@pytest.fixture
async def stalled(tmp_path):
    """A worker has claimed step 1, and its lease has run out."""
    with Stack(tmp_path) as stack:
        pipe = Pipe(stack.redis.url)
        await pipe.open()
        journals = Journals(pipe, 60)
        _, epoch = await accept_a_run(pipe, "run", "owner")

        async def claim(attempt, worker):
            return await journals.claim(
                Tenure("run", epoch), attempt, agent="Ann", entry=b"entry", holder=worker, model="", terms=b""
            )

        assert await claim("1 1", "stalled") == await claim("1 1", "stalled") == Appended(1, "owner")
        await pipe.script("retire", holder="stalled")
        yield journals, claim
        await pipe.close()


@pytest.mark.parametrize("succeeded", [True, False])
async def test_only_a_late_success_closes_a_step_to_its_next_attempt(stalled, succeeded):
    journals, claim = stalled
    assert await journals.commit(
        "run", "1 1", entry=b"entry", holder="stalled", settles=succeeded, settlement=b""
    )
    assert (await claim("1 2", "another") is None) == succeeded


async def test_a_claim_whose_reply_was_lost_is_not_granted_again_after_its_lease(stalled):
    _, claim = stalled
    assert await claim("1 1", "stalled") is None


async def test_nothing_is_written_under_an_owners_earlier_epoch(tmp_path):
    with Stack(tmp_path) as stack, stack.store() as store:
        pipe = Pipe(stack.redis.url)
        await pipe.open()
        _, deposed = await accept_a_run(pipe, "run", "owner")
        await pipe.script("retire", holder="owner")
        [(_, epoch)], _ = await pipe.script("take", "1", holder="heir", lease=60, room=1)
        summary = codec.pack({"status": "completed"})
        writes = {
            "record": {"token": "token"},
            "claim": {"attempt": "1 1", "agent": "Ann", "holder": "worker", "model": "", "terms": ""},
            "release": {"applied": 1, "state": "waiting", "reason": "", "since": 0, "wake_at": 0},
            "finish": {"applied": 1, "summary": summary, "retention": 60, "traced": 0},
        }
        for script, arguments in writes.items():
            assert (
                await pipe.script(script, run="run", epoch=deposed, entry="entry", lease=60, **arguments)
                is None
            ), script
        assert store.llen("fm:log:run") == 1
        assert await pipe.script("record", run="run", epoch=epoch, token="token", entry="entry") == 1
        await pipe.close()
