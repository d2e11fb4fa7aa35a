"""Puts the orchestrator's parts together."""

from folkmoot.service.node import Node, new_holder
from folkmoot.store.leases import Offer
from folkmoot.teamwork.pattern import known_patterns
from folkmoot_services.orchestrator.api import Api
from folkmoot_services.orchestrator.consumers import Consumers
from folkmoot_services.orchestrator.intake import Intake
from folkmoot_services.orchestrator.owner import Owner
from folkmoot_services.orchestrator.sweeper import Sweeper
from folkmoot_services.orchestrator.tracer import Tracer


class Orchestrator:
    def __init__(self, node: Node) -> None:
        offer, tracer = Offer(holder=new_holder("orchestrator"), service="orchestrator"), Tracer(node)
        self._owner = Owner(node, offer, known_patterns(), tracer, Sweeper(node, tracer).sweep)
        self._intake = Intake(node, self._owner)
        self._api = Api(node, self._owner, self._intake)
        Consumers(node)

    async def start(self) -> None:
        await self._owner.start()
        await self._intake.start()
        self._api.start()

    async def stop(self) -> None:
        await self._api.stop()
        await self._intake.stop()
        await self._owner.stop()
