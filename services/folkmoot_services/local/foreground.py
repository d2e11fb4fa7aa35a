"""The local stack in the foreground, with each service in a process of its own."""

import asyncio
import os
from collections.abc import Callable
from contextlib import ExitStack

from folkmoot.config.settings import Settings
from folkmoot.errors import Unavailable
from folkmoot_services.local.choice import Choice, announce_default
from folkmoot_services.local.home import Home
from folkmoot_services.local.joining import Addresses, running_state
from folkmoot_services.local.locks import lock
from folkmoot_services.local.service_process import Record
from folkmoot_services.local.supervisor import SERVICES, Supervisor


def up(
    settings: Settings,
    on_ready: Callable[[Addresses, str], None],
    on_log: Callable[[str, Record], None],
) -> None:
    """`on_ready` also gets the gateway's URL."""
    home, choice = Home(settings.data_dir), Choice.of(settings)
    home.create()
    if choice.is_open:
        announce_default()
    with ExitStack() as stack:
        asyncio.run(_take_over(home, stack))
        supervisor = Supervisor(home, on_log)
        stack.callback(supervisor.stop)
        supervisor.start(
            os.environ | choice.settled(None).environment, [[name] for name in (*SERVICES, "gateway")]
        )
        on_ready(
            Addresses(supervisor.nats.url, supervisor.redis.url), supervisor.ready_record("gateway")["url"]
        )
        supervisor.watch()


async def _take_over(home: Home, stack: ExitStack) -> None:
    with await lock(home.gate):
        if await running_state(home):
            raise Unavailable(
                f"the local stack in {home.folder} is already running, under process "
                f"{home.supervisor.read_text()}. Unless that is another `folkmoot up`, it stops when the "
                "commands and runs that use it have ended. Or set FOLKMOOT_DATA_DIR to start a second one"
            )
        home.state.unlink(missing_ok=True)
        stack.enter_context(await lock(home.users, shared=True))  # so no other user is the last
        pid_file = stack.enter_context(await lock(home.supervisor))
        pid_file.truncate(0)
        pid_file.write(str(os.getpid()).encode())
