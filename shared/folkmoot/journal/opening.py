"""Writes the first entry of a journal."""

import re
import secrets
from collections.abc import Mapping

from folkmoot.config.budgets import Budget
from folkmoot.journal.entries import Accepted, Trace
from folkmoot.models.key_tickets import handle_for
from folkmoot.models.types import ModelInfo
from folkmoot.task import Task
from folkmoot.team import Team
from folkmoot.tools.info import ToolInfo


def accept(
    task: Task,
    id: str,
    team: Team,
    versions: Mapping[str, int],
    models: dict[str, ModelInfo],
    tools: dict[str, ToolInfo],
    at: float,
    traceparent: str | None = None,
    budget: Budget | None = None,
) -> Accepted:
    used_keys = {info.own_key for info in models.values()}
    return Accepted(
        at=at,
        id=id,
        input=task.input,
        history=task.history,
        priority=task.priority,
        labels=task.labels,
        team=team,
        versions={inner.pattern: versions[inner.pattern] for inner in team.walk()},
        models=models,
        tools=tools,
        documents=task.documents,
        budget=(task.budget, budget) if task.budget and budget else None,
        host=task.host,
        keys={name: handle_for(id, ticket) for name, ticket in task.keys.items() if name in used_keys},
        nonce=secrets.token_hex(8),
        seed=secrets.token_hex(8),
        trace=_continuing(traceparent),
    )


_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})")


def _continuing(traceparent: str | None) -> Trace:
    if found := _TRACEPARENT.match(traceparent or ""):
        return Trace(id=found[1], parent=found[2], sampled=bool(int(found[3], 16) & 1))
    return Trace(id=secrets.token_hex(16))
