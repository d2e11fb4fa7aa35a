"""A turn of a team as a chat completion, whole or in chunks."""

import time
from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager, aclosing

from pydantic_core import to_json

from folkmoot.errors import FolkmootError
from folkmoot.journal.events import Event
from folkmoot.task import as_text
from folkmoot_services.gateway.caller import Body
from folkmoot_services.gateway.openai_api.errors import Unfinished, body_of
from folkmoot_services.gateway.openai_api.questions import asking
from folkmoot_services.gateway.openai_api.request import ChatRequest
from folkmoot_services.gateway.turns.narration import Narrator
from folkmoot_services.gateway.turns.turn import Turn


class Completion:
    """It follows the run within `attending`."""

    def __init__(self, chat: ChatRequest, turn: Turn, attending: AbstractAsyncContextManager[None]) -> None:
        self._chat = chat
        self._turn = turn
        self._attending = attending
        self._head = {"id": turn.run, "created": int(time.time()), "model": chat.model}
        self._counts = bool(chat.stream_options and chat.stream_options.include_usage)
        self._cut_off: set[str] = set()  # replies that reached their output limit

    async def whole(self) -> Body:
        async with self._attending, aclosing(self._turn.events()) as events:
            async for event in events:
                self._note(event)
        content, finish = self._content()
        message = {"role": "assistant", "content": content, "refusal": None}
        choice = {"index": 0, "message": message, "finish_reason": finish, "logprobs": None}
        fields = {"choices": [choice], "usage": self._usage(), "folkmoot": self._about()}
        return self._head | {"object": "chat.completion"} | fields

    async def chunks(self) -> AsyncGenerator[str, None]:
        """The team's work goes as reasoning. Until the run ends, nobody knows which text is its output."""
        narrator = Narrator()
        try:
            async with self._attending, aclosing(self._turn.events()) as events:
                yield self._delta({"role": "assistant", "content": ""})
                async for event in events:
                    self._note(event)
                    if working := narrator.tell(event):
                        yield self._delta({"reasoning_content": working})
            content, finish = self._content()
        except FolkmootError as error:
            yield to_json(body_of(error)).decode()
            return
        yield self._delta({"content": content})
        yield self._delta({}, finish, folkmoot=self._about())
        if self._counts:
            yield self._chunk(choices=[], usage=self._usage())
        yield "[DONE]"

    def _note(self, event: Event) -> None:
        if event["type"] == "step_finished" and (event["output"] or {}).get("truncated"):
            self._cut_off.add(event["output"].get("text"))

    def _content(self) -> tuple[str, str]:
        """With the reason for its end."""
        if question := self._turn.question:
            return asking(self._turn.run, question), "stop"
        result = self._turn.result
        assert result
        if result["status"] != "completed":
            raise Unfinished(result)
        if self._chat.structured:
            return to_json(result["output"]).decode(), "stop"
        text = "" if result["output"] is None else as_text(result["output"])
        stops = [place for stop in self._chat.stop if stop and (place := text.find(stop)) >= 0]
        if stops:
            return text[: min(stops)], "stop"
        return text, "length" if text in self._cut_off else "stop"

    def _usage(self) -> Body:
        read, written = self._turn.tokens
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def _about(self) -> Body:
        result = self._turn.result or {"status": "waiting", "question": self._turn.question}
        shown = ("status", "stop_reason", "trace_id", "models", "usage", "question")
        return {name: result[name] for name in shown if name in result} | {"ignored": self._chat.ignored}

    def _delta(self, delta: Body, finish: str | None = None, **more: Body) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish}], **more)

    def _chunk(self, **fields: object) -> str:
        usage = {"usage": None} if self._counts else {}
        return to_json({**self._head, "object": "chat.completion.chunk", **usage, **fields}).decode()
