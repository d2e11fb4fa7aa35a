"""All that one caller can do. Every protocol goes through this, so each rule is kept in one place."""

import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any, Literal

from folkmoot.client.api import Api
from folkmoot.client.tasks import new_run_id
from folkmoot.config.tokens import Role
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.journal.events import Event
from folkmoot.models.key_tickets import ticket_for
from folkmoot.task import PRIORITIES, PriorityName, Task
from folkmoot.teamwork import forking
from folkmoot.validation import parse
from folkmoot_services.gateway.accounts import NO_LIMIT, Account
from folkmoot_services.gateway.approvals import passes_on_an_approval
from folkmoot_services.gateway.keys.header import HEADER, keys_in
from folkmoot_services.gateway.keys.keyring import Keyring
from folkmoot_services.gateway.streams.feeds import Feeds
from folkmoot_services.gateway.streams.reader import ONLY_THE_END

Body = dict[str, Any]
_TRACEPARENT = re.compile("[0-9a-f-]{55,512}")
Offering = Literal["patterns", "teams", "models", "agents"]


class Caller:
    """Ids go in and come out as the caller knows them. Every refusal is a `FolkmootError`."""

    def __init__(
        self,
        api: Api,
        feeds: Feeds,
        keyring: Keyring,
        account: Account,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._api = api
        self._feeds = feeds
        self._keyring = keyring
        self._account = account
        self._rules = account.rules
        self.space = account.space
        self._headers = headers or {}

    @property
    def name(self) -> str | None:
        return self._account.name

    def describe(self) -> Body:
        rules = self._rules.model_dump(exclude={"secret_env", "sha256"})
        rules = {key: None if value == NO_LIMIT else value for key, value in rules.items()}
        return rules | {"name": self.name, "space": self.space.name}

    def can(self, role: Role) -> bool:
        return role in self._rules.roles

    def require(self, role: Role, to: str) -> None:
        if not self.can(role):
            raise FolkmootError("forbidden", f"a token needs the role {role} to {to}")

    async def submit(self, task: Task | Mapping[str, Any]) -> Body:
        """Gives `id`, `status`, `trace_id` and `duplicate`."""
        self.require("submit", "start a run")
        body = self._permitted(task)
        body["id"] = self.space.stored(body.get("id") or new_run_id())
        return await self._start("submit", body, body["id"])

    async def validate(self, task: Mapping[str, Any]) -> Body:
        tickets = {name: ticket_for("validate", name, key) for name, key in keys_in(self._headers).items()}
        return await self._request(
            "validate", self._permitted({"input": "(none)", **task}) | {"keys": tickets}
        )

    async def fork(self, id: str, **fields: Any) -> Body:
        return await self._again("fork", parse(forking.Fork, fields | {"id": id}))

    async def retry(self, id: str, **fields: Any) -> Body:
        return await self._again("retry", parse(forking.Retry, fields | {"id": id}))

    async def get(self, id: str) -> Body:
        """Its `status`, its open `questions`, and its `result` once it has one."""
        return await self._about("get", id)

    async def runs(self, *, labels: Mapping[str, str] | None = None, **query: Any) -> Body:
        """Takes `status`, `search`, `limit` and `before`. Gives `runs`, newest first, and `next`."""
        page = await self._request("list", query | {"labels": self.space.labelled(dict(labels or {}))})
        rows = map(self.space.shown, page["runs"])
        # An operator's fork of a run has that run's labels, and an id outside its space.
        return {"runs": [row for row in rows if row["id"]], "next": page["next"]}

    async def events(self, id: str, after: int = -1, limit: int = 1000) -> Body:
        """One page of what is recorded: `events` and `more`."""
        page = await self._about("events", id, after=after, limit=limit)
        return page | {"events": [self.space.shown_event(event) for event in page["events"]]}

    async def follow(self, id: str, after: int = -1) -> AsyncGenerator[Event, None]:
        """Every journaled event past `after`, once and in order, with live ones between, to the run's end.

        Other readers have the same objects, so change none.
        """
        async with aclosing(self.follow_stored(id, after)) as batches:
            async for batch in batches:
                for event in batch:
                    yield self.space.shown_event(event)

    async def follow_stored(self, id: str, after: int) -> AsyncGenerator[list[Event], None]:
        """The same as `Reader.batches` gives them. Each has yet to pass `space.shown_event`."""
        with self._account.stream(), self.space.rewording():
            async with aclosing(self._feeds.follow(self.space.stored(id), after)) as batches:
                async for batch in batches:
                    yield batch

    def check_room_to_follow(self) -> None:
        """Before a run is started, rather than refuse once it is being paid for."""
        self._account.check_room_for_a_stream()

    async def result(self, id: str) -> Body:
        """Waits for the run's end."""
        async with aclosing(self.follow_stored(id, ONLY_THE_END)) as batches:
            async for _ in batches:
                pass
        result: Body = (await self.get(id))["result"]
        return result

    async def answer(self, id: str, question: str, answer: Any, **fields: Any) -> Body:
        """Also takes `arguments`, `reason` and `by`."""
        if not self.can("approve"):
            self.require("submit", "answer a question")
            if isinstance(answer, bool):  # so also when an approval is about to be asked for under this id
                kinds = {asked["id"]: asked["kind"] for asked in (await self.get(id))["questions"]}
                if kinds.get(question.strip()) != "question":
                    self.require("approve", "approve or deny a call")
        return await self._about("answer", id, **self._signed(fields), question=question, answer=answer)

    async def give_keys(self, id: str) -> list[str]:
        """Those of the request's header. Gives the names of the keys that the run still asks for."""
        self.require("submit", "give a run its keys")
        if not (keys := keys_in(self._headers)):
            raise InvalidInput(f"give the keys in the header {HEADER}, as in openai=KEY", code="bad_key")
        questions = (await self.get(id))["questions"]
        return await self._keyring.give_again(self.space.name, self.space.stored(id), keys, questions)

    async def signal(self, id: str, name: str, data: Mapping[str, Any]) -> Body:
        """`feedback`, `add_task`, or whatever else the run's pattern listens for."""
        self.require("submit", "steer a run")
        if taken := sorted(data.keys() & {"id", "name"}):
            raise InvalidInput("no signal has a field of this name", (taken[0],))
        return await self._about("signal", id, **self._signed(data), name=name)

    async def cancel(self, id: str, step: str | None = None) -> Body:
        self.require("submit", "cancel a run")
        return await self._about("cancel", id, **({"step": step} if step else {}))

    async def export(self, id: str) -> Body:
        return self.space.shown_export(await self._request("export", {"id": self.space.stored(id)}))

    async def task(self, id: str) -> Body:
        return await self._about("task", id)

    async def details(self, id: str) -> Body:
        return await self._about("details", id)

    async def delete(self, id: str) -> Body:
        self.require("submit", "delete a run")
        return await self._about("delete", id)

    async def offered(self, what: Offering) -> Body:
        """The reply of the verb of that name."""
        reply = await self._request(what, {})
        if what != "agents" or self.can("admin"):
            return reply
        # The rest tells of the fleet, and of other callers' teams and work.
        offered = {
            kind: [
                {key: row[key] for key in row.keys() - {"workers", "load", "record"}} for row in reply[kind]
            ]
            for kind in ("tools", "agents")
        }
        return {key: [] for key in reply} | offered

    async def stats(self) -> Body:
        self.require("admin", "see the whole stack")
        return await self._request("stats", {})

    def _permitted(self, given: Task | Mapping[str, Any]) -> Body:
        task = given if isinstance(given, Task) else parse(Task, dict(given))
        if task.host:
            raise InvalidInput("only a Python program on NATS can host tools", ("host",))
        body = task.model_dump(exclude_unset=True)
        body |= self._lowered(task.priority, is_asked_for="priority" in body)
        return body | {
            "labels": self.space.labelled(task.labels),
            "budget": self._budget(task.budget),
        }

    def _lowered(self, priority: PriorityName, *, is_asked_for: bool) -> Body:
        if PRIORITIES.index(priority) >= PRIORITIES.index(highest := self._rules.max_priority):
            return {}
        if is_asked_for:
            raise FolkmootError("forbidden", f"this token's highest priority is {highest}")
        return {"priority": highest}

    def _budget(self, named: str | None) -> str | None:
        if named not in (None, self._rules.budget) and (self._rules.budget or not self.can("admin")):
            raise FolkmootError("forbidden", f"this token may not spend from the budget {named!r}")
        return named or self._rules.budget

    async def _again(self, verb: str, asked: forking.Fork | forking.Retry) -> Body:
        self.require("submit", "start a run")
        ids = {"id": self.space.stored(asked.id), "new_id": self.space.stored(asked.new_id or new_run_id())}
        if not self.can("approve") and await passes_on_an_approval(asked, self.events):
            self.require("approve", "answer for a step, or to repeat a call that was approved once")
        body = asked.model_dump(exclude_unset=True) | {"budget": self._budget(asked.budget)}
        priority = asked.priority or (await self.get(asked.id)).get("priority") or "medium"
        body |= self._lowered(priority, is_asked_for=asked.priority is not None)
        return await self._start(verb, body | ids, ids["new_id"])

    async def _start(self, verb: str, body: Body, stored_id: str) -> Body:
        """Every new run passes here: submitted, forked or retried."""
        if body.get("keys"):
            raise InvalidInput(f"keys go in the header {HEADER}", ("keys",))
        self._account.runs.take()
        await self._feeds.listen(stored_id)
        if not (keys := keys_in(self._headers)):
            return self.space.shown(await self._request(verb, body))
        async with self._keyring.holding(self.space.name, stored_id, keys) as tickets:
            return self.space.shown(await self._request(verb, body | {"keys": tickets}))

    def _signed(self, fields: Mapping[str, Any]) -> Body:
        return {**fields, "by": self.name or fields.get("by")}

    async def _about(self, verb: str, id: str, /, **fields: Any) -> Body:
        return self.space.shown(await self._request(verb, fields | {"id": self.space.stored(id)}))

    async def _request(self, verb: str, body: Body) -> Body:
        parent = self._headers.get("traceparent", "")
        headers = {"traceparent": parent} if _TRACEPARENT.fullmatch(parent) else None
        with self.space.rewording():
            reply: Body = await self._api.request(verb, body, headers)
        return reply
