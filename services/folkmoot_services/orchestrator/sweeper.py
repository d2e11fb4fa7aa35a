"""Does what falls due anywhere in the stack. Every orchestrator sweeps, and a user's program does not."""

import structlog

from folkmoot.errors import NewerFormat
from folkmoot.service.node import Node
from folkmoot.store import leases
from folkmoot.store.leases import Outlook
from folkmoot_services.orchestrator.publisher import Publisher
from folkmoot_services.orchestrator.tracer import Tracer

log = structlog.get_logger()


class Sweeper:
    def __init__(self, node: Node, tracer: Tracer) -> None:
        self._node = node
        publisher = Publisher(node)
        self._chores = {
            "publish": publisher.publish_again,
            "purge": publisher.purge,
            "trace": tracer.catch_up,
        }
        self._owners: set[tuple[str, ...]] = set()
        self._unreadable: set[str] = set()

    async def sweep(self) -> Outlook:
        chores, (needs, offers, _) = await leases.sweep(self._node.pipe, self._node.settings.lease_s)
        owners = {(offer.holder, *(offer.hosts or ())) for offer in offers if offer.patterns}
        if owners - self._owners:  # a new one may have the code that parked runs lack
            self._node.spawn(self._node.journals.unpark_all())
        self._owners = owners
        for what, run in chores:
            self._node.spawn(self._do_chore(what, run))
        strays = frozenset(one for one in needs if not any(offer.can_run(one) for offer in offers))
        return Outlook(needs, offers, strays)

    async def _do_chore(self, what: str, run: str) -> None:
        try:
            await self._chores[what](run)
        except NewerFormat as error:  # it stays due, for an orchestrator that can read it
            if error.message not in self._unreadable:
                self._unreadable.add(error.message)
                log.warning("left a result or a trace to a newer orchestrator", run=run, cause=error.message)
