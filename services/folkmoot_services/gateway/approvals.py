"""A fork or a retry takes answers over, so it can be a way round the role `approve`."""

from collections.abc import Awaitable, Callable
from typing import Any

from folkmoot.teamwork.forking import Fork, Retry

ReadEvents = Callable[[str, int], Awaitable[dict[str, Any]]]


async def passes_on_an_approval(asked: Fork | Retry, read_events: ReadEvents) -> bool:
    """Whether the new run could make a call on the strength of an approval that was not given for it."""
    if isinstance(asked, Fork) and asked.answer is not None:
        return True  # it could stand in for a guard's verdict
    if isinstance(asked, Retry) and not asked.rerun:
        return False  # a call that succeeded, or may have, is not made again
    after, more = -1, True
    while more:
        page = await read_events(asked.id, after)
        more = page["more"]
        for event in page["events"]:
            after = event["seq"]
            if isinstance(asked, Fork) and event["step"] == asked.step:
                return False  # the fork asks anew for all that came later
            kept = event["type"] == "step_kept" and event["kind"] == "person" and event["output"]
            if (event if event["type"] == "answer" else kept or {}).get("answer") is True:
                return True
    return False
