"""One call of a team's tool."""

import asyncio
import hashlib
import itertools
import secrets
from contextlib import aclosing, suppress
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from folkmoot.client.answers import Question, is_approval
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.task import as_text
from folkmoot.validation import parse
from folkmoot_services.gateway.caller import Caller
from folkmoot_services.gateway.mcp_api import forms
from folkmoot_services.gateway.mcp_api.tools import Arguments, result_of, saying
from folkmoot_services.gateway.turns.narration import remark_on
from folkmoot_services.gateway.turns.turn import Turn, history_of
from folkmoot_services.gateway.turns.wording import answer_in, can_answer, put_in_chat

IDEMPOTENCY_KEY = "folkmoot/idempotency-key"
HEARTBEAT_S = 10  # many hosts give up on a call that reports no progress for a minute
MESSAGE_CHARS = 200
Outcome = types.CallToolResult | types.InputRequiredResult


class Call:
    def __init__(self, context: ServerRequestContext[Any], caller: Caller) -> None:
        self.run: str | None = None
        self._context = context
        self._caller = caller
        self._count = itertools.count(1)
        self._latest = ""
        self._modern = context.protocol_version not in HANDSHAKE_PROTOCOL_VERSIONS
        asks = (context.session.client_capabilities or types.ClientCapabilities()).elicitation
        has_forms = asks is not None and (asks.form is not None or asks.url is None)
        self._elicits = has_forms and (self._modern or context.session.can_send_request)

    async def make(self, team: str, params: types.CallToolRequestParams) -> Outcome:
        arguments, answered = parse(Arguments, params.arguments or {}), None
        self._caller.check_room_to_follow()
        if params.request_state:
            question = await self._question(params.request_state)
            filled = (params.input_responses or {}).get("answer")
            # Or else it is asked again, if it is still open.
            if isinstance(filled, types.ElicitResult) and not forms.is_unfilled(filled, question):
                answered = await self._take(filled, question)
        elif arguments.answering:
            question = await self._question(arguments.answering)
            if is_approval(question):
                raise InvalidInput("only a person can approve a call, and not through a tool's arguments")
            answered = question["id"]
            answer = answer_in(as_text(arguments.input), question)
            await self._caller.answer(question["run"], answered, **answer)
        else:
            key = (self._context.meta or {}).get(IDEMPOTENCY_KEY)
            work = f"{key} {team} {arguments.model_dump_json()}" if key else secrets.token_hex()
            self.run = f"mcp-{hashlib.sha256(work.encode()).hexdigest()[:24]}"
            task = {"id": self.run, "team": team, "input": arguments.input, "documents": arguments.documents}
            await self._caller.submit(task)
        beating = asyncio.create_task(self._beat())
        try:
            return await self._follow(answered)
        finally:
            beating.cancel()

    async def _follow(self, answered: str | None) -> Outcome:
        assert self.run
        await self._report(f"The run {self.run} is at work.")
        while True:
            turn = Turn(self._caller, self.run, self._stops_for, answered)
            async with aclosing(turn.events()) as events:
                async for event in events:
                    if remark := remark_on(event):
                        await self._report(" ".join(": ".join(remark)[:MESSAGE_CHARS].split()))
            if not (question := turn.question):
                assert turn.result
                return result_of(turn.result)
            if not self._elicits:
                return _asking_in_words(question)
            if self._modern:
                return _asking_by_form(question)
            form, session = forms.form_for(question), self._context.session
            try:
                filled = await session.elicit_form(
                    form.message, form.requested_schema, self._context.request_id
                )
            except MCPError:
                filled = types.ElicitResult(action="cancel")
            answered = await self._take(filled, question)

    def _stops_for(self, question: Question) -> bool:
        """Without a form only the host's model could answer, so an approval waits for a person."""
        return can_answer(self._caller, question) and (self._elicits or not is_approval(question))

    async def _question(self, reference: str) -> Question:
        run, _, id = reference.partition("/")
        for question in await history_of(self._caller, run, "question"):
            if question["id"] == id and can_answer(self._caller, question):
                self.run = run
                return question
        raise FolkmootError("not_found", f"the run {run} has no question {id[:80]} for you")

    async def _take(self, filled: types.ElicitResult, question: Question) -> str:
        if (answer := forms.answer_in(filled, question)) is None:
            await self._caller.cancel(question["run"])
        else:
            try:
                await self._caller.answer(question["run"], question["id"], **answer)
            except FolkmootError as error:
                if error.code not in ("conflict", "not_found"):  # it closed while the form was open
                    raise
        return str(question["id"])

    async def _report(self, message: str) -> None:
        self._latest = message
        await self._context.session.report_progress(next(self._count), None, message)

    async def _beat(self) -> None:
        with suppress(Exception):  # the call itself finds out that its client has gone
            while True:
                await asyncio.sleep(HEARTBEAT_S)
                await self._report(self._latest)


def _reference(question: Question) -> str:
    return f"{question['run']}/{question['id']}"


def _asking_by_form(question: Question) -> types.InputRequiredResult:
    """The state is not signed: it names only a question that its caller could answer anyway."""
    request = types.ElicitRequest(params=forms.form_for(question))
    return types.InputRequiredResult(input_requests={"answer": request}, request_state=_reference(question))


def _asking_in_words(question: Question) -> types.CallToolResult:
    reference = _reference(question)
    return saying(
        f"The team has not finished. {question['agent']} asks:\n\n{put_in_chat(question)}\n\n"
        f'Call this tool again with the answer as `input`, and with `answering` set to "{reference}".',
        is_error=True,
        about={
            "id": question["run"],
            "status": "waiting",
            "question": put_in_chat(question),
            "answering": reference,
        },
    )
