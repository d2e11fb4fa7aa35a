"""The tools that are not a worker's: the board, mail, the task list, memory, people and other agents."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from folkmoot.task import as_text
from folkmoot.team import Agent
from folkmoot.teamwork.schemas import Schema, choice, text
from folkmoot.teamwork.turns.tool_use import Action
from folkmoot.work.board import MAIL_TYPES
from folkmoot.work.changes import Post

if TYPE_CHECKING:
    from folkmoot.teamwork.run import Run

Arguments = dict[str, Any]


def _takes(required: dict[str, Schema] | None = None, **optional: Schema) -> Schema:
    properties = (required or {}) | optional
    return {
        "type": "object",
        "properties": properties,
        "required": list(required or ()),
        "additionalProperties": False,
    }


def _fields(item: BaseModel) -> dict[str, Any]:
    return item.model_dump(exclude={"change"})


def _changes(present: Mapping[str, BaseModel], given: dict[str, Any]) -> Any:
    """Only what differs from `given`, where that is shorter than the whole. `given` is brought up to date."""
    whole = {name: _fields(item) for name, item in present.items()}
    changed = [fields for name, fields in whole.items() if given.get(name) != fields]
    given |= whole
    news = {"changed_since_your_last_look": changed}
    return min(list(whole.values()), news, key=lambda shown: len(as_text(shown)))


def _matches(posts: list[Post]) -> Any:
    return [_fields(post) for post in posts] or "Nothing matches."


def actions_of(run: "Run", agent: Agent) -> dict[str, Action]:
    board = run.board
    others = [other.name for other in run.team.agents if other.name != agent.name] or [agent.name]

    # What these tools have given in this turn, and so is still in the agent's prompt.
    posts_given: dict[str, Any] = {}
    tasks_given: dict[str, Any] = {}

    async def board_read(given: Arguments) -> Any:
        if given.get("query"):
            return _matches(await run.search_board(given["query"], by=agent))
        if given.get("history"):
            posts = await board.history(by=agent)
        elif "section" in given:
            posts = list((await board.read(by=agent)).values())
        else:
            return _changes(await board.read(by=agent), posts_given)
        return [_fields(post) for post in posts if given.get("section") in (None, post.section)]

    async def board_write(given: Arguments) -> str:
        version = await board.write(
            given["section"], given["text"], by=agent, expect=given.get("expect_version")
        )
        return f"Saved as version {version}."

    async def board_subscribe(given: Arguments) -> str:
        await board.subscribe(given["section"], by=agent)
        return "Its changes will come to your mailbox."

    async def send_message(given: Arguments) -> str:
        await board.send(
            given["text"],
            by=agent,
            to=given.get("to"),
            type=given.get("type", "note"),
            data=given.get("data"),
        )
        return "Sent."

    async def read_messages(_: Arguments) -> Any:
        return [_fields(mail) for mail in await board.inbox(agent)]

    async def task_list(_: Arguments) -> Any:
        return _changes(await board.tasks(), tasks_given)

    async def task_add(given: Arguments) -> str:
        todo = await board.add_task(given["description"], depends_on=given.get("depends_on", ()), by=agent)
        return f"Added as {todo.id}."

    async def task_claim(given: Arguments) -> Any:
        todo = await board.claim(agent, given.get("id"))
        return _fields(todo) if todo else "No task is free to start."

    async def task_complete(given: Arguments) -> str:
        await board.complete(given["id"], given["result"], by=agent)
        return "Completed."

    async def remember(given: Arguments) -> str:
        await (run.lasting_board(agent.memory) if agent.memory else board).write(
            given["topic"],
            given["text"],
            by=agent.model_copy(update={"writes": None}) if agent.memory else agent,
        )
        return "Remembered."

    async def recall(given: Arguments) -> Any:
        memory = run.lasting_board(agent.memory) if agent.memory else None
        return _matches(await run.search_board(given["query"], board=memory, by=None if memory else agent))

    async def ask_user(given: Arguments) -> Any:
        return (
            await run.person.ask(given["question"], by=agent.name, choices=given.get("choices") or None)
        ).answer

    texts = {"type": "array", "items": text()}
    carried = "; ".join(
        f"{name}: {', '.join(form.model_fields)}" for name, form in MAIL_TYPES.items() if form.model_fields
    )
    described = [
        (
            board_read,
            "Read the shared board.",
            _takes(
                section=text("Only this one."),
                history={"type": "boolean"},
                query=text("Only the best matches."),
            ),
        ),
        (
            board_write,
            "Write the whole new text of a section of the shared board.",
            _takes(
                {"section": choice(agent.writes) if agent.writes else text(), "text": text()},
                expect_version={
                    "type": "integer",
                    "description": "Fail unless this is still its version; 0 if new.",
                },
            ),
        ),
        (
            board_subscribe,
            "Get a message whenever a section of the board changes.",
            _takes({"section": text()}),
        ),
        (
            send_message,
            "Send a message to a teammate, or with no `to`, to all of them.",
            _takes(
                {"text": text()},
                to=choice(others),
                type=choice(MAIL_TYPES),
                data={"type": "object", "description": carried},
            ),
        ),
        (read_messages, "Read your new messages.", _takes()),
        (task_list, "List the team's tasks.", _takes()),
        (task_add, "Add a task to the team's list.", _takes({"description": text()}, depends_on=texts)),
        (task_claim, "Take a task: the one with this id, or the next that is free.", _takes(id=text())),
        (task_complete, "Finish a task that you have claimed.", _takes({"id": text(), "result": text()})),
        (
            remember,
            "Keep a note for later runs. It replaces your note on that topic.",
            _takes({"topic": text(), "text": text()}),
        ),
        (recall, "Search your notes from earlier runs.", _takes({"query": text()})),
        (
            ask_user,
            "Ask the user, and wait. Only for what you cannot find out.",
            _takes({"question": text()}, choices=texts),
        ),
    ]
    return {
        perform.__name__: Action(perform.__name__, about, takes, perform)
        for perform, about, takes in described
    }


def delegation(run: "Run", helper: Agent) -> Action:
    async def delegate(given: Arguments) -> str:
        return (await run.ask(helper, given["task"])).text

    about = f"Have the agent {helper.name} do a task. {helper.instructions[:500]}".strip()
    return Action(
        helper.name, about, _takes({"task": text("All that it needs; it sees nothing else.")}), delegate
    )
