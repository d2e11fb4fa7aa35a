import asyncio
import sys
from dataclasses import dataclass
from typing import Any

import click

from folkmoot.client.answers import VERDICTS, Question, is_approval, understood
from folkmoot.client.handle import Handle
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.validation import unknown
from folkmoot_services.cli.live import dialogue
from folkmoot_services.cli.live.following import follow, leaving_on_ctrl_c
from folkmoot_services.cli.live.keyboard import is_attended, read_line
from folkmoot_services.cli.options import by_option, json_object, json_option, watch_option
from folkmoot_services.cli.printing import print_json
from folkmoot_services.cli.stack import carrying_on


@dataclass
class _Given:
    question: str | None
    answer: str | None
    verdict: bool | None
    arguments: dict[str, Any] | None
    reason: str | None


@click.command()
@click.argument("run")
@click.argument("question", required=False)
@click.argument("answer", required=False)
@click.option("--approve", is_flag=True, help="Allow the call.")
@click.option("--deny", is_flag=True, help="Refuse the call.")
@click.option("--reason", help="Why it is refused. The model is told.")
@click.option("--arguments", metavar="JSON", help="Allow the call with these, in place of all its own.")
@by_option
@watch_option
@json_option("Print `id`, `question` and `duplicate` as JSON; with --watch, the run's result.")
def command(
    run: str,
    question: str | None,
    answer: str | None,
    approve: bool,
    deny: bool,
    reason: str | None,
    arguments: str | None,
    **options: Any,
) -> None:
    """Answer a run's question, or approve or deny a tool call. `ls` and `show` give the open questions.

    QUESTION may be left out when only one is open. A call is then approved only at a terminal, after it
    has been shown. With no answer given, this asks at the terminal.

    \b
    Examples:
      folkmoot answer order-42 "The blue one."
      folkmoot answer order-42 1.2 --approve
      folkmoot answer order-42 1.2 --arguments '{"order": "A7", "amount": 20}'
      folkmoot answer order-42 --deny --reason "Over the limit."
    """
    approve |= arguments is not None
    if approve + deny + (answer is not None) > 1:
        raise click.UsageError("give only one of ANSWER, --deny, and --approve or --arguments")
    edited = None if arguments is None else json_object(arguments, "--arguments")
    given = _Given(question, answer, approve if approve or deny else None, edited, reason)
    sys.exit(asyncio.run(_answer(run, given, **options)))


async def _answer(run: str, given: _Given, by: str | None, watch: bool, as_json: bool) -> int:
    async with carrying_on(run) as handle:
        question = await _meant(handle, given)
        try:
            reply = await _reply(question, given, run)
        except EOFError:
            raise click.Abort from None
        is_new = await handle.answer(question["id"], **reply, by=by)
        if watch:
            with leaving_on_ctrl_c(run):
                return await follow(handle, handle.events(), as_json=as_json)
    if as_json:
        print_json({"id": run, "question": question["id"], "duplicate": not is_new})
    else:
        done = {True: "approved", False: "denied"}.get(reply["answer"], "answered")
        click.echo(f"Question {question['id']} of {run} {'is' if is_new else 'was already'} {done}.")
    return 0


async def _meant(handle: Handle, given: _Given) -> Question:
    """A lone word after the run is moved to `given.answer`, unless it names a question."""
    run = await handle.get()
    open: dict[str, Question] = {question["id"]: question for question in run["questions"]}
    if given.question in open:
        return open[given.question]
    if given.question is not None:
        asked = {event["id"]: event async for event in handle.journal() if event["type"] == "question"}
        if given.answer is not None or given.verdict is not None:
            if given.question not in asked:
                raise FolkmootError("not_found", unknown("question", given.question, open))
            return asked[given.question]  # the stack says whether it has had this very answer
        if given.question in asked:
            raise InvalidInput(
                f"question {given.question} is closed. If that is your answer, name its question"
            )
        given.question, given.answer = None, given.question
    if not open:
        raise FolkmootError("not_found", f"the run {handle.id!r} has no open question; it is {run['status']}")
    if len(open) > 1:
        for question in open.values():
            dialogue.show(question, handle.id)
        raise InvalidInput(f"{len(open)} questions are open, so name one: {', '.join(open)}")
    return next(iter(open.values()))


async def _reply(question: Question, given: _Given, run: str) -> dict[str, Any]:
    if question["kind"] == "key":
        dialogue.show(question, run)
        raise InvalidInput("a key is never typed as an answer, since answers are journaled")
    if given.verdict is not None and not is_approval(question):
        dialogue.show(question, run)
        raise InvalidInput(f"question {question['id']} takes an answer, and is not a call to approve or deny")
    answer = given.verdict if given.answer is None else understood(question, given.answer)
    if given.reason is not None and answer is not False:
        raise InvalidInput("--reason goes with --deny")
    if answer is None or (answer is True and given.question is None):
        if not is_attended():
            dialogue.show(question, run)
            raise InvalidInput("to approve a call, name its question" if answer else "give an answer")
        dialogue.show(question if given.arguments is None else {**question, "arguments": given.arguments})
        if answer is None:
            return await dialogue.ask(question)
        if not VERDICTS.get((await read_line("Allow this call? [y/N]: ")).strip().casefold()):
            raise click.Abort
    return {"answer": answer, "arguments": given.arguments, "reason": given.reason}
