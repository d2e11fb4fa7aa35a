"""Waits until a caller has given a gateway their key again."""

from folkmoot.engine.core import Engine
from folkmoot.engine.steps import Step
from folkmoot.journal.entries import Question


async def ask_again(engine: Engine, name: str, agent: str) -> None:
    """All the calls that miss one key share one question."""
    asking = next((one.step for one in engine.people.open.values() if one.question.key == name), None)
    if asking is None:
        question = Question(
            text=f"This run needs your key for {name} again, as the gateway that held it has stopped.",
            key=name,
            handle=engine.accepted.keys[name],
        )
        branch = engine.scheduler.current
        with branch.aside():  # a fork brings its key anew, and does not ask
            asking = engine.issue(Step(branch, "person", agent, "", question.model_dump()))
    await asking
