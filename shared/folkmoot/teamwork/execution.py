"""A whole run: its pattern on an engine, its ledger, and the result that they come to."""

import sys
import traceback
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from folkmoot.engine.core import Engine, Halted
from folkmoot.errors import FolkmootError, InvalidInput, ReplayMismatch, StepError
from folkmoot.journal.entries import Accepted, Entry
from folkmoot.journal.ledger import Ledger
from folkmoot.models.types import Message
from folkmoot.task import Failure, Result, Status
from folkmoot.teamwork.ending import perform, work_so_far
from folkmoot.teamwork.pattern import Outcome, Pattern
from folkmoot.teamwork.run import Run
from folkmoot.validation import check_nesting


class Execution:
    def __init__(self, accepted: Accepted, patterns: Mapping[str, Pattern]) -> None:
        for name, version in accepted.versions.items():
            if name not in patterns:
                raise ReplayMismatch(f"no orchestrator has the pattern {name!r}")
            if (here := patterns[name].version) != version:
                raise ReplayMismatch(f"the run began on version {version} of {name!r}, and this is {here}")
        self.engine = Engine(accepted)
        self.ledger = Ledger(accepted)
        history = [Message(said.role, (said.content,)) for said in accepted.history]
        self._run = Run(self.engine, patterns, accepted.team, accepted.input, history)
        self._root = self.engine.begin(partial(perform, self._run))
        self._root.when_done(self.close)

    def apply(self, entry: Entry) -> None:
        self.ledger.read(entry)
        self.engine.apply(entry)

    @property
    def done(self) -> bool:
        return self._root.done

    @property
    def busy(self) -> bool:
        """Whether any attempt is queued or running."""
        return self._root.scope.busy > 0

    def close(self) -> None:
        self.engine.close_scope(self._root.scope, Halted("ended", "the run has ended"))

    def discard(self) -> None:
        """Close it for good. A `Run` and its parts refer to each other, which would keep it all in memory."""
        self.close()
        vars(self._run).clear()

    def result(self) -> Result:
        status, outcome = self._ending()
        try:
            output, details = from_json(to_json([outcome.output, self._details(status)], inf_nan_mode="null"))
            check_nesting([output, details])
        except (ValueError, InvalidInput) as error:
            failure = Failure(code="pattern_error", message=f"its output or details are not JSON: {error}")
            return self.ledger.result("failed", failure.code, self.ledger.last_text, {}, failure)
        return self.ledger.result(status, str(outcome.stop_reason), output, details, outcome.error)

    def details_so_far(self) -> dict[str, Any]:
        """A copy, as plain JSON."""
        details: dict[str, Any] = from_json(to_json(self._details(None), inf_nan_mode="null"))
        return details

    def _details(self, status: Status | None) -> dict[str, Any]:
        details = self._run.details
        if status != "completed" and any(hook.when == "result" for hook in self._run.team.hooks):
            return {"blocked": details.get("blocked", [])}
        return details

    def _partial_work(self, error: Exception) -> Any:
        if self.ledger.hooked:
            return work_so_far(self._run)
        found = (
            self._run.partial,
            error.partial if isinstance(error, StepError) else None,
            self.ledger.last_text,
        )
        return next((work for work in found if work is not None), None)

    def _ending(self) -> tuple[Status, Outcome]:
        error = self._root.error
        if error is None:
            outcome: Outcome = self._root.result()
            return "failed" if outcome.error else "completed", outcome
        work = self._partial_work(error)
        if isinstance(error, Halted):
            if error.code == "cancelled":
                return "cancelled", Outcome(work, error.code)
            return "exhausted", Outcome(
                work, error.code, Failure(code=error.code, message=f"the run {error}")
            )
        if isinstance(error, FolkmootError):
            failure = Failure(code=error.code, message=error.message)
        else:
            failure = Failure(code="pattern_error", message=_raised(error))
        exhausted = isinstance(error, StepError) and error.exhausted
        return "exhausted" if exhausted else "failed", Outcome(work, failure.code, failure)


def _raised(error: BaseException) -> str:
    """Names the author's own line, also when a wrong argument failed deep in the `Run`."""
    places = list(traceback.walk_tb(error.__traceback__))
    others = {"folkmoot", "pydantic", *sys.stdlib_module_names}
    own = [place for place in places if place[0].f_globals.get("__name__", "").split(".")[0] not in others]
    frame, line = (own or places)[-1]
    message = f"the pattern raised {error!r} at {Path(frame.f_code.co_filename).name}:{line}"
    if error.args == ("no running event loop",):  # as a rehearsal has none
        message += ". Use run.sleep, run.gather and run.spawn in place of asyncio's"
    return message
