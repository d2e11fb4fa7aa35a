"""Named points at every commit boundary, at which a test can end or stall the process.

Only code in the process can set `watcher`: no setting, task or message does. Beside `POINTS`, the pipe to
Redis has a `before` and an `after` for each script and command, such as `after claim`. An `OSError` that
the watcher raises at those is taken for a broken connection.
"""

from collections.abc import Callable
from contextlib import suppress

from nats import errors
from nats.aio.client import Client

from folkmoot.bus.connection import settle

POINTS = (
    *(
        f"{side} {message}"
        for message in ("ack task", "ack order", "send work", "send owner", "send abort", "send result")
        for side in ("before", "after")
    ),
    *(f"performed {kind}" for kind in ("model", "judge", "board", "tool")),  # and not yet committed
)

watcher: Callable[[str], None] | None = None


def reach(*point: str) -> None:
    if watcher:
        watcher(" ".join(point))


async def reach_once_sent(connection: Client, *points: str) -> None:
    """nats-py only buffers a message, so a crash straight after it would be a crash before it."""
    if watcher and points:
        with suppress(errors.Error, TimeoutError):
            await settle(connection)
            for point in points:
                reach(point)
