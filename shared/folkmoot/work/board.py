"""A board step. A board is the list of its changes; this decides what a call reads from it or adds to it."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, Field
from pydantic_core import to_json

from folkmoot.errors import FolkmootError, InvalidInput, within
from folkmoot.validation import Form, parse, unknown
from folkmoot.work.board_size import Load
from folkmoot.work.changes import Change, Mail, Post, Remainder, Subscription, Todo
from folkmoot.work.done import Done


class _Assignment(Form):
    task_id: str
    dependencies: list[str] = Field(default_factory=list)
    priority: int = 2


class _TaskResult(Form):
    task_id: str
    status: Literal["success", "partial", "failure"]
    confidence: float = Field(ge=0, le=1)


class _Conflict(Form):
    conflicting_tasks: list[str] = Field(min_length=1)


# What a message of each type carries beside its text.
MAIL_TYPES: dict[str, type[Form]] = {
    "note": Form,
    "question": Form,
    "answer": Form,
    "task_assignment": _Assignment,
    "task_result": _TaskResult,
    "conflict": _Conflict,
}


class BoardCall(BaseModel):
    op: Literal["read", "write", "subscribe", "send", "inbox", "tasks", "add", "claim", "complete", "release"]
    board: str
    lasting: bool = False  # a named board, which outlives the run
    agent: str
    allowed: list[str] | None = None  # the sections open to the agent for this; None for all
    since: int = 0
    present: bool = False  # leave out versions that have been replaced
    section: str = ""
    text: str = ""
    expect: int | None = None
    to: str | None = None
    type: str = "note"
    data: dict[str, Any] = {}
    id: str | None = None
    depends_on: list[str] = []


Decision = tuple[dict[str, Any], Change | None]


class BoardState:
    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self.length = 0  # of all its changes, dropped ones too
        self.first_stored = 0  # the place that the stored list begins at
        self._changes: list[tuple[int, Change]] = []
        self._latest: dict[str, Post] = {}
        self._todos: dict[str, Todo] = {}
        self._tasks_made = 0
        self._subscribed_at: dict[tuple[str, str], int] = {}
        self._in_force = Load()
        self._added = Load()  # since history was last dropped

    def add(self, change: Change | Remainder) -> None:
        if isinstance(change, Remainder):
            self._clear()
            for place, kept in change.kept:
                self.length = place
                self.add(kept)
            self.first_stored, self._tasks_made, self._added = self.length - 1, change.tasks_made, Load()
            return
        self._in_force += self._growth(change)
        self._added += _load(change)
        match change:
            case Post():
                self._latest[change.section] = change
            case Todo():
                self._tasks_made += change.id not in self._todos
                self._todos[change.id] = change
            case Subscription():
                self._subscribed_at.setdefault((change.agent, change.section), self.length)
        self._changes.append((self.length, change))
        self.length += 1

    @property
    def sections(self) -> dict[str, str]:
        return {section: post.text for section, post in self._latest.items()}

    def decide(self, call: BoardCall) -> tuple[Done, Change | Remainder | None]:
        """Give the step's result, and the change that must be stored together with it."""
        try:
            output, change = getattr(self, f"_{call.op}")(call)
            return Done(output), self._within_bounds(change) if change and call.lasting else change
        except FolkmootError as refusal:
            return Done.failed(refusal.code, refusal.message), None

    def _since(self, place: int) -> list[tuple[int, Change]]:
        return self._changes[bisect_left(self._changes, place, key=lambda placed: placed[0]) :]

    # The bounds of a named board

    def _growth(self, change: Change) -> Load:
        """What it adds to the sections, open tasks and subscriptions, which never age."""
        match change:
            case Post():
                return _load(change) - _load(self._latest.get(change.section))
            case Todo():
                return _load(_if_open(change)) - _load(_if_open(self._todos.get(change.id)))
            case Subscription() if (change.agent, change.section) not in self._subscribed_at:
                return _load(change)
        return Load()

    def _within_bounds(self, change: Change) -> Change | Remainder:
        _load(change).check()
        if not (isinstance(change, Todo) and change.id in self._todos):  # a task can always be finished
            (self._in_force + self._growth(change)).check()
        if (self._added + _load(change)).fits:
            return change
        needed = {id for todo in self._todos.values() if _if_open(todo) for id in (todo.id, *todo.depends_on)}
        needed.update(change.depends_on if isinstance(change, Todo) else ())
        kept, newer = [(self.length, change)], _load(change)
        for place, old in reversed(self._changes):
            newer += _load(old)
            if newer.fits or self._holds(place, old, needed):
                kept.append((place, old))
        is_new_task = isinstance(change, Todo) and change.id not in self._todos
        return Remainder(kept=kept[::-1], tasks_made=self._tasks_made + is_new_task)

    def _holds(self, place: int, change: Change, needed_tasks: set[str]) -> bool:
        match change:
            case Post():
                return self._latest[change.section] is change
            case Todo():
                return change.id in needed_tasks and self._todos[change.id] is change
            case Subscription():
                return self._subscribed_at[change.agent, change.section] == place
        return False

    def _news(self, found: Iterable[BaseModel]) -> Decision:
        return {
            "news": [item.model_dump(exclude={"change"}) for item in found],
            "until": self.length,
        }, None

    # Sections

    def _read(self, call: BoardCall) -> Decision:
        posts = [change for _, change in self._since(call.since) if isinstance(change, Post)]
        if call.present:
            posts = list({post.section: post for post in posts}.values())
        return self._news(post for post in posts if call.allowed is None or post.section in call.allowed)

    def _write(self, call: BoardCall) -> Decision:
        _check_allowed(call, "write")
        latest = self._latest.get(call.section)
        version = latest.version if latest else 0
        if call.expect not in (None, version):
            writer = f", by {latest.author}" if latest else ""
            raise FolkmootError(
                "conflict", f"{call.section!r} is at version {version}{writer}, not {call.expect}"
            )
        post = Post(section=call.section, version=version + 1, author=call.agent, text=call.text)
        return {"section": post.section, "version": post.version}, post

    def _subscribe(self, call: BoardCall) -> Decision:
        _check_allowed(call, "read")
        return {"section": call.section}, Subscription(agent=call.agent, section=call.section)

    # Mailboxes

    def _send(self, call: BoardCall) -> Decision:
        if call.type not in MAIL_TYPES:
            raise InvalidInput(unknown("message type", call.type, MAIL_TYPES))
        with within("data"):
            data = parse(MAIL_TYPES[call.type], call.data).model_dump()
        mail = Mail(sender=call.agent, to=call.to, type=call.type, text=call.text, data=data)
        return mail.model_dump(include={"to", "type", "text"}), mail

    def _inbox(self, call: BoardCall) -> Decision:
        mails = []
        for place, change in self._since(call.since):
            if isinstance(change, Mail):
                if change.to == call.agent or (change.to is None and change.sender != call.agent):
                    mails.append(change)
            elif isinstance(change, Post) and change.author != call.agent:
                subscribed = self._subscribed_at.get((call.agent, change.section), place) < place
                if subscribed and (call.allowed is None or change.section in call.allowed):
                    where = {"section": change.section, "version": change.version}
                    mails.append(
                        Mail(
                            sender=change.author, to=call.agent, type="changed", text=change.text, data=where
                        )
                    )
        return self._news(mails)

    # The task list

    def _tasks(self, call: BoardCall) -> Decision:
        return self._news(change for _, change in self._since(call.since) if isinstance(change, Todo))

    def _add(self, call: BoardCall) -> Decision:
        id = call.id or f"task-{self._tasks_made + 1}"
        if id in self._todos:
            raise FolkmootError("conflict", f"there is a task {id!r} already")
        for needed in call.depends_on:  # only earlier tasks, so there is never a cycle
            self._todo(needed)
        return _changed(Todo(id=id, description=call.text, depends_on=call.depends_on, owner=call.to))

    def _claim(self, call: BoardCall) -> Decision:
        for todo in self._todos.values() if call.id is None else [self._todo(call.id)]:
            waits_for = [id for id in todo.depends_on if _if_open(self._todos.get(id))]
            if todo.status == "pending" and todo.owner in (None, call.agent) and not waits_for:
                return _changed(todo, status="in_progress", owner=call.agent)
            if call.id is not None:
                why = (
                    f"waits for {', '.join(waits_for)}"
                    if waits_for
                    else f"is {todo.status}, with {todo.owner}"
                )
                raise FolkmootError("conflict", f"the task {todo.id!r} {why}")
        return {"task": None}, None

    def _complete(self, call: BoardCall) -> Decision:
        return _changed(self._held(call), status="completed", result=call.text)

    def _release(self, call: BoardCall) -> Decision:
        return _changed(self._held(call), status="pending", owner=None)

    def _todo(self, id: str | None) -> Todo:
        if id not in self._todos:
            raise InvalidInput(unknown("task", id, self._todos))
        return self._todos[id]

    def _held(self, call: BoardCall) -> Todo:
        todo = self._todo(call.id)
        if (todo.status, todo.owner) != ("in_progress", call.agent):
            raise FolkmootError("forbidden", f"the task {todo.id!r} is not in progress with {call.agent}")
        return todo


def _if_open(todo: Todo | None) -> Todo | None:
    return todo if todo and todo.status != "completed" else None


def _load(change: Change | None) -> Load:
    return Load(1, len(to_json(change))) if change else Load()


def _changed(todo: Todo, **fields: Any) -> Decision:
    todo = todo.model_copy(update=fields)
    return {"task": todo.model_dump(exclude={"change"})}, todo


def _check_allowed(call: BoardCall, what: str) -> None:
    if call.allowed is not None and call.section not in call.allowed:
        allowed = ", ".join(call.allowed) or "nothing"
        raise FolkmootError("forbidden", f"may not {what} {call.section!r}; it may {what} {allowed}")
