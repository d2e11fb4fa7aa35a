"""A2A's methods, each done as the caller."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from secrets import token_hex
from typing import Any, NoReturn

from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers.request_handler import RequestHandler, validate_request_params
from a2a.utils import errors
from a2a.utils.task import apply_history_length, validate_history_length

from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot_services.gateway.a2a_api import messages
from folkmoot_services.gateway.a2a_api.card import card_for, default_of
from folkmoot_services.gateway.a2a_api.listing import list_tasks
from folkmoot_services.gateway.a2a_api.tasks import message_in, task_of
from folkmoot_services.gateway.caller import Caller
from folkmoot_services.gateway.gateway import caller_of, gateway_of
from folkmoot_services.gateway.http_api.waiting import while_connected
from folkmoot_services.gateway.turns.menu import menu_of
from folkmoot_services.gateway.turns.narration import remark_on
from folkmoot_services.gateway.turns.turn import Turn, history_of
from folkmoot_services.gateway.turns.wording import can_answer

_WORKING = types.TaskState.TASK_STATE_WORKING
_ERRORS: dict[str, type[errors.A2AError]] = {
    "not_found": errors.TaskNotFoundError,
    "conflict": errors.UnsupportedOperationError,
}


@asynccontextmanager
async def _calling(context: ServerCallContext) -> AsyncIterator[Caller]:
    try:
        yield await caller_of(context.state["request"])
    except FolkmootError as error:
        if error.code in ("forbidden", "rate_limited"):
            context.state["request"].refusal = error
        other: type[errors.A2AError]
        other = errors.InvalidParamsError if isinstance(error, InvalidInput) else errors.InternalError
        if isinstance(error, InvalidInput) and error.path == ("id",):
            other = errors.TaskNotFoundError
        raise _ERRORS.get(error.code, other)(error.message, {"code": error.code}) from None


class Handler(RequestHandler):
    @validate_request_params
    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task:
        async with _calling(context) as caller:
            if not params.configuration.return_immediately:
                caller.check_room_to_follow()
            turn = await _receive(caller, params, context)
            if not params.configuration.return_immediately:
                await while_connected(context.state["request"], turn.finish())
            return await _reply(caller, turn, params)

    @validate_request_params
    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        async with _calling(context) as caller:
            caller.check_room_to_follow()
            turn = await _receive(caller, params, context)
            task = await _reply(caller, turn, params)
            # However quick the run, its stream tells all of it.
            task.status.CopyFrom(types.TaskStatus(state=_WORKING))
            task.ClearField("artifacts")
            async with aclosing(_updates(caller, task, turn)) as updates:
                async for update in updates:
                    yield update

    @validate_request_params
    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        async with _calling(context) as caller:
            past = await history_of(caller, params.id, "step_finished", "step_lost", "question")
            if (run := await caller.get(params.id))["result"]:
                raise errors.UnsupportedOperationError("the task has ended; get it instead")
            turn = Turn(caller, params.id, partial(can_answer, caller))
            after = past[-1]["seq"] if past else -1
            async with aclosing(_updates(caller, await task_of(caller, run), turn, after)) as updates:
                async for update in updates:
                    yield update

    @validate_request_params
    async def on_get_task(self, params: types.GetTaskRequest, context: ServerCallContext) -> types.Task:
        validate_history_length(params)
        async with _calling(context) as caller:
            return apply_history_length(await task_of(caller, await caller.get(params.id)), params)

    @validate_request_params
    async def on_cancel_task(self, params: types.CancelTaskRequest, context: ServerCallContext) -> types.Task:
        async with _calling(context) as caller:
            await caller.cancel(params.id)
            if (status := (await caller.result(params.id))["status"]) != "cancelled":
                raise errors.TaskNotCancelableError(f"the task has ended as {status}")
            return await task_of(caller, await caller.get(params.id))

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        async with _calling(context) as caller:
            return await list_tasks(caller, params)

    async def on_get_extended_agent_card(self, params: Any, context: ServerCallContext) -> types.AgentCard:
        if gateway_of(context.state["request"]).accounts.anyone:
            raise errors.UnsupportedOperationError("this gateway has no tokens, so its public card has all")
        async with _calling(context) as caller:
            return await card_for(context.state["request"], caller)

    async def _no_pushing(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_pushing
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_pushing


async def _receive(caller: Caller, params: types.SendMessageRequest, context: ServerCallContext) -> Turn:
    if params.configuration.HasField("task_push_notification_config"):
        raise errors.PushNotificationNotSupportedError  # a task cannot name a URL to call
    validate_history_length(params.configuration)
    message, stops_for = params.message, partial(can_answer, caller)
    context.state["request"].put_texts_back(message)
    if message.task_id:
        return Turn(caller, message.task_id, stops_for, await messages.answer(caller, message))
    named = [str(fields["team"]) for fields in (message.metadata, params.metadata) if "team" in fields]
    team = context.state["request"].path_params.get("team") or next(iter(named), None)
    return Turn(
        caller, await messages.start(caller, message, team or default_of(await menu_of(caller))), stops_for
    )


async def _reply(caller: Caller, turn: Turn, params: types.SendMessageRequest) -> types.Task:
    """The history is the sender's own input, so it gets that back only if it asks."""
    return await task_of(caller, await caller.get(turn.run), history=params.configuration.history_length > 0)


async def _updates(caller: Caller, task: types.Task, turn: Turn, after: int = -1) -> AsyncGenerator[Event]:
    """The events up to `after` are older than `task`, and would tell of states that it has left."""
    yield task
    about: dict[str, Any] = {"task_id": task.id, "context_id": task.context_id}
    while True:
        async with aclosing(turn.events()) as events:
            async for event in events:
                if event.get("seq", after + 1) > after and (remark := remark_on(event)):
                    message = message_in(task, str(event.get("seq") or token_hex(4)), ": ".join(remark))
                    status = types.TaskStatus(state=_WORKING, message=message)
                    yield types.TaskStatusUpdateEvent(**about, status=status)
        now = await task_of(caller, await caller.get(task.id), history=False)
        if now.status.state != _WORKING or not turn.question:
            break
        # Someone else has answered it just now.
        turn = Turn(caller, task.id, partial(can_answer, caller), turn.question["id"])
    for artifact in now.artifacts:
        yield types.TaskArtifactUpdateEvent(**about, artifact=artifact, last_chunk=True)
    yield types.TaskStatusUpdateEvent(**about, status=now.status, metadata=now.metadata)
