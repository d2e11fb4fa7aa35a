"""The verbs `fork` and `retry`."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.journal.entries import Accepted, Entry
from folkmoot.service.node import Node
from folkmoot.store.journals import UNRELATED, Lineage
from folkmoot.store.listing import find_run
from folkmoot.teamwork import forking
from folkmoot.validation import parse
from folkmoot_services.orchestrator.intake import Intake, new_id
from folkmoot_services.orchestrator.payers import check_same_payer
from folkmoot_services.orchestrator.verbs.reuse import carried_over

Asked = TypeVar("Asked", forking.Fork, forking.Retry)


class Forks:
    def __init__(self, node: Node, intake: Intake) -> None:
        self._node = node
        self._intake = intake

    async def fork(self, body: dict[str, Any]) -> dict[str, Any]:
        return await self._start(forking.fork, parse(forking.Fork, body))

    async def retry(self, body: dict[str, Any]) -> dict[str, Any]:
        asked = parse(forking.Retry, body)
        if (await find_run(self._node.pipe, asked.id))["status"] == "parked":
            raise FolkmootError("conflict", f"the run {asked.id!r} is parked, and has not ended; unpark it")
        return await self._start(forking.retry, asked)

    async def _start(
        self, derive: Callable[[Sequence[Entry], Asked], forking.Offspring], asked: Asked
    ) -> dict[str, Any]:
        config = self._node.config
        if not config.inline_teams:
            for field in sorted(asked.model_fields_set & {"limits", "instructions", "model"}):
                raise InvalidInput("this stack runs only its own teams, as they are", (field,))
        await find_run(self._node.pipe, asked.id)
        entries = await self._node.journals.read(asked.id)
        offspring = await asyncio.to_thread(derive, entries, asked)
        if offspring.overrules_hook and not config.inline_teams:
            raise InvalidInput(
                "this stack's hooks are the operator's; a fork cannot answer for one", ("answer",)
            )
        # The team is the one that the first run began with; the rules for its tools and models are today's.
        rules = config.model_copy(update={"teams": {}, "inline_teams": True})
        accepted = await self._intake.check(offspring.task, asked.new_id or new_id(), config=rules)
        assert isinstance(entries[0], Accepted)
        check_same_payer(entries[0], accepted, config)
        if offspring.task.team == entries[0].team:
            accepted.team_name = entries[0].team_name
        fingerprint = hashlib.sha256(asked.model_dump_json(exclude={"keys"}).encode()).hexdigest()
        lineage = UNRELATED
        if isinstance(asked, forking.Retry):
            (work,) = await self._node.journals.fields(asked.id, "work")
            lineage = Lineage(carried_over(work, accepted, config), asked.id, "retry" if asked.once else "")
        started = await self._intake.start_run(offspring.born(accepted), fingerprint, lineage)
        return started | {"forked_from": asked.id}
