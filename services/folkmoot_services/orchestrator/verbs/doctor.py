"""The verb `doctor`: checks what a client cannot reach."""

import asyncio
from collections import defaultdict
from importlib.metadata import version
from typing import Any

from nats import errors

from folkmoot import codec
from folkmoot.bus import subjects
from folkmoot.bus.checks import check_streams
from folkmoot.contract.health import Finding, fault, fine, unchecked, warning
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.service.checkup import Checkup, models_digest
from folkmoot.service.node import Node
from folkmoot.store import census
from folkmoot.store.checks import check_redis
from folkmoot.store.leases import Offer, live_offers
from folkmoot.task import Task
from folkmoot.validation import Form, parse
from folkmoot_services.orchestrator.intake import Intake

CHECKUP_S = 15  # the first question about a hosted model makes a worker import litellm
SERVICES = {
    "orchestrator": "no run moves",
    "agent-worker": "agents' turns and tool calls wait",
    "judge": "rulings and votes wait",
    "blackboard": "runs that use a board wait",
}


class Doctor:
    def __init__(self, node: Node, holder: str, intake: Intake) -> None:
        self._node = node
        self._holder = holder
        self._intake = intake

    async def answer(self, body: dict[str, Any]) -> dict[str, Any]:
        parse(Form, body)
        streams, redis = await asyncio.gather(
            check_streams(self._node.connection), check_redis(self._node.pipe)
        )
        if redis[0].verdict == "fault":
            rest = [
                unchecked("services", "they are listed in Redis, so they and their keys were not checked")
            ]
        else:
            offers = [offer for offer in await live_offers(self._node.pipe) if offer.service in SERVICES]
            rest = [*await self._services(offers), *await self._operators_file(), *await self._leftovers()]
        return {"findings": [*streams, *redis, *rest]}

    async def _services(self, offers: list[Offer]) -> list[Finding]:
        findings = []
        for service, loss in SERVICES.items():
            if count := sum(offer.service == service for offer in offers):
                findings.append(fine(service, f"{count} up"))
            else:
                findings.append(fault(service, f"none is up, so {loss}", f"Run `folkmoot serve {service}`."))
        workers = [offer.holder for offer in offers if offer.service != "orchestrator"]
        problems: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
        for holder, checkup in zip(workers, await asyncio.gather(*map(self._ask, workers)), strict=True):
            if isinstance(checkup, Finding):
                findings.append(checkup)
                continue
            findings += self._differences(holder, checkup)
            for model, problem in checkup.problems.items():
                problems[model][holder] = problem
        return findings + [_model(name, by_holder) for name, by_holder in problems.items()]

    async def _ask(self, holder: str) -> Checkup | Finding:
        frame = codec.encode(codec.MessageType.DISCOVERY, codec.Priority.HIGH, self._holder, (holder,), None)
        try:
            reply = await self._node.connection.request(subjects.checkup(holder), frame, CHECKUP_S)
            return Checkup.model_validate(codec.decode(reply.data)[1])
        except errors.Error:
            found = "it holds a lease in Redis, and does not answer on NATS"
            return fault(
                holder, found, "Unless it is just starting or stopping, read its log, or restart it."
            )
        except ValueError as error:
            return fault(holder, f"its answer cannot be read: {error}", "Run one version everywhere.")

    def _differences(self, holder: str, checkup: Checkup) -> list[Finding]:
        findings = []
        if checkup.version != (own := version("folkmoot")):
            found = f"it runs version {checkup.version}, and the orchestrator {own}"
            findings.append(warning(holder, found, "Finish the upgrade."))
        if checkup.models_digest not in (None, models_digest(self._node.config)):
            remedy = "Give every process the same FOLKMOOT_MODEL and operator's file, and restart it."
            findings.append(warning(holder, "its models differ from the orchestrator's", remedy))
        return findings

    async def _operators_file(self) -> list[Finding]:
        check, config = "operator's file", self._node.config
        remedy = "Mend the file, or start the worker that has the tool. Then restart the services."
        offerings = self._intake.offerings
        findings = [warning(check, problem, remedy) for problem in offerings.warnings(await offerings.menu())]
        for name in config.teams:
            try:
                await self._intake.check(Task(team=name, input="(none)"), "doctor", team_only=True)
            except FolkmootError as error:
                verdict = fault if isinstance(error, InvalidInput) else warning
                findings.append(verdict(check, f"the team {name!r} cannot run: {error}", remedy))
        counts = f"models: {len(config.models)}, teams: {len(config.teams)}, budgets: {len(config.budgets)}"
        return findings or [fine(check, counts)]

    async def _leftovers(self) -> list[Finding]:
        pipe, findings = self._node.pipe, []
        runs = (await census.open_runs(pipe)).items()
        if parked := sum(count for (state, _), count in runs if state == "parked"):
            remedy = "`folkmoot ls --status parked` says why, and `folkmoot unpark` tries again."
            findings.append(warning("parked runs", f"{parked:,}", remedy))
        if newer := sum(count for (state, _), count in runs if state == "newer_format"):
            findings.append(warning("runs of a newer format", f"{newer:,}", "Upgrade every process."))
        if aside := await self._node.shelf.count_set_aside():
            remedy = "`folkmoot ls --set-aside` says why, and `folkmoot resubmit` tries or discards one."
            findings.append(warning("messages set aside", f"{aside:,}", remedy))
        for row in await census.budget_use(pipe, self._node.config.budgets):
            if not row["left"]:
                found = f"its {row['limit']} is used up for this {row['per']}"
                findings.append(warning(f"budget {row['name']}", found, "Raise it in the operator's file."))
        return findings


def _model(name: str, problems: dict[str, str | None]) -> Finding:
    if failing := {holder: problem for holder, problem in problems.items() if problem}:
        found = f"in {', '.join(sorted(failing))}: {next(iter(failing.values()))}"
        return fault(f"model {name}", found, "Mend that for every agent-worker and judge, and restart them.")
    return fine(f"model {name}", "any key that it needs is set; no call was made to try it")
