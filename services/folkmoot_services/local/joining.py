"""Joins the local stack, starting it if need be. The last to leave stops it, unless runs are under way."""

import asyncio
import os
import signal
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Literal

from folkmoot.config.settings import Settings
from folkmoot.errors import FolkmootError, InvalidInput, Unavailable
from folkmoot_services.local.activity import has_moving_runs
from folkmoot_services.local.children import send_signal, spawn
from folkmoot_services.local.choice import Choice, announce_default, say_once
from folkmoot_services.local.home import Home, load
from folkmoot_services.local.locks import POLL_S, lock
from folkmoot_services.local.service_process import PYTHON
from folkmoot_services.local.supervisor import SERVICES

REVIVE_S = 1

# submit: the stack must have this environment's model. follow: any running stack will do.
# read: so will one without workers, which loads no model. Others wait for that one, so be brief.
Purpose = Literal["submit", "follow", "read"]


@dataclass(frozen=True)
class Addresses:
    nats_url: str
    redis_url: str


@asynccontextmanager
async def joined(
    settings: Settings, model: str | None = None, purpose: Purpose = "submit"
) -> AsyncIterator[Addresses]:
    """A stack that this starts offers `model`."""
    home = Home(settings.data_dir)
    home.create()
    async with AsyncExitStack() as leaving:
        with await lock(home.gate):
            state = await running_state(home)
            if state and purpose == "submit":
                Choice.of(settings).check(Choice(**state["choice"]), model)
            elif not state and purpose == "read":
                try:
                    state = await _start(home, Choice.of(settings).settled(None), ["orchestrator"])
                    if await _has_moving_runs(state["redis_url"]):
                        say_once("The local stack was down. `folkmoot watch ID` or `up` resumes its runs.")
                    yield Addresses(state["nats_url"], state["redis_url"])
                finally:
                    await _stop(home)
                return
            elif not state:
                wanted = Choice.of(settings)
                if wanted.is_open and not model:
                    announce_default()
                state = await _start(home, wanted.settled(model), SERVICES)
            leaving.push_async_callback(_leave, home, state["redis_url"])
            leaving.enter_context(await lock(home.users, shared=True))
        if purpose == "submit":
            leaving.callback(asyncio.create_task(_revive(home, Choice(**state["choice"]))).cancel)
        yield Addresses(state["nats_url"], state["redis_url"])


async def running_state(home: Home) -> dict[str, Any] | None:
    """Call it holding the gate. A stack that its users were killed out of is stopped, not joined."""
    state = await _outcome_of_start(home)
    if home.is_up() and state.get("has_workers") and await _is_needed(home, state["redis_url"]):
        return state
    await _stop(home)
    return None


async def _outcome_of_start(home: Home) -> dict[str, Any]:
    while home.is_up() and not home.state.exists():  # noqa: ASYNC110  it is another process
        await asyncio.sleep(POLL_S)
    return load(home.state)


async def _start(home: Home, choice: Choice, names: Sequence[str]) -> dict[str, Any]:
    home.state.unlink(missing_ok=True)
    log = home.folder / "supervisor.log"
    command = [*PYTHON, "folkmoot_services.local.detached", str(home.folder), *names]
    process = spawn(home.supervisor, command, log, env=os.environ | choice.environment)
    threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie in a long-lived program
    state = await _outcome_of_start(home)
    if "nats_url" in state:
        return state
    await _gone(home)
    message = state.get("error", f"the local stack did not start; see {log}")
    raise InvalidInput(message) if state.get("invalid") else Unavailable(message)


async def _is_needed(home: Home, redis_url: str) -> bool:
    return home.has_users() or await _has_moving_runs(redis_url)


async def _has_moving_runs(redis_url: str) -> bool:
    return await asyncio.to_thread(has_moving_runs, redis_url)


async def _leave(home: Home, redis_url: str) -> None:
    with await lock(home.gate):
        if not await _is_needed(home, redis_url) or not (home.is_up() or home.has_users()):
            await _stop(home)


async def _stop(home: Home) -> None:
    send_signal(home.supervisor, signal.SIGTERM)
    await _gone(home)


async def _gone(home: Home) -> None:
    (await lock(home.supervisor, shared=True)).close()
    await asyncio.to_thread(home.evict_orphans)


async def _revive(home: Home, choice: Choice) -> None:
    """If the supervisor ends under its users, one of them starts the same stack again."""
    while True:
        await asyncio.sleep(REVIVE_S)
        try:
            with await lock(home.gate):
                if not home.is_up():
                    await _start(home, choice.reread(), SERVICES)
        except (FolkmootError, OSError) as error:
            say_once(f"The local stack has ended, and does not start again: {error}")
