"""Picks runs by label and status, for the commands that act on many."""

import sys
from collections.abc import Collection
from typing import Any

import click

from folkmoot.client.tasks import Client
from folkmoot_services.cli.options import Decorator, label_option, together

OPEN = ("running", "waiting", "parked")
UNFINISHED = ("failed", "exhausted", "cancelled")


def selectors(statuses: Collection[str]) -> Decorator:
    choice = click.Choice(list(statuses), case_sensitive=False)
    return together(
        click.option("--status", type=choice, help="In place of an id: all runs with this status."),
        label_option("In place of an id: all runs with this label. May be repeated."),
    )


def check_selection(id: str | None, status: str | None, labels: dict[str, str]) -> None:
    if (id is None) == (not status and not labels):
        raise click.UsageError("give either a run's id, or --label or --status")


async def select(
    client: Client, status: str | None, labels: dict[str, str], among: Collection[str]
) -> list[dict[str, Any]]:
    """Oldest first. All are listed before any is touched, so no run that the command starts is among them."""
    runs = await client.list(status=status, labels=labels, limit=sys.maxsize)
    return [run for run in reversed(runs) if run["status"] in among]
