"""The verbs that list what the stack has."""

from collections import Counter
from typing import Any

from folkmoot.models.names import KEY_VARIABLES, key_name
from folkmoot.service.node import Node
from folkmoot.shipped import FILES
from folkmoot.store.leases import claimants, live_offers
from folkmoot.store.records import read_records, recorded_names
from folkmoot.tools.choosing import rule_for
from folkmoot.tools.info import ToolInfo
from folkmoot.validation import Form, parse
from folkmoot.work.records import Record
from folkmoot_services.orchestrator.describing import Describer
from folkmoot_services.orchestrator.offerings import Offerings

Body = dict[str, Any]


class Inventory:
    def __init__(self, node: Node, offerings: Offerings, describer: Describer) -> None:
        self._node = node
        self._offerings = offerings
        self._describer = describer

    async def agents(self, body: Body) -> Body:
        parse(Form, body)
        pipe, menu = self._node.pipe, await self._offerings.menu()
        offers = await live_offers(pipe)
        claims = {offer.holder: await claimants(pipe, offer.holder) for offer in offers}
        members = [name for name in await recorded_names(pipe) if name.startswith("member ")]
        records = await read_records(pipe, [*members, *(f"{t.kind} {t.name}" for t in menu.tools.values())])
        busy = Counter(agent for agents in claims.values() for agent in agents)

        def row(tool: ToolInfo) -> Body:
            workers = [offer for offer in offers if tool.queue in offer.queues]
            rule = rule_for(tool.name, self._node.config.tools).model_dump(exclude_none=True)
            shown = {"name", "source", "description", "safe", "read_only", "approval"}
            return {field: value for field, value in (tool.model_dump() | rule).items() if field in shown} | {
                "workers": [offer.holder for offer in workers],
                "load": sum(offer.load.get(tool.name, 0) for offer in offers if offer.service != "host"),
                "record": _shown(records[f"{tool.kind} {tool.name}"]),
            }

        return {
            "services": [
                {"name": o.service, "holder": o.holder, "queues": o.queues, "load": len(claims[o.holder])}
                for o in sorted(offers, key=lambda offer: offer.holder)
            ],
            "tools": [row(tool) for _, tool in sorted(menu.tools.items()) if tool.kind == "tool"],
            "agents": [row(tool) for _, tool in sorted(menu.tools.items()) if tool.kind == "agent"],
            "members": [
                {"name": (own := name.partition(" ")[2]), "load": busy[own], "record": _shown(records[name])}
                for name in members
            ],
            "patterns": [{"name": p.name, "source": p.function.__module__} for p in menu.patterns.values()],
            "warnings": self._offerings.warnings(menu),
        }

    async def patterns(self, body: Body) -> Body:
        parse(Form, body)
        known = self._offerings.at_hand.patterns.values()
        return {"patterns": [pattern.describe() for pattern in known if not pattern.needs_documents]}

    async def teams(self, body: Body) -> Body:
        parse(Form, body)
        config = self._node.config
        teams = [
            {"name": name, "pattern": team.pattern, "agents": [agent.name for agent in team.agents]}
            | ({"description": team.description} if team.description else {})
            for name, team in config.teams.items()
        ]
        return {
            "teams": teams,
            "shipped": list(FILES) if config.inline_teams else [],
            "inline_teams": config.inline_teams,
        }

    async def models(self, body: Body) -> Body:
        """Neither a model's URL nor its parameters are given, as they can hold keys."""
        parse(Form, body)
        config, models = self._node.config, []
        for name in config.models if config.allow_models is None else config.allow_models:
            told = await self._describer.describe(name, config.needs_own_key(name))
            answer = told or self._describer.guess(name)
            model = config.models[name].model if name in config.models else name
            about = config.routed(name, answer.info).model_dump() if answer.info else {}
            about.pop("own_key", None)
            about["embedding"] = name in config.models and config.models[name].embedding
            about["key_name"] = key_name(name, config.models)
            models.append({"name": name, "model": model, **about, "problem": answer.error})
        is_open = config.allow_models is None
        key_names = {model["key_name"] for model in models}.union(KEY_VARIABLES if is_open else ())
        return {
            "models": models,
            "default": config.default_model,
            "open": is_open,
            "own_keys_only": config.own_keys_only,
            "key_names": sorted(filter(None, key_names)),
        }


def _shown(record: Record) -> Body:
    return {"successes": record.successes, "failures": record.failures, "mean_s": record.mean_s}
