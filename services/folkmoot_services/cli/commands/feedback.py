from typing import Any

import click

from folkmoot.errors import InvalidInput
from folkmoot_services.cli.steering import given, send, signal_parameters


@click.command()
@click.argument("run")
@click.argument("text")
@click.option("--task", "-t", metavar="TASK", help="The task that it is about. A conversation needs one.")
@click.option("--veto", is_flag=True, help="Throw the task's result away, in place of revising it.")
@signal_parameters
def command(run: str, text: str, task: str | None, veto: bool, **options: Any) -> None:
    """Give feedback to a run under way. In a conversation, it reopens a task and all that rests on it.

    \b
    Example:
      folkmoot feedback login-7 "Tokens must expire." --task design
    """
    try:
        send(run, "feedback", given(text=text, task=task, veto=veto), **options)
    except InvalidInput as error:
        if error.path == ("task",) and task is None:
            raise InvalidInput("say which task it is about, with --task") from None
        raise
