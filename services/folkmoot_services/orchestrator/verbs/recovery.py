"""The verbs that give a parked run, or a message that was set aside, another try."""

import asyncio
import base64
from contextlib import suppress
from typing import Any

from folkmoot.bus import subjects
from folkmoot.contract.requests import About, Page, Resubmit
from folkmoot.errors import InvalidInput
from folkmoot.service.node import Node
from folkmoot.store.listing import find_run
from folkmoot.validation import parse, parse_object
from folkmoot_services.orchestrator.intake import Intake, id_by_place
from folkmoot_services.orchestrator.owner import Owner

REPLAY_PATIENCE_S = 5
LOOK_S = 0.05
Body = dict[str, Any]


class Recovery:
    def __init__(self, node: Node, owner: Owner, intake: Intake) -> None:
        self._node = node
        self._owner = owner
        self._intake = intake

    async def unpark(self, body: Body) -> Body:
        """Replies once the replay has been tried, so that the status says whether it worked."""
        id, journals = parse(About, body).id, self._node.journals
        await find_run(self._node.pipe, id)
        if was_parked := await journals.unpark(id):
            self._owner.call_others()
            with suppress(TimeoutError):
                async with asyncio.timeout(REPLAY_PATIENCE_S):
                    while _is_undecided(*await journals.fields(id, "state", "parked_at")):  # noqa: ASYNC110
                        await asyncio.sleep(LOOK_S)  # any orchestrator may be the one that replays it
        run = await find_run(self._node.pipe, id)
        return {"id": id, "was_parked": was_parked, "status": run["status"], "reason": run["reason"]}

    async def set_aside(self, body: Body) -> Body:
        found = await self._node.shelf.list_set_aside(parse(Page, body).limit)
        return {"messages": [kept | {"data": base64.b64encode(kept["data"]).decode()} for kept in found]}

    async def resubmit(self, body: Body) -> Body:
        asked = parse(Resubmit, body)
        message = await self._node.shelf.find_set_aside(asked.id)
        if message["subject"] not in (subjects.SUBMIT, f"{subjects.API}.submit"):
            raise InvalidInput(f"it came on {message['subject']}, so it is no task; it can only be discarded")
        task = parse_object(message["data"]) if asked.task is None else asked.task
        started = await self._intake.submit(task, None, id_by_place(f"{message['id']}/{message['at']}"))
        await self._node.shelf.drop_set_aside(message)
        return started

    async def discard(self, body: Body) -> Body:
        shelf = self._node.shelf
        await shelf.drop_set_aside(message := await shelf.find_set_aside(parse(About, body).id))
        return {"id": message["id"]}


def _is_undecided(state: str | None, parked_at: str | None) -> bool:
    """A replay that fits clears `parked_at`, and one that does not parks the run again."""
    return state == "running" and bool(parked_at)
