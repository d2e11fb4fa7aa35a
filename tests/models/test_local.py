"""The child process that holds a local model."""

import asyncio
import subprocess
import sys

import psutil
import pytest

from folkmoot.models.keys import Scrubber
from folkmoot.models.stream import ReplyStream
from tests.models.calls import TOOLS, ask, call, failure

SMALL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def child_of(pid=None):
    (child,) = [p for p in psutil.Process(pid).children() if "local/child.py" in " ".join(p.cmdline())]
    return child


@pytest.mark.local_model
async def test_a_model_that_dies_fails_one_call_and_comes_back_quietly(offer, capfd):
    models = offer(model=SMALL)
    began = asyncio.Event()
    writing = asyncio.create_task(models.complete(call("Write a long story."), lambda *_: began.set()))
    writing.add_done_callback(lambda _: began.set())
    await began.wait()
    child_of().kill()
    (error,) = await asyncio.gather(writing, return_exceptions=True)
    assert error.code == "provider_error"
    assert (await ask(models, max_tokens=4)).spend.cost_usd == 0
    assert capfd.readouterr() == ("", "")


@pytest.mark.local_model
async def test_tools_that_the_model_cannot_see_are_refused_not_dropped(offer):
    error = await failure(offer(model=SMALL), tools=TOOLS)
    assert error.code == "bad_request"
    assert "cannot call tools" in str(error)


@pytest.mark.local_model
def test_the_model_does_not_outlive_a_killed_worker():
    code = f"""
import asyncio
from folkmoot.models.catalog import Models
from folkmoot.models.types import ModelSpec

async def main():
    models = Models({{"m": ModelSpec(model={SMALL!r})}})
    await models.warm("m")
    print(flush=True)
    await asyncio.Future()

asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as worker:
        try:
            worker.stdout.readline()
            child = child_of(worker.pid)
        finally:
            worker.kill()
    _, alive = psutil.wait_procs([child], timeout=5)
    assert not alive or child.status() == psutil.STATUS_ZOMBIE


async def test_weights_that_are_not_there_are_named(offer, tmp_path):
    error = await failure(offer(model=f"local/{tmp_path}/gone"))
    assert error.code == "unknown_model"
    assert "gone" in str(error)


async def test_a_model_that_works_without_writing_is_not_stalled():
    stream, loop = ReplyStream(lambda *_: None, Scrubber([]), 60), asyncio.get_running_loop()
    async with stream.deadline(head_start_s=-30):
        reported_at = loop.time()
        stream.keep_waiting()
        assert stream.last_heard >= reported_at
