import asyncio
import base64
import time
from typing import Any

import click

from folkmoot_services.cli import completing, wording
from folkmoot_services.cli.live import questions
from folkmoot_services.cli.live.passages import COMMAND
from folkmoot_services.cli.live.screen import Screen
from folkmoot_services.cli.options import COUNT, json_option, label_option
from folkmoot_services.cli.printing import print_json, tell
from folkmoot_services.cli.selecting import OPEN, UNFINISHED
from folkmoot_services.cli.stack import connected, request
from folkmoot_services.cli.tables import print_table

STATUSES = (*OPEN, "completed", *UNFINISHED)
MOST_SET_ASIDE = 1000
QUESTION_CHARS = 1000


@click.command()
@click.option(
    "--status",
    metavar="STATUS",
    shell_complete=completing.among(lambda: STATUSES),
    help=f"One of {', '.join(STATUSES)}.",
)
@label_option("Only runs with this label. May be repeated.")
@click.option("--search", metavar="WORDS", help="Only runs with all these words in their input or output.")
@click.option(
    "--limit", "-n", type=COUNT, metavar="N", default=50, show_default=True, help="The most to list."
)
@click.option("--set-aside", is_flag=True, help="List the messages that could not be read, with the reason.")
@json_option("Print a JSON list.")
def command(
    status: str | None, labels: dict[str, str], search: str | None, limit: int, set_aside: bool, as_json: bool
) -> None:
    """List runs, newest first, and their open questions.

    \b
    Example:
      folkmoot ls --status failed --label customer=acme
    """
    if set_aside and (status or labels or search):
        raise click.UsageError("messages that were set aside have no status, labels or words to find")
    if set_aside:
        found = request("read", "set_aside", {"limit": min(limit, MOST_SET_ASIDE)})["messages"]
    else:
        found = asyncio.run(_runs(status, labels, search, limit))
    if as_json:
        print_json(found)
    elif not found:
        tell("Nothing was set aside." if set_aside else "No runs.")
    elif set_aside:
        print_table(
            ("ID", "WHEN", "SUBJECT", "REASON", "MESSAGE"), [_message_row(message) for message in found]
        )
    else:
        print_table(("ID", "STARTED", "STATUS", "PATTERN", "COST", "INPUT"), [_run_row(run) for run in found])
        _print_questions(found)
        if len(found) == limit:
            tell(f"These are the newest {limit:,}; --limit lists more.")


def _print_questions(runs: list[dict[str, Any]]) -> None:
    screen = Screen()
    for run in runs:
        for question in run["questions"]:
            passage = questions.asking(question, run["id"])
            if sum(len(text) for text, _ in passage.texts) > QUESTION_CHARS:
                # No command is offered for a call that is not shown whole.
                start = wording.cut(passage.texts[0][0], QUESTION_CHARS // 4)
                passage = passage._replace(texts=((start, ""), (f"folkmoot show {run['id']}", COMMAND)))
            if not screen.last:
                click.echo()
            screen.print(passage._replace(remark=f"{run['id']} · {passage.remark}"))


async def _runs(
    status: str | None, labels: dict[str, str], search: str | None, limit: int
) -> list[dict[str, Any]]:
    async with connected("read") as client:
        return await client.list(status=status, labels=labels, search=search, limit=limit)


def _run_row(run: dict[str, Any]) -> tuple[str, ...]:
    usd = run.get("usage", {}).get("cost_usd")
    status = f"{run['status']}: {run['reason'][:60]}" if run["reason"] else run["status"]
    if run["questions"]:
        status = f"{run['status']}: {wording.count(len(run['questions']), 'question')}"
    if "retried_as" in run:
        status += ", retried"
    cost = "-" if usd is None else wording.cost(usd)
    return run["id"], _when(run["accepted_at"]), status, run["pattern"], cost, run["input"]


def _message_row(message: dict[str, Any]) -> tuple[str, ...]:
    start = base64.b64decode(message["data"])[:120].decode(errors="replace")
    return message["id"], _when(message["at"]), message["subject"], message["reason"][:200], start


def _when(at: float) -> str:
    return time.strftime("%b %d %H:%M", time.localtime(at))
