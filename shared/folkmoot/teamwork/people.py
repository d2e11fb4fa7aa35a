"""Asks people, and hears what they send unasked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from folkmoot.engine.branches import Promise
from folkmoot.engine.core import Engine
from folkmoot.engine.steps import Step
from folkmoot.errors import InvalidInput, StepError
from folkmoot.journal.entries import Question, Signal
from folkmoot.task import as_text
from folkmoot.validation import unknown


@dataclass(frozen=True)
class Answer:
    answer: Any  # for an approval, True or False
    how: str  # `answered`, or `expired` to the default
    by: str | None = None
    arguments: dict[str, Any] | None = None
    reason: str | None = None
    kept: bool = False  # given in the run that this one was forked from


def check_answer(question: dict[str, Any], answer: Any, arguments: dict[str, Any] | None) -> None:
    """Comes before the journal, where an answer that cannot be carried out would use up its question."""
    if question["kind"] != "approval":
        if arguments is not None:
            raise InvalidInput("only an approval has arguments to edit", ("arguments",))
        if question["choices"] and answer not in question["choices"]:
            raise InvalidInput(unknown("choice", answer, question["choices"]), ("answer",))
    elif not isinstance(answer, bool):
        raise InvalidInput("an approval takes `true` or `false`", ("answer",))
    elif answer and arguments not in (None, question["arguments"]) and question.get("parameters"):
        from folkmoot.models.structured import misfit  # jsonschema is slow to import

        if problem := misfit(arguments, question["parameters"]):
            raise InvalidInput(f"these do not fit the tool {question['tool']}. {problem}", ("arguments",))


class Person:
    """While a run waits only for people, it takes no memory and no worker."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine = engine
        self._name = name
        self._heard = 0

    async def ask(
        self,
        text: str,
        *,
        by: str | None = None,
        choices: Sequence[str] | None = None,
        timeout_s: float | None = None,
        default: Any = None,
        until: Promise[None] | None = None,
    ) -> Answer:
        """With `timeout_s`, the answer is `default` if nobody has given one by then.

        Once `until` ends, the question is taken back, and this fails with the code `withdrawn`.
        """
        question = Question(
            text=text, choices=choices and list(choices), timeout_s=timeout_s, default=default
        )
        return await self.put(question, by or self._name, until)

    async def relay(self, text: str, asks: dict[str, Any], *, by: str) -> str:
        """A remote agent's question, and the words to send back. Its approval is an approval here too."""
        if "tool" not in asks:
            return as_text((await self.ask(text, by=by)).answer)
        given = await self.put(Question(text=text, tool=asks["tool"], arguments=asks["arguments"]), by)
        if given.answer is True and given.arguments not in (None, asks["arguments"]):
            verdict = f"no, but it may be called with {as_text(given.arguments)}"
        else:
            verdict = "yes" if given.answer is True else f"no {given.reason or ''}"
        return f"question {asks['question']}: {verdict}"

    async def put(self, question: Question, by: str, until: Promise[None] | None = None) -> Answer:
        step = self._engine.issue(
            Step(self._engine.scheduler.current, "person", by, "", question.model_dump())
        )
        if until:
            until.when_done(lambda: step.settle(error=StepError("withdrawn", "the question was taken back")))
        done = await step
        assert done.output
        return Answer(**done.output, kept=done.kept)

    async def signal(self) -> Signal:
        """The next word from outside, such as feedback. Spawn this to listen while other work goes on."""
        people = self._engine.people
        while self._heard == len(people.signals):
            await people.listen(self._engine.scheduler.current, self._engine.clock)
        self._heard += 1
        return people.signals[self._heard - 1]
