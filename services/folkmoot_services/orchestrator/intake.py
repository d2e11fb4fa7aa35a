"""Checks each task, and journals it or says why not."""

import asyncio
import hashlib
import json
import secrets
import time
from contextlib import suppress
from typing import Any

import structlog
from nats import errors
from nats.aio.msg import Msg

from folkmoot.bus import faults, subjects
from folkmoot.bus.puller import Lane
from folkmoot.config.budgets import Budget
from folkmoot.config.operator import Config
from folkmoot.errors import FolkmootError, InvalidInput, Unavailable, within
from folkmoot.journal.entries import Accepted
from folkmoot.journal.opening import accept
from folkmoot.models.types import ModelInfo
from folkmoot.resolving.prices import check_prices
from folkmoot.resolving.resolver import Resolver
from folkmoot.service.node import Node
from folkmoot.store.journals import UNRELATED, Lineage
from folkmoot.store.listing import find_run
from folkmoot.task import Failure, Result, Task, is_run_id
from folkmoot.team import Team
from folkmoot.validation import parse, parse_object
from folkmoot_services.orchestrator.deferral import Deferral, NotListed
from folkmoot_services.orchestrator.describing import Describer
from folkmoot_services.orchestrator.offerings import Menu, Offerings
from folkmoot_services.orchestrator.owner import Owner
from folkmoot_services.orchestrator.payers import check_key_names, own_key_for
from folkmoot_services.orchestrator.publisher import Publisher

log = structlog.get_logger()

AT_ONCE = 256


class Rejected(InvalidInput):
    """An invalid task that has been given its `rejected` result."""


def new_id() -> str:
    return f"run-{secrets.token_hex(8)}"


def id_by_place(place: str) -> str:
    """For a task with no id that may come again, and must then be the same run."""
    return f"run-{hashlib.sha256(place.encode()).hexdigest()[:16]}"


def traceparent_of(message: Msg) -> str | None:
    return next(
        (value for key, value in (message.headers or {}).items() if key.lower() == "traceparent"), None
    )


