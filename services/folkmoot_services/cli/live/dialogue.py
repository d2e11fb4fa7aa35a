"""Puts one question, which has just been shown, to the person at the terminal."""

from typing import Any

from folkmoot.client.answers import VERDICTS, Question, exactly, is_approval, understood
from folkmoot.errors import InvalidInput
from folkmoot.validation import parse_json
from folkmoot_services.cli.live import questions
from folkmoot_services.cli.live.keyboard import read_line
from folkmoot_services.cli.live.screen import Screen
from folkmoot_services.cli.printing import tell


def show(question: Question, run: str | None = None) -> None:
    Screen(stderr=True).print(questions.asking(question, run))


async def ask(question: Question) -> dict[str, Any]:
    """Gives arguments for `Handle.answer`. Raises `EOFError` on Ctrl-D."""
    if is_approval(question):
        return await _approval(question)
    while True:
        typed = await read_line("Your choice: " if question["choices"] else "Your answer: ")
        try:
            return {"answer": understood(question, typed)}
        except InvalidInput as error:
            tell(str(error))


async def _approval(question: Question) -> dict[str, Any]:
    arguments = question["arguments"]
    while True:
        word = (await read_line("Allow this call? [y]es, [n]o, [e]dit: ")).strip().casefold()
        if word in ("e", "edit"):
            tell("Enter keeps a value.")
            arguments = {name: await _edited(name, value) for name, value in arguments.items()}
            tell("")
            show({**question, "arguments": arguments})
        elif VERDICTS.get(word):
            return {"answer": True, "arguments": None if arguments == question["arguments"] else arguments}
        elif word in VERDICTS:
            return {"answer": False, "reason": (await read_line("Why? (optional): ")).strip() or None}


async def _edited(name: str, value: Any) -> Any:
    """Text stays text, and needs no quotes. Anything else is JSON."""
    while typed := await read_line(f"  {exactly(name)[1:-1]} [{exactly(value)}]: "):
        if isinstance(value, str) and not typed.startswith('"'):
            return typed
        try:
            return parse_json(typed)
        except InvalidInput as error:
            tell(f"  Write it like the value in brackets. It is {error}")
    return value
