"""Says why a run stands still and what to do about it, so that a script does not seem to hang."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from folkmoot.client.handle import Handle
from folkmoot.errors import FolkmootError

WATCH_S = 4


def on_a_missing_tool(reason: str | None) -> str | None:
    """Advice, if that is why a run waits. A stack accepts a tool that it has once had."""
    queues = (reason or "").partition("no worker is up for: ")[2].split(", ")
    if any(queue.startswith("tool-") for queue in queues):
        return (
            "The stack once had that tool, and no worker has it now. Check that its module is under "
            "`modules` in the operator's file, and restart the worker or local stack."
        )
    if any(queue.startswith("mcp-") for queue in queues):
        return (
            "No worker has reached that MCP server. Check that it is up, and is under `mcp_servers` in the "
            "operator's file. The agent-worker's log has the cause."
        )
    return None


async def warn_of_waits(handle: Handle, *, answers: bool) -> None:
    """Logs each cause once. With `answers`, the script has a `person`, so a question is no cause."""
    said: set[str] = set()
    while True:
        await asyncio.sleep(WATCH_S)
        with suppress(FolkmootError):
            for cause in set(_causes(await handle.get(), answers)) - said:
                said.add(cause)
                logging.getLogger("folkmoot").warning("%s is waiting: %s", handle.id, cause)


def _causes(run: dict[str, Any], answers: bool) -> list[str]:
    causes = [f"{run['reason']}. {advice}"] if (advice := on_a_missing_tool(run.get("reason"))) else []
    if not answers and any(question["kind"] != "key" for question in run.get("questions", ())):
        causes.append(
            f"it has a question for a person. Answer it with `folkmoot answer {run['id']}` or in the "
            "console, or give `folkmoot.run` a `person` function."
        )
    return causes
