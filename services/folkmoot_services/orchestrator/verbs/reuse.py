"""The verb `ensure`: a run for a task, paying for nothing that an earlier `ensure` has paid for.

Two tasks are the same work if their digests match. Ids, labels, priority, budgets, prices and rate limits
do not shape an answer, so they are no part of it.
"""

import asyncio
import hashlib
import json
import secrets
from typing import Any

from pydantic_core import to_json

from folkmoot.config.budgets import Budget
from folkmoot.config.operator import Config
from folkmoot.contract.requests import Wanted
from folkmoot.errors import InvalidInput
from folkmoot.journal.entries import Accepted
from folkmoot.models.types import ModelSpec
from folkmoot.service.node import Node
from folkmoot.store.journals import Lineage
from folkmoot.store.listing import label_run, latest_run_of
from folkmoot.teamwork import forking
from folkmoot.tools.info import ToolInfo
from folkmoot.tools.mcp_spec import source_of
from folkmoot.validation import parse
from folkmoot_services.orchestrator.intake import Intake, fingerprint_of, new_id
from folkmoot_services.orchestrator.owner import Owner

_OF_A_MODEL = {
    "model",
    "engine",
    "url",
    "api_base",
    "params",
    "max_output_tokens",
    "response_format",
    "fallback",
}
_OF_A_TOOL = {"kind", "source", "description", "parameters"}
# A retry has its limits afresh, so only a person may take a run past these.
_OWN_LIMITS = ("max_calls", "max_tokens", "max_cost_usd")
Body = dict[str, Any]


class Reuse:
    def __init__(self, node: Node, owner: Owner, intake: Intake) -> None:
        self._node = node
        self._owner = owner
        self._intake = intake

    async def ensure(self, body: Body) -> Body:
        task, node = parse(Wanted, body), self._node
        task, config = _capped(task, node.config)
        accepted = await self._intake.check(task, task.id or new_id(), config=config)
        # A budget shows in the team's limits, and one that is raised must not make all the work new.
        bare = (
            await self._intake.check(task.model_copy(update={"budget": None}), "")
            if task.budget
            else accepted
        )
        work = f"{essence_of(accepted, node.config)}:{_digest(to_json(bare.team.limits))[:16]}"
        work += f":{task.sample}" * (task.sample > 1)
        while True:  # until no other request gets in between
            new, earlier = accepted, await latest_run_of(node.pipe, work)
            if earlier and not (task.retry and _is_unfinished(earlier)):
                if await label_run(node.pipe, earlier["id"], work, task.labels):
                    return {"id": earlier["id"], "status": earlier["status"], "how": "reused"}
                continue
            if earlier:
                if not (entries := await node.journals.read(earlier["id"])):
                    continue
                offspring = await asyncio.to_thread(forking.retry, entries, forking.Retry(id=earlier["id"]))
                new = offspring.born(accepted)
            lineage = Lineage(work, earlier["id"] if earlier else "", "work")
            if (verdict := await self._owner.accept(new, fingerprint_of(task), lineage)) == "new":
                return {"id": new.id, "status": "running", "how": "retried" if earlier else "new"}
            if verdict != "taken":  # the id is in use, which says nothing of the work
                stem = (task.id or "run")[:110].rstrip(".")
                accepted = accepted.model_copy(update={"id": f"{stem}-{secrets.token_hex(8)}"})


def _capped(task: Wanted, config: Config) -> tuple[Wanted, Config]:
    """A cap is a named budget that only this request knows of."""
    if task.cap is None:
        return task, config
    name = f"cap-{task.cap.id}"
    if task.budget or name in config.budgets:
        raise InvalidInput("a task spends from a cap or from one of the operator's budgets", ("cap",))
    budgets = {name: parse(Budget, task.cap.amounts | {"per": "batch"})}
    return task.model_copy(update={"budget": name}), config.model_copy(update={"budgets": budgets})


def carried_over(work: str | None, retry: Accepted, config: Config) -> str:
    """A retry stands for its run's work, also with new limits, unless a model or a tool has changed since."""
    return work if work and work.startswith(essence_of(retry, config)) else ""


def _is_unfinished(run: Body) -> bool:
    if run["status"] == "exhausted":
        return run["stop_reason"] not in _OWN_LIMITS
    return run["status"] in ("failed", "cancelled")


def essence_of(accepted: Accepted, config: Config) -> str:
    specs = {name: config.models.get(name) or ModelSpec(model=name) for name in accepted.models}
    unordered = accepted.model_dump(mode="json", include={"input", "history", "documents", "versions"}) | {
        "models": {name: spec.model_dump(mode="json", include=_OF_A_MODEL) for name, spec in specs.items()},
        "tools": {
            name: tool.model_dump(include=_OF_A_TOOL) | _server_of(tool, config)
            for name, tool in accepted.tools.items()
        },
    }
    team = accepted.team.model_dump_json(exclude={"limits"})  # the order of its options can matter
    return _digest((json.dumps(unordered, sort_keys=True) + team).encode())


def _server_of(tool: ToolInfo, config: Config) -> Body:
    """Another server behind the same name gives other answers. Credentials in headers do not count."""
    if tool.kind == "agent" and (agent := config.a2a_agents.get(tool.name)):
        return agent.model_dump(include={"url", "endpoint"})
    name = tool.name.partition(".")[0]
    if tool.source == source_of(name) and (server := config.mcp_servers.get(name)):
        return server.model_dump(include={"url", "command", "args"})
    return {}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
