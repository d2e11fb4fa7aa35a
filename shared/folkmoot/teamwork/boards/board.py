"""Uses a board of the blackboard service, as one agent or as the pattern itself."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from folkmoot.engine.branches import Promise
from folkmoot.engine.core import Engine
from folkmoot.engine.steps import Step, output_of
from folkmoot.team import Agent
from folkmoot.work.changes import Mail, Post, Todo
from folkmoot.work.records import Record

PATTERN = "Board"  # who acts when no agent does


class Board:
    def __init__(self, engine: Engine, name: str, *, lasting: bool) -> None:
        self._engine = engine
        self._address = {"board": name, "lasting": lasting}
        # How far each reader has got, and what it saw. A read then journals only what is new.
        self._seen: dict[tuple[str, str], tuple[int, list[dict[str, Any]]]] = {}
        self._mail_taken: dict[str, int] = {}
        self._changed = Promise[None]()

    def changed(self) -> Promise[None]:
        """Ends when this team next changes the board. Take it before you look, and await it after."""
        return self._changed

    # Sections

    async def write(
        self, section: str, text: str, *, by: Agent | None = None, expect: int | None = None
    ) -> int:
        """Add a version of a section, and give its number.

        With `expect`, it fails with the code `conflict` unless that is the present version (0 for none).
        """
        done = await self._change(
            "write", by, section=section, text=text, expect=expect, allowed=by and by.writes
        )
        return int(done["version"])

    async def history(self, *, by: Agent | None = None) -> list[Post]:
        """Every version of every section that the reader may see, oldest first."""
        return [Post(**post) for post in await self._all("read", by)]

    async def read(self, *, by: Agent | None = None) -> dict[str, Post]:
        """The present version of each section that the reader may see."""
        latest = {post["section"]: post for post in await self._all("read", by, present=True)}
        return {section: Post(**post) for section, post in latest.items()}

    async def matches(self, query: str, limit: int, *, by: Agent | None = None, **basis: Any) -> list[str]:
        """The names of the sections that best match. Patterns call `run.search_board`."""
        found = await self._step("search", by, query=query, limit=limit, allowed=by and by.reads, **basis)
        return list(found["sections"])

    async def subscribe(self, section: str, *, by: Agent) -> None:
        """From now on, others' changes to the section come to the agent's inbox, with the type `changed`."""
        await self._step("subscribe", by, section=section, allowed=by.reads)

    # Mailboxes

    async def send(
        self,
        text: str,
        *,
        by: Agent | None = None,
        to: str | None = None,
        type: str = "note",
        data: dict[str, Any] | None = None,
    ) -> None:
        """Send a message to one agent, or to all the others. `data` must be what its `type` carries."""
        await self._change("send", by, text=text, to=to, type=type, data=to_jsonable_python(data or {}))

    async def inbox(self, by: Agent) -> list[Mail]:
        """The agent's messages that it has not been given yet."""
        mails = await self._all("inbox", by)
        taken = self._mail_taken.get(by.name, 0)
        self._mail_taken[by.name] = len(mails)
        return [Mail(**mail) for mail in mails[taken:]]

    # The task list

    async def tasks(self) -> dict[str, Todo]:
        return {todo["id"]: Todo(**todo) for todo in await self._all("tasks", None)}

    async def add_task(
        self,
        description: str,
        *,
        id: str | None = None,
        depends_on: Sequence[str] = (),
        to: str | None = None,
        by: Agent | None = None,
    ) -> Todo:
        """It may depend only on tasks that are there. With `to`, only that agent can claim it."""
        done = await self._change("add", by, text=description, id=id, depends_on=list(depends_on), to=to)
        return Todo(**done["task"])

    async def claim(self, by: Agent, id: str | None = None) -> Todo | None:
        """Take that task, or the first that is free to start. No two agents ever get the same one."""
        task = (await self._step("claim", by, id=id))["task"]
        return Todo(**task) if task else None

    async def complete(self, id: str, result: str, *, by: Agent) -> None:
        await self._change("complete", by, id=id, text=result)

    async def release(self, id: str, *, by: Agent) -> None:
        """Put a claimed task back, for anyone to take."""
        await self._change("release", by, id=id)

    # Records, which are kept by agents' names across all runs

    async def records(self, agents: Iterable[Agent]) -> dict[str, Record]:
        names = {self._record_of(agent): agent.name for agent in agents}
        found = await self._step("records", None, names=list(names), lasting=True)
        return {name: Record(**found["records"][key]) for key, name in names.items()}

    async def tally(self, agent: Agent, *, succeeded: bool, seconds: float) -> None:
        await self._step(
            "tally", agent, name=self._record_of(agent), succeeded=succeeded, seconds=seconds, lasting=True
        )

    async def _all(self, op: str, by: Agent | None, **fields: Any) -> list[dict[str, Any]]:
        key = f"{op} {fields}", f"{by.name} {by.reads}" if by else ""
        since, seen = self._seen.get(key, (0, []))
        done = await self._step(op, by, since=since, allowed=by and by.reads, **fields)
        if done["until"] > self._seen.get(key, (0, []))[0]:  # a read beside this one may have got further
            self._seen[key] = done["until"], [*seen, *done["news"]]
        return self._seen.get(key, (0, []))[1]

    async def _change(self, op: str, by: Agent | None, /, **fields: Any) -> dict[str, Any]:
        done = await self._step(op, by, **fields)
        changed, self._changed = self._changed, Promise()
        changed.settle()
        return done

    def _record_of(self, agent: Agent) -> str:
        space = self._engine.accepted.space
        return f"member {space}/{agent.name}" if space else f"member {agent.name}"

    async def _step(self, op: str, by: Agent | None, /, **fields: Any) -> dict[str, Any]:
        name = by.name if by else PATTERN
        request = {"op": op, **self._address, "agent": name, **fields}
        done = await self._engine.issue(Step(self._engine.scheduler.current, "board", name, "board", request))
        return output_of(done, name)
