"""A run as an A2A task. It is read from the journal every time, so any replica gives the same."""

from typing import Any

from a2a.helpers import new_data_part
from a2a.types import Artifact, Message, Part, Role, Task, TaskState, TaskStatus

from folkmoot.client.answers import Question
from folkmoot.task import as_text
from folkmoot_services.gateway.a2a_api.values import is_portable, portable
from folkmoot_services.gateway.caller import Body, Caller
from folkmoot_services.gateway.turns.turn import history_of
from folkmoot_services.gateway.turns.wording import can_answer, put_in_chat, why_unfinished

PROTOCOL = {"protocol": "a2a"}
CONTEXT = "a2a.context"
_ENDINGS = {
    "completed": TaskState.TASK_STATE_COMPLETED,
    "failed": TaskState.TASK_STATE_FAILED,
    "exhausted": TaskState.TASK_STATE_FAILED,
    "cancelled": TaskState.TASK_STATE_CANCELED,
    "rejected": TaskState.TASK_STATE_REJECTED,
}


def context_of(run: Body) -> str:
    return str(run.get("labels", {}).get(CONTEXT, run["id"]))


async def input_of(caller: Caller, id: str) -> Any:
    """None for a task that is held back, and has no journal yet."""
    return next((event["input"] for event in (await caller.events(id, limit=1))["events"]), None)


async def open_question(caller: Caller, run: Body) -> Question | None:
    """The oldest, so that a later one cannot take its place while the client thinks."""
    open = {question["id"] for question in run["questions"] if can_answer(caller, question)}
    asked = await history_of(caller, run["id"], "question") if open else ()
    return next((question for question in asked if question["id"] in open), None)


async def status_of(caller: Caller, row: Body) -> tuple[TaskStatus, Question | None]:
    """Its state and time, from a row of a listing too, with the question that it waits for."""
    status, question = TaskStatus(state=_ENDINGS.get(row["status"], TaskState.TASK_STATE_WORKING)), None
    at = row.get("ended_at") or row.get("accepted_at")
    if row["status"] not in _ENDINGS and (question := await open_question(caller, row)):
        status.state, at = TaskState.TASK_STATE_INPUT_REQUIRED, question["at"]
    if at:
        status.timestamp.FromMicroseconds(int(at * 1e6))
    return status, question


async def task_of(caller: Caller, run: Body, *, history: bool = True) -> Task:
    """`run` is what `get` gives."""
    status, question = await status_of(caller, run)
    task = Task(id=run["id"], context_id=context_of(run), status=status)
    if result := run["result"]:
        task.status.state = _ENDINGS[result["status"]]
        task.metadata.update({name: result[name] for name in ("stop_reason", "trace_id", "usage")})
        completed = result["status"] == "completed"
        if not completed:
            task.status.message.CopyFrom(message_in(task, "ending", why_unfinished(result)))
        if result["output"] is not None:
            name = "output" if completed else "partial"
            task.artifacts.append(Artifact(artifact_id=name, name=name, parts=[_as_part(result["output"])]))
    elif question:
        message = message_in(task, f"question-{question['id']}", put_in_chat(question))
        shown = {name: question[name] for name in ("kind", "agent", "choices", "tool", "arguments")}
        message.metadata.update({"question": question["id"], **portable(shown)})
        task.status.message.CopyFrom(message)
    elif reason := run.get("reason"):
        task.status.message.CopyFrom(message_in(task, "status", f"({run['status']}: {reason})"))
    if history and (input := await input_of(caller, task.id)) is not None:
        task.history.append(message_in(task, "input", input, Role.ROLE_USER))
    return task


def message_in(task: Task, name: str, content: Any, role: Role = Role.ROLE_AGENT) -> Message:
    return Message(
        message_id=f"{task.id}/{name}",
        task_id=task.id,
        context_id=task.context_id,
        role=role,
        parts=[_as_part(content)],
    )


def _as_part(value: Any) -> Part:
    if isinstance(value, str):
        return Part(text=value)
    if is_portable(value):
        return new_data_part(value, "application/json")
    return Part(text=as_text(value), media_type="application/json")
