"""Makes one tool call of an agent or a pattern, past the guards that stand before it."""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from folkmoot import codec
from folkmoot.engine.steps import Step, output_of
from folkmoot.errors import StepError
from folkmoot.task import as_text
from folkmoot.teamwork.backstage import Backstage
from folkmoot.teamwork.chat import Reply
from folkmoot.teamwork.schemas import Schema
from folkmoot.teamwork.turns.guards import Transcript
from folkmoot.tools.info import BUILT_IN, ToolInfo


@dataclass(frozen=True)
class Action:
    """A tool that is pattern code: `perform` gets the checked arguments, and may use the Run.

    What it returns goes to the model, and so does a `StepError`. Once an action with `ends_turn` has
    succeeded, the turn is over with that round of calls; a second such call in the round is refused.
    """

    name: str
    description: str
    parameters: Schema
    perform: Callable[[dict[str, Any]], Awaitable[Any]]
    ends_turn: bool = False


@dataclass(frozen=True)
class Use:
    backstage: Backstage
    tool: ToolInfo
    action: Action | None  # None for a tool that a worker runs
    by: str
    transcript: Transcript | None  # None for a guardian's own calls, which no hook checks

    async def __call__(self, arguments: dict[str, Any], attached: Any = None) -> Reply:
        self._check_arguments(arguments)
        await self._pass_hooks(arguments)
        final, kept = await self._approved(arguments)
        step, keeper = None if self.action else self._step(final, attached), self.backstage.engine.keeper
        # An approval from an earlier run covers only a result from that run, never a new call.
        while kept and step and not (keeper and keeper.heirloom_for(step)):
            final, kept = await self._approved(arguments)
            step = self._step(final, attached)
        with self.backstage.engine.scheduler.current.aside():  # so that the steps of an action keep their ids
            while kept and self.action:
                final, kept = await self._approved(arguments)
        note = f"(A person changed the arguments to {as_text(final)}.)\n" if final != arguments else ""
        if step is None:
            assert self.action
            value = await self.action.perform(final)
            return Reply(self.tool.name, note + as_text(value), value)
        if (self.tool.source, self.tool.name) == (BUILT_IN, "search") and isinstance(final.get("query"), str):
            step.request |= await self.backstage.embedding.for_documents(final["query"])
        return await self._issue(step, note)

    async def unchecked(self, arguments: dict[str, Any], attached: Any) -> Reply:
        """Carry on a call that has already passed its hooks and its approval."""
        return await self._issue(self._step(arguments, attached), "")

    async def _issue(self, step: Step, note: str) -> Reply:
        output = output_of(await self.backstage.engine.issue(step), self.tool.name)
        data = output.get("data")
        if note and data is None:  # the note is for a model, and no part of a graph node's value
            data = output["text"]
        return Reply(self.tool.name, note + output["text"], data)

    async def _approved(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], bool]:
        """The arguments to call it with, and whether it was an earlier run that had them approved."""
        answer = await self.backstage.guards.approval(self.tool, arguments, self.by)
        if answer is None:
            return arguments, False
        if answer.answer is not True:
            why = answer.reason or (
                "nobody approved it in time" if answer.how == "expired" else "no reason given"
            )
            raise StepError("denied", f"the call of {self.tool.name} was denied: {why}")
        final = arguments if answer.arguments is None else answer.arguments
        if final != arguments:
            self._check_arguments(final)
            await self._pass_hooks(final)
        return final, answer.kept

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        """A worker checks its own tools' arguments, in ways that a schema cannot say."""
        if self.action:
            from folkmoot.models.structured import read_structured  # jsonschema is slow to import

            checked, problem = read_structured(as_text(arguments), self.action.parameters, truncated=False)
            if problem:
                raise StepError("bad_arguments", f"{self.tool.name}: {problem}")
            arguments.update(checked)

    async def _pass_hooks(self, arguments: dict[str, Any]) -> None:
        guards = self.backstage.guards
        if self.transcript and guards.watches("tool_call"):
            action = f"{self.by} calls the tool {self.tool.name} with {as_text(arguments)}"
            if reason := await guards.objection("tool_call", action, self.transcript, self.tool.name):
                raise StepError("blocked", f"the call of {self.tool.name} was blocked: {reason}")

    def _step(self, arguments: dict[str, Any], attached: Any) -> Step:
        request: dict[str, Any] = {"tool": self.tool.name, "arguments": arguments}
        if attached is not None:
            request["attached"] = attached
        engine = self.backstage.engine
        step = Step(engine.scheduler.current, "tool", self.by, self.tool.queue, request, safe=self.tool.safe)
        request["key"] = hashlib.sha256(codec.pack([engine.accepted.seed, step.id, request])).hexdigest()[:32]
        return step
