"""One message to a remote A2A agent, followed until its task ends or asks something.

The message is sent once. When the connection breaks, the task is only read again.
"""

import asyncio
from contextlib import suppress

from a2a.client import A2AClientError, Client
from a2a.types import (
    Artifact,
    CancelTaskRequest,
    GetTaskRequest,
    Message,
    SendMessageRequest,
    StreamResponse,
    Task,
    TaskState,
)
from a2a.utils.constants import INTERRUPTED_TASK_STATES, TERMINAL_TASK_STATES
from a2a.utils.errors import A2AError, InternalError

from folkmoot.tools.a2a_parts import text_of

FIRST_POLL_S = 0.05
LAST_POLL_S = 2
CANCEL_PATIENCE_S = 3
_AT_REST = TERMINAL_TASK_STATES | INTERRUPTED_TASK_STATES
_PASSING = (A2AClientError, InternalError)  # which say nothing of the task


class RemoteCall:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.task = Task()
        self._answered = ""  # the id of the task that the message continues

    @property
    def at_rest(self) -> bool:
        return self.task.status.state in _AT_REST

    @property
    def remark(self) -> str:
        """What the agent said with its latest state: a question, a reason or a short reply."""
        return text_of(self.task.status.message.parts)

    @property
    def reply(self) -> str:
        # The parts of one artifact are mostly the chunks of one stream.
        return "\n\n".join(text_of(artifact.parts, "") for artifact in self.task.artifacts) or self.remark

    async def send(self, message: Message) -> None:
        # An answer's stream may open with the task as it stood, still asking.
        self._answered = message.task_id
        try:
            async for update in self._client.send_message(SendMessageRequest(message=message)):
                self._apply(update)
                if self.at_rest and not (self._answered and update.HasField("task")):
                    return
        except _PASSING:
            if not self.task.id:
                raise
            self.task.ClearField("status")
        if not (self.task.id or self.at_rest):
            raise A2AClientError("it sent neither a task nor a message")
        pause_s = FIRST_POLL_S
        while not self.at_rest:
            await asyncio.sleep(pause_s)
            pause_s = min(pause_s * 1.5, LAST_POLL_S)
            with suppress(*_PASSING):
                self.task = await self._client.get_task(GetTaskRequest(id=self.task.id, history_length=0))

    async def cancel(self) -> None:
        if (id := self.task.id or self._answered) and self.task.status.state not in TERMINAL_TASK_STATES:
            with suppress(A2AError, TimeoutError):
                async with asyncio.timeout(CANCEL_PATIENCE_S):
                    await self._client.cancel_task(CancelTaskRequest(id=id))

    def _apply(self, update: StreamResponse) -> None:
        task = self.task
        match update.WhichOneof("payload"):
            case "task":
                task.CopyFrom(update.task)
            case "message":
                task.status.state = TaskState.TASK_STATE_COMPLETED
                task.status.message.CopyFrom(update.message)
            case "status_update":
                task.id, task.context_id = update.status_update.task_id, update.status_update.context_id
                task.status.CopyFrom(update.status_update.status)
            case "artifact_update":
                self._add(update.artifact_update.artifact, update.artifact_update.append)

    def _add(self, piece: Artifact, append: bool) -> None:
        artifact = next((one for one in self.task.artifacts if one.artifact_id == piece.artifact_id), None)
        if artifact is None:
            self.task.artifacts.append(piece)
        elif append:
            artifact.parts.extend(piece.parts)
        else:
            artifact.CopyFrom(piece)
