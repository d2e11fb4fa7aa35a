"""Takes a followed run's questions in turn: asks at the terminal, or else says how to answer."""

import asyncio
from contextlib import nullcontext, suppress
from typing import Any

from folkmoot.client.handle import Handle
from folkmoot.errors import FolkmootError, InvalidInput, Unavailable
from folkmoot.journal.events import Event
from folkmoot_services.cli.live import dialogue, questions
from folkmoot_services.cli.live.keyboard import is_attended, read_line
from folkmoot_services.cli.live.screen import Screen
from folkmoot_services.cli.options import os_user
from folkmoot_services.cli.printing import tell

ECHO_PATIENCE_S = 2
_GONE = {"answered": "was answered from elsewhere", "expired": "has expired", "withdrawn": "was withdrawn"}


class Interview:
    """It reads the run's events in the screen's place, and passes them on."""

    def __init__(self, handle: Handle, screen: Screen | None) -> None:
        self._handle = handle
        self._screen = screen
        self._queue = asyncio.Queue[Event]()
        self._open: dict[str, asyncio.Future[Event]] = {}  # each ends with the event of its answer
        self._unshown: dict[str, Event] = {}  # a question is shown when its turn comes, or else its answer
        self._swapped = False  # a question went away under the person's hands
        self._task = asyncio.create_task(self._conduct())

    def read(self, event: Event) -> None:
        if self._task.done():
            self._task.result()
        id, screen = event["step"], self._screen
        if event["type"] == "question":
            self._open[id] = asyncio.get_running_loop().create_future()
            self._queue.put_nowait(event)
            if not screen or is_attended():
                self._unshown[id] = event
                if screen:
                    screen.note(event)
                return
        elif event["type"] == "answer" and id in self._open:
            self._open.pop(id).set_result(event)
            if (question := self._unshown.pop(id, None)) and screen:
                screen.print(questions.asking(question))
        if screen:
            screen.read(event)

    async def end(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _conduct(self) -> None:
        while True:
            question = await self._queue.get()
            if await self._is_open(question["id"]):
                with self._screen.held() if self._screen else nullcontext():
                    if is_attended() and question["kind"] != "key":
                        await self._put(question)
                    else:
                        self._say_how(question)
                self._swapped &= bool(self._open)

    async def _is_open(self, id: str) -> bool:
        """A run is followed from its start, so the event of the answer may be yet to come."""
        with suppress(Unavailable):
            if id in self._open and all(id != open["id"] for open in (await self._handle.get())["questions"]):
                return False
        return id in self._open

    async def _put(self, question: Event) -> None:
        closing = self._open[question["id"]]
        while not closing.done():
            asking = asyncio.create_task(self._ask(question))
            try:
                await asyncio.wait([asking, closing], return_when=asyncio.FIRST_COMPLETED)
            finally:
                asking.cancel()
                await asyncio.wait([asking])
            if asking.cancelled():
                self._swapped = True
                tell(f"Question {question['id']} {_GONE[closing.result()['how']]}.\n")
                return
            try:
                await self._handle.answer(question["id"], **asking.result(), by=os_user())
            except EOFError:
                self._say_how(question)
                return
            except FolkmootError as error:
                tell(f"Your answer was not taken: {error}\n")
                if not isinstance(error, InvalidInput | Unavailable):
                    return
            else:
                tell("")
                await asyncio.wait([closing], timeout=ECHO_PATIENCE_S)  # to show it before the next question
                return

    async def _ask(self, question: Event) -> dict[str, Any]:
        if self._swapped:  # a word that was meant for that one must not answer this one
            self._swapped = False
            await read_line("There is another question. Press Enter to see it. ")
        self._unshown.pop(question["id"], None)
        dialogue.show(question)
        if others := len(self._open) - 1:
            tell(f"({others:,} more to come)")
        return await dialogue.ask(question)

    def _say_how(self, question: Event) -> None:
        if self._unshown.pop(question["id"], None):
            dialogue.show(question)
        commands = (f"  {command}" for command, _ in questions.commands(question, self._handle.id))
        tell("\n".join([f"To answer question {question['id']}, from another terminal:", *commands, ""]))