class Intake:
    def __init__(self, node: Node, owner: Owner) -> None:
        self._node = node
        self._owner = owner
        self._publisher = Publisher(node)
        self.describer = Describer(node, owner.holder)
        self.offerings = Offerings(node, owner.patterns)
        self.deferral = Deferral(node, self.offerings, self.submit)

    async def start(self) -> None:
        await self.offerings.start()
        self.deferral.start()
        lane = Lane(subjects.TASKS_STREAM, "orchestrator", subjects.SUBMIT)
        self._puller = await self._node.pull([lane], AT_ONCE, self._take_published)

    async def stop(self) -> None:
        await self._puller.stop()
        if self._puller.running:
            await asyncio.wait(self._puller.running, timeout=2)

    async def _take_published(self, message: Msg) -> None:
        try:
            id = id_by_place(f"{message.metadata.sequence.stream}/{message.metadata.timestamp}")
            await self.submit(parse_object(message.data), traceparent_of(message), id)
        except Rejected:
            pass
        except Unavailable as error:
            log.warning("a task must wait", cause=str(error))
            return
        except FolkmootError as error:
            await self._node.shelf.set_aside(message.subject, message.data, str(error))
        except Exception as error:
            log.exception("could not take a task")
            await self._node.shelf.set_aside(
                message.subject, message.data, f"internal: {type(error).__name__}"
            )
        faults.reach("before ack task")
        with suppress(errors.Error):
            await message.ack()
        await faults.reach_once_sent(self._node.connection, "after ack task")

    async def submit(
        self, body: dict[str, Any], traceparent: str | None, id: str | None = None
    ) -> dict[str, Any]:
        fingerprint = None
        try:
            task = parse(Task, body)
            fingerprint = fingerprint_of(task)
            id = task.id or id or new_id()
            accepted = await self.check(task, id, traceparent)
        except NotListed as why:
            assert id and fingerprint
            if known := (await self._node.journals.fields(id, "fingerprint"))[0]:
                return await self._again(id, same=known == fingerprint)
            return await self.deferral.defer(task, id, fingerprint, traceparent, why)
        except InvalidInput as error:
            return await self._refuse(body, fingerprint, error)
        return await self.start_run(accepted, fingerprint)

    async def start_run(
        self, accepted: Accepted, fingerprint: str, lineage: Lineage = UNRELATED
    ) -> dict[str, Any]:
        verdict = await self._owner.accept(accepted, fingerprint, lineage)
        if verdict == "taken":
            raise FolkmootError("conflict", f"the run {lineage.retries!r} has been retried already")
        if verdict == "new":
            return {"id": accepted.id, "status": "running", "trace_id": accepted.trace.id, "duplicate": False}
        return await self._again(accepted.id, same=verdict == "same")

    async def check(
        self,
        task: Task,
        id: str,
        traceparent: str | None = None,
        config: Config | None = None,
        *,
        team_only: bool = False,
    ) -> Accepted:
        budget = (config or self._node.config).budget(task.budget)
        try:
            menu, resolver, team = await self._resolve(task, config or self._node.config, budget, team_only)
            models = await self._describe(resolver, team, task)
            for inner in team.walk():
                if check := menu.patterns[inner.pattern].check_models:
                    check(inner, models)
        except InvalidInput as error:
            if error.path == ("host",):
                raise
            raise (error.under("team") if isinstance(task.team, Team) else _at_team(error)) from None
        versions = {name: pattern.version for name, pattern in menu.patterns.items()}
        accepted = accept(task, id, team, versions, models, resolver.tools, time.time(), traceparent, budget)
        if name := resolver.name_of(task.team):
            accepted.team_name = name
        return accepted

    async def _resolve(
        self, task: Task, config: Config, budget: Budget | None, team_only: bool
    ) -> tuple[Menu, Resolver, Team]:
        documents = None if team_only and not task.documents else task.documents
        names_tools = isinstance(task.team, Team) and any(
            one.tools or one.function for one in task.team.agents
        )
        if not (task.host or names_tools):
            with suppress(InvalidInput):
                menu = self.offerings.at_hand
                resolver = Resolver(menu.patterns, config, menu.tools, documents)
                team = resolver.resolve(task.team, budget)
                if not resolver.tools:  # so most tasks need no look at the catalog
                    return menu, resolver, team
        menu = await self.offerings.menu(task.host)
        resolver = Resolver(menu.patterns, config, menu.tools, documents)
        try:
            team = resolver.resolve(task.team, budget)
        except InvalidInput as error:
            # An MCP server brings no custom agents.
            if error.code == "unknown_tool" and menu.unlisted and error.path[-1:] != ("function",):
                raise NotListed(menu.unlisted, error) from None
            raise
        used = {inner.pattern for inner in team.walk()}
        if any(menu.patterns[name].hosted for name in used):
            for name in used.difference(menu.host_can_run or ()):
                raise InvalidInput(
                    f"your program drives this run, so it must import the pattern {name!r} too"
                )
        return menu, resolver, team

    async def _describe(self, resolver: Resolver, team: Team, task: Task) -> dict[str, ModelInfo]:
        check_key_names(self._node.config, task.keys)
        models, guessed = {}, False
        for name, path in resolver.models.items():
            with within(*path):
                own_key = own_key_for(self._node.config, name, task.keys)
            if (answer := await self.describer.describe(name, bool(own_key))) is None:
                answer, guessed = self.describer.guess(name), True
            if answer.error:
                raise InvalidInput(answer.error.message, path, answer.error.code)
            models[name] = self._node.config.routed(name, answer.info or ModelInfo())
            if own_key:
                models[name] = models[name].model_copy(update={"own_key": own_key, "metered": False})
        try:
            check_prices(team, models)
        except InvalidInput:
            if guessed:
                raise Unavailable("no agent-worker is up to price the models for a cost limit") from None
            raise
        return models

    async def _refuse(
        self, body: dict[str, Any], fingerprint: str | None, error: InvalidInput
    ) -> dict[str, Any]:
        id = str(body["id"]) if type(body.get("id")) is int else body.get("id")
        if not (isinstance(id, str) and is_run_id(id)):
            raise error
        (known,) = await self._node.journals.fields(id, "fingerprint")
        if known:  # its result subject belongs to that run
            return await self._again(id, same=known == fingerprint)
        labels = body.get("labels")
        result = Result(
            id=id,
            status="rejected",
            stop_reason=error.code,
            error=Failure(code=error.code, message=error.message),
            labels={k: v for k, v in labels.items() if isinstance(v, str)}
            if isinstance(labels, dict)
            else {},
        )
        log.info("rejected a task", run=id, code=error.code)
        await self._node.shelf.keep_rejection(result)
        if not await self._publisher.send(result):
            raise Unavailable("NATS did not take the result of a rejected task")
        raise Rejected(error.problem, error.path, error.code)

    async def _again(self, id: str, *, same: bool) -> dict[str, Any]:
        if not same:
            raise FolkmootError("conflict", f"the id {id!r} belongs to another task")
        run = await find_run(self._node.pipe, id)
        self._node.spawn(self._publisher.publish_again(id))  # whoever sent this is listening now
        return {"id": id, "status": run["status"], "trace_id": run["trace_id"], "duplicate": True}


def _at_team(error: InvalidInput) -> InvalidInput:
    """A team given by name has no fields of its own to point at."""
    return InvalidInput(error.problem, ("team",), error.code)


def fingerprint_of(task: Task) -> str:
    content = task.model_dump(mode="json", exclude={"id", "host", "keys"}, exclude_defaults=True)
    if isinstance(task.team, str):
        content["team"] = {"pattern": task.team}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
