from functools import partial
from typing import Any

import click

from folkmoot.client.handle import Handle
from folkmoot_services.cli.forking import new_run_parameters, start_from
from folkmoot_services.cli.options import model_option


@click.command()
@click.argument("run")
@click.argument("step")
@click.option("--answer", help="Stands in for the step's result. JSON, if the step's was.")
@click.option("--instructions", help="For the step's agent, from here on.")
@model_option("For the step's agent, from here on.")
@new_run_parameters
def command(
    run: str, step: str, answer: str | None, instructions: str | None, model: str | None, **options: Any
) -> None:
    """Start a new run from a step of RUN, and print its id. It keeps all that began before STEP.

    `folkmoot show RUN` gives the steps' ids.

    \b
    Example:
      folkmoot fork order-42 2.1 --instructions "Argue from cost alone." --watch
    """
    fork = partial(Handle.fork, step=step, answer=answer, instructions=instructions, model=model)
    start_from(run, fork, model, **options)
