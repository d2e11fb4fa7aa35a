"""Has a whole team answer as one agent, within limits of its own."""

from typing import TYPE_CHECKING

from folkmoot.engine.core import Halted
from folkmoot.errors import StepError
from folkmoot.task import as_text
from folkmoot.teamwork.chat import Reply
from folkmoot.teamwork.ending import perform, work_so_far
from folkmoot.teamwork.failures import note_nested_failures

if TYPE_CHECKING:
    from folkmoot.teamwork.run import Run


async def ask_team(outer: "Run", inner: "Run", name: str) -> Reply:
    """However the inner team ends, the outer one sees an agent's reply or a `StepError`."""
    engine = outer.backstage.engine
    branch = engine.scheduler.current
    with branch.section("team", name) as id:
        inner.backstage.team_id = id
        scope = engine.open_scope(id, inner.team.limits, branch.scope)
        try:
            outcome = await engine.scheduler.spawn(perform(inner), scope)
        except Halted as halt:
            limited = halt.code != "cancelled"
            message = f"{name} {halt if limited else 'was cancelled'}"
            raise StepError(halt.code, message, partial=work_so_far(inner), exhausted=limited) from None
        except StepError as error:
            message, work = f"{name} > {error}", work_so_far(inner) or error.partial
            raise StepError(error.code, message, partial=work, exhausted=error.exhausted) from None
        finally:
            engine.close_scope(scope, Halted("ended", "its team has ended"))
    if outcome.error:
        raise StepError(outcome.error.code, f"{name}: {outcome.error.message}", partial=outcome.output)
    note_nested_failures(outer, inner, name)
    return Reply(name, as_text(outcome.output), None if isinstance(outcome.output, str) else outcome.output)
