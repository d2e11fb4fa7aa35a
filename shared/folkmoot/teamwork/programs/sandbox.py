"""A run's side of one sandbox. The code runs in workers, and only what came of it is in the journal.

So replay runs no code: a time limit cannot end another way, and a busy loop holds up no orchestrator.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from folkmoot.errors import StepError
from folkmoot.programs.moves import TOOL, Answer, Answers, Code, Limits, Move, Progress, Start, state_after
from folkmoot.programs.printout import Printout
from folkmoot.teamwork.run import Run

LATEST_MOVES = 16  # go with every step, so that workers which take turns can catch up

_UNDONE = "The code was stopped, and its variables are as they were before it."
_LOST = "The sandbox could not be restored. All variables but INPUT and DOCUMENTS are gone."

Call = Callable[[dict[str, Any]], Awaitable[Any]]


@dataclass
class Ran:
    code: str
    printed: str
    error: str
    calls: int
    finished: bool = False
    output: Any = None


class Sandbox:
    def __init__(self, run: Run, by: str, start: Start, limits: Limits, call: Call) -> None:
        self._run = run
        self._use = run.tool(TOOL, by=by)
        self._call = call
        self._limits = limits
        self._seed = run.new_id()
        self._moves: list[Move] = []
        self._states = [f"{self._seed} {limits!r}"]
        self._add(start)

    async def run(self, code: str) -> Ran:
        """Run code to its end. The calls that it waits for are made side by side, then it goes on."""
        before, printout, calls = len(self._moves), Printout(self._limits.max_shown), 0
        progress = await self._run.spawn(self._make(Code(code=code)))
        code = progress.code or code
        # Calls that fail at no cost could otherwise be repeated for ever.
        for _ in range(self._run.team.limits.max_calls + 1):
            printout.add(progress.printed)
            if progress.state != "waiting":
                break
            calls += len(progress.calls)
            answers = await self._run.gather(map(self._answer, progress.calls))
            progress = await self._run.spawn(self._make(Answers(to=progress.digest, answers=answers)))
        else:
            progress = Progress(state="stopped", error="It waited for agents more often than the run allows.")
        error = progress.error
        if progress.state in ("stopped", "lost"):
            keep, note = (before, _UNDONE) if progress.state == "stopped" else (1, _LOST)
            del self._moves[keep:], self._states[keep + 1 :]
            error = f"{error}\n{note}".lstrip()
        return Ran(code, str(printout), error, calls, progress.state == "finished", progress.output)

    async def _answer(self, call: dict[str, Any]) -> Answer:
        try:
            return Answer(value=await self._call(call))
        except StepError as error:
            return Answer(error=f"{error.code}: {error.message}")

    async def _make(self, move: Code | Answers) -> Progress:
        first = max(len(self._moves) - LATEST_MOVES, 1) if len(self._moves) > 1 else 0
        try:
            if isinstance(move, Code):  # hooks and approvals see the code once, and not each time it goes on
                progress = Progress(**(await self._use({"code": move.code}, self._sent(first, move))).data)
                move = Code(code=progress.code)
            else:
                progress = await self._go_on(first, move)
            if progress.state == "cold":
                progress = await self._go_on(0, move)
        except StepError as error:
            return Progress(state="stopped", error=error.message)
        self._add(move)
        return progress

    async def _go_on(self, first: int, move: Code | Answers) -> Progress:
        arguments = {"code": move.code} if isinstance(move, Code) else {}
        return Progress(**(await self._use.unchecked(arguments, self._sent(first, move))).data)

    def _sent(self, first: int, move: Move) -> dict[str, Any]:
        """The fields of a `Moves`."""
        return {
            "moves": [one.model_dump() for one in (*self._moves[first:], move)],
            "states": self._states[first:],
            "seed": self._seed,
            "limits": self._limits.model_dump(),
        }

    def _add(self, move: Move) -> None:
        self._moves.append(move)
        self._states.append(state_after(self._states[-1], move))
