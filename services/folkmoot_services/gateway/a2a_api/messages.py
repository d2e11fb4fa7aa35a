"""What a client's message does: it starts a run, or answers one's question."""

import asyncio
import hashlib
import re
from typing import Any

from a2a.types import Message
from a2a.utils.errors import ContentTypeNotSupportedError, UnsupportedOperationError

from folkmoot.client.answers import is_approval
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.journal.events import Event
from folkmoot.task import as_text
from folkmoot.tools.a2a_parts import data_of, text_of
from folkmoot_services.gateway.a2a_api.tasks import CONTEXT, PROTOCOL, context_of, input_of, open_question
from folkmoot_services.gateway.caller import Body, Caller
from folkmoot_services.gateway.turns.attachments import Attachments
from folkmoot_services.gateway.turns.turn import history_of
from folkmoot_services.gateway.turns.wording import answer_in, can_answer

REMEMBERED_TASKS = 50
CONTEXT_CHARS = 200
_NAMING = re.compile(r"(?s)question ([\d.]+): *(.*)")


async def start(caller: Caller, message: Message, team: str) -> str:
    """Gives the run's id, which is the same when the same message is sent again."""
    input, files = _content(message)
    if len(message.context_id) > CONTEXT_CHARS or message.context_id != message.context_id.strip():
        raise InvalidInput(f"may have {CONTEXT_CHARS} characters, and no spaces around them", ("contextId",))
    id = f"a2a-{_digest(message, team, input, files.documents)}"
    history = await _conversation(caller, message)
    labels = PROTOCOL | {CONTEXT: message.context_id or f"context-{id.removeprefix('a2a-')}"}
    task = {"team": team, "input": input, "documents": files.documents, "history": history, "labels": labels}
    try:
        await caller.submit(task | {"id": id})
    except FolkmootError as error:
        if error.code != "conflict":  # the same message, whose context has grown since
            raise
    return id


async def answer(caller: Caller, message: Message) -> str:
    """Gives the id of the question."""
    run, (said, files) = await caller.get(message.task_id), _content(message)
    if message.context_id not in ("", context_of(run)):
        raise InvalidInput("is not that of the task", ("contextId",))
    if files.documents:
        raise ContentTypeNotSupportedError("an answer is text or data, and no file")
    key = _digest(message, said)
    talk = await history_of(caller, run["id"], "question", "answer")
    asked = {
        event["id"]: event for event in talk if event["type"] == "question" and can_answer(caller, event)
    }
    named = str(message.metadata["question"]) if "question" in message.metadata else None
    if isinstance(said, str) and (naming := _NAMING.fullmatch(said.strip())) and naming[1] in asked:
        named, said = naming[1], naming[2]
    for event in talk:
        if event["type"] == "answer" and event.get("key") == key:
            return str(event["step"])  # it has been sent before, and must not answer the next question too
    question = asked.get(named) if named else await open_question(caller, run)
    if question is None:
        if any(map(is_approval, run["questions"])):
            caller.require("approve", "approve a call")
        state = "has ended" if run["result"] else "has no such question open"
        raise UnsupportedOperationError(f"the task {state}; for a new one, send only its contextId")
    if is_approval(question) and not named and _overtaken(talk, caller):
        raise InvalidInput(
            "an earlier question was closed by someone else, so say which you mean, "
            f"as in `question {question['id']}: yes`"
        )
    plain = isinstance(said, str) or is_approval(question) or question["choices"]
    fields = answer_in(as_text(said), question) if plain else {"answer": said}
    await caller.answer(run["id"], question["id"], **fields, key=key)
    return str(question["id"])


def _overtaken(talk: list[Event], caller: Caller) -> bool:
    """Whether the client may be replying to a question that is no longer the open one."""
    closed = [event for event in talk if event["type"] == "answer"]
    return bool(closed) and not (closed[-1].get("key") and closed[-1]["by"] == caller.name)


def _content(message: Message) -> tuple[Any, Attachments]:
    files, spoken = Attachments(), []
    for part in message.parts:
        if part.HasField("url"):
            raise ContentTypeNotSupportedError("no file is fetched from a URL; send its bytes")
        if not part.HasField("raw"):
            spoken.append(part)
            continue
        try:
            files.add(part.filename, part.raw)
        except InvalidInput as error:
            raise ContentTypeNotSupportedError(f"{part.filename or 'a file'}: {error}") from None
    return data_of(spoken[0]) if len(spoken) == 1 and spoken[0].HasField("data") else text_of(spoken), files


async def _conversation(caller: Caller, message: Message) -> list[Body]:
    """The completed tasks of its context, and before them any others that it refers to."""

    async def exchange(id: str) -> list[Body]:
        input, run = await asyncio.gather(input_of(caller, id), caller.get(id))
        if run["status"] != "completed":
            return []
        said = {"user": input, "assistant": run["result"]["output"]}
        return [{"role": role, "content": as_text(content)} for role, content in said.items()]

    if len(message.reference_task_ids) > REMEMBERED_TASKS:
        raise InvalidInput(f"may name {REMEMBERED_TASKS} tasks", ("referenceTaskIds",))
    own = []
    if context := message.context_id:
        page = await caller.runs(labels={CONTEXT: context}, status="completed", limit=REMEMBERED_TASKS)
        own = [run["id"] for run in reversed(page["runs"])]
    others = [id for id in dict.fromkeys(message.reference_task_ids) if id not in own]
    exchanges = await asyncio.gather(*map(exchange, others + own))
    return [said for pair in exchanges for said in pair]


def _digest(message: Message, *content: Any) -> str:
    return hashlib.sha256(as_text([message.message_id, message.context_id, *content]).encode()).hexdigest()[
        :24
    ]
