from typing import Any

import click

from folkmoot_services.cli.options import priority_option
from folkmoot_services.cli.steering import given, send, signal_parameters


@click.group()
def command() -> None:
    """Add, assign or complete a task of a conversation that is under way.

    \b
    Example:
      folkmoot task add login-7 "Write the tests." --after build
    """


@command.command()
@click.argument("run")
@click.argument("description")
@click.option("--task", "-t", metavar="TASK", help="Its id. By default, the next free one.")
@click.option("--after", multiple=True, metavar="TASK", help="A task that it depends on. May be repeated.")
@click.option("--needs", multiple=True, metavar="WHAT", help="A capability that it needs. May be repeated.")
@click.option("--agent", metavar="NAME", help="Who does it. By default, the best for it.")
@click.option("--person", is_flag=True, help="Only a person completes it.")
@priority_option(None)
@signal_parameters
def add(
    run: str, after: tuple[str, ...], by: str | None, key: str | None, as_json: bool, **task: Any
) -> None:
    """Add a task.

    \b
    Example:
      folkmoot task add login-7 "Write the tests." --task tests --after build
    """
    send(run, "add_task", given(depends_on=after, **task), by=by, key=key, as_json=as_json)


@command.command()
@click.argument("run")
@click.argument("task")
@click.argument("agent")
@signal_parameters
def assign(run: str, task: str, agent: str, **options: Any) -> None:
    """Give a task to an agent.

    \b
    Example:
      folkmoot task assign login-7 tests Reviewer
    """
    send(run, "assign_task", {"task": task, "agent": agent}, **options)


@command.command()
@click.argument("run")
@click.argument("task")
@click.argument("result")
@signal_parameters
def complete(run: str, task: str, result: str, **options: Any) -> None:
    """Complete a task yourself.

    \b
    Example:
      folkmoot task complete login-7 sign-off "Approved by security."
    """
    send(run, "complete_task", {"task": task, "result": result}, **options)
