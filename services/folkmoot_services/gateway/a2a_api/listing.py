"""`ListTasks`, which goes by each task's latest status, whereas runs are listed by when they began."""

import asyncio

from a2a.types import ListTasksRequest, ListTasksResponse
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE
from a2a.utils.task import (
    ListTasksCursor,
    decode_list_tasks_cursor,
    encode_list_tasks_cursor,
    validate_history_length,
    validate_page_size,
)

from folkmoot.errors import InvalidInput
from folkmoot_services.gateway.a2a_api.tasks import CONTEXT, PROTOCOL, status_of, task_of
from folkmoot_services.gateway.caller import Caller

BATCH = 1000  # runs that are sorted and counted together, so that no request reads them all


async def list_tasks(caller: Caller, query: ListTasksRequest) -> ListTasksResponse:
    size = query.page_size if query.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
    validate_page_size(size)
    validate_history_length(query)
    before, cursor = _place_in(query.page_token)
    labels = {CONTEXT: query.context_id} if query.context_id else PROTOCOL
    batch = await caller.runs(labels=labels, limit=BATCH, before=before or None)
    matching = []
    for row in batch["runs"]:
        status, _ = await status_of(caller, row)
        at = status.timestamp.ToNanoseconds()
        if query.status in (0, status.state) and at >= query.status_timestamp_after.ToNanoseconds():
            matching.append(ListTasksCursor(at, row["id"]))
    left = [place for place in matching if not cursor or place.sort_key() < cursor.sort_key()]
    page = sorted(left, key=ListTasksCursor.sort_key, reverse=True)[:size]
    token = f"{before}~{encode_list_tasks_cursor(page[-1])}" if len(left) > size else str(batch["next"] or "")
    runs = await asyncio.gather(*(caller.get(place.task_id) for place in page))
    tasks = await asyncio.gather(*(task_of(caller, run, history=query.history_length > 0) for run in runs))
    return ListTasksResponse(tasks=tasks, next_page_token=token, page_size=size, total_size=len(matching))


def _place_in(token: str) -> tuple[str, ListTasksCursor | None]:
    """The batch, and the last task of it that has been given."""
    before, _, within = token.partition("~")
    cursor = decode_list_tasks_cursor(within) if within else None
    if (within and not cursor) or (before and not before.replace(".", "", 1).isdecimal()):
        raise InvalidInput("is not the nextPageToken of a listing", ("pageToken",))
    return before, cursor
