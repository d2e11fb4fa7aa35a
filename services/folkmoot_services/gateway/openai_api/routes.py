"""`/v1/chat/completions` and `/v1/models`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.validation import parse, parse_object, unknown
from folkmoot_services.gateway.caller import Body, Caller
from folkmoot_services.gateway.gateway import Gateway, caller_of
from folkmoot_services.gateway.http_api.waiting import while_connected
from folkmoot_services.gateway.openai_api import questions
from folkmoot_services.gateway.openai_api.completion import Completion
from folkmoot_services.gateway.openai_api.errors import response_to
from folkmoot_services.gateway.openai_api.request import ChatRequest
from folkmoot_services.gateway.openai_api.retries import Attempt, Retries, start_once
from folkmoot_services.gateway.openai_api.stream import ChunkStream
from folkmoot_services.gateway.refusals import RateLimited
from folkmoot_services.gateway.turns.desertion import Desertion
from folkmoot_services.gateway.turns.menu import Choice, menu_of
from folkmoot_services.gateway.turns.turn import Turn
from folkmoot_services.gateway.turns.wording import can_answer

GRACE_S = 10  # OpenAI's clients pause for at most 8 s before they retry a request that got no answer
CLIENT_LEFT = 499


@asynccontextmanager
async def part(app: FastAPI, gateway: Gateway) -> AsyncIterator[None]:
    desertion = Desertion(gateway.api.connection, GRACE_S)
    app.add_route("/v1/chat/completions", _Chats(desertion).complete, ["POST"])
    app.add_route("/v1/models", _models, ["GET"])
    app.add_route("/v1/models/{name:path}", _models, ["GET"])
    try:
        yield
    finally:
        desertion.call_off()


class _Chats:
    def __init__(self, desertion: Desertion) -> None:
        self._desertion = desertion
        self._retries = Retries()

    async def complete(self, request: Request) -> Response:
        try:
            caller, chat, attempt, turn = await self._begin(request)
            # A client that gives a key means to come back, however late.
            attending = nullcontext() if attempt.key else self._desertion.attending(caller, turn.run)
            completion, headers = Completion(chat, turn, attending), {"x-request-id": turn.run}
            if chat.stream:
                return ChunkStream(turn.run, completion.chunks(), headers)
            whole = await while_connected(request, completion.whole())
            return JSONResponse(whole, 200 if whole else CLIENT_LEFT, headers)
        except FolkmootError as error:
            return response_to(error)

    async def _begin(self, request: Request) -> tuple[Caller, ChatRequest, Attempt, Turn]:
        refusal = None
        try:
            caller = await caller_of(request)
        except RateLimited as error:
            refusal = error
        body = await request.body()
        first = self._retries.is_first(attempt := Attempt(request.headers, body))
        try:
            if refusal:
                raise refusal
            chat = parse(ChatRequest, parse_object(body))
            return caller, chat, attempt, await _turn(caller, chat, attempt, first)
        except RateLimited:
            if first:
                self._retries.turn_away(attempt)
            raise


async def _turn(caller: Caller, chat: ChatRequest, attempt: Attempt, first: bool) -> Turn:
    task, answered = chat.task(), None
    if asked := await questions.question_before(caller, chat):
        run, answered = asked[0], asked[1]["id"]
        await questions.answer(caller, *asked, chat.turns[-1].text)
    else:
        caller.check_room_to_follow()
        run = await start_once(caller, task, attempt, first=first)
    # A question would not meet the client's schema, so such a run waits for an answer from elsewhere.
    return Turn(caller, run, lambda question: not chat.structured and can_answer(caller, question), answered)


async def _models(request: Request) -> Response:
    try:
        menu = await menu_of(await caller_of(request))
        if not (name := request.path_params.get("name")):
            return JSONResponse({"object": "list", "data": list(map(_as_model, menu.values()))})
        if name not in menu:
            raise InvalidInput(unknown("model", name, menu), ("model",), "unknown_pattern")
        return JSONResponse(_as_model(menu[name]))
    except FolkmootError as error:
        return response_to(error)


def _as_model(choice: Choice) -> Body:
    owner = "operator" if choice.named else "folkmoot"
    return {
        "id": choice.name,
        "object": "model",
        "created": 0,
        "owned_by": owner,
        "description": choice.description,
    }
