"""Lists runs without reading their journals: each keeps a small card, and a summary once it has ended."""

import asyncio
import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from folkmoot import codec
from folkmoot.errors import FolkmootError, NewerFormat
from folkmoot.journal.entries import FORMAT, Accepted, Ended, check_format
from folkmoot.store.formats import format_in
from folkmoot.store.pipe import Pipe
from folkmoot.task import SPACE_PREFIX, as_text

PREVIEW_CHARS = 120
SEARCHED_CHARS = 2000  # of the input, and of the output
# Not searched, or a word that is in a space's name would find all its runs.
_SPACE = re.compile(SPACE_PREFIX.format(r"[\w-]{1,24}") + r"(?=\S)")


def card_of(accepted: Accepted) -> bytes:
    text = as_text(accepted.input)[:SEARCHED_CHARS]
    return codec.pack(
        {
            "id": accepted.id,
            "pattern": accepted.team.pattern,
            "input": text[:PREVIEW_CHARS],
            "words": _folded(f"{_SPACE.sub('', accepted.id, 1)} {accepted.team.pattern} {text}"),
            "priority": accepted.priority,
            "labels": accepted.labels,
            "trace_id": accepted.trace.id,
            "accepted_at": accepted.at,
        }
    )


def summary_of(ended: Ended) -> bytes:
    result = ended.result
    words = "" if result.output is None else _folded(as_text(result.output)[:SEARCHED_CHARS])
    summary = result.model_dump(include={"status", "stop_reason", "usage"})
    return codec.pack(summary | {"ended_at": ended.at, "words": words})


def _read_summary(packed: bytes) -> dict[str, Any]:
    """Of a card too. Their `words` are only for searching."""
    summary: dict[str, Any] = codec.unpack(packed)
    summary.pop("words", None)
    return summary


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def pairs_of(labels: Mapping[str, str]) -> list[str]:
    """Labels as the indexes name them."""
    return [json.dumps(pair) for pair in labels.items()]


def _row(fields: list[Any], questions: list[bytes], pairs: list[bytes]) -> dict[str, Any]:
    card, state, reason, summary, retried_as = fields
    row = _read_summary(card)
    row |= {"status": state.decode(), "reason": reason.decode() if reason else None}
    row["questions"] = sorted(
        map(codec.unpack, questions), key=lambda open: list(map(int, open["id"].split(".")))
    )
    if len(pairs) > len(row["labels"]):
        row["later_labels"] = sorted(
            [key, value] for key, value in map(json.loads, pairs) if row["labels"].get(key) != value
        )
    if retried_as:
        row["retried_as"] = retried_as.decode()
    return row | _read_summary(summary) if summary else row


def _unreadable(id: str, at: float, format: int) -> dict[str, Any]:
    """A listing goes on past a run of a newer format, and shows that it is there."""
    refusal = NewerFormat(format, FORMAT)
    blank: dict[str, Any] = {
        "pattern": "",
        "input": "",
        "priority": None,
        "labels": {},
        "trace_id": None,
        "questions": [],
    }
    return {"id": id, "status": refusal.code, "reason": refusal.message, "accepted_at": at, **blank}


async def describe_run(pipe: Pipe, run: str) -> dict[str, Any] | None:
    questions, pairs, (*fields, needs) = await asyncio.gather(
        pipe.call("HVALS", f"fm:questions:{run}"),
        pipe.call("SMEMBERS", f"fm:labels:{run}"),
        pipe.call("HMGET", f"fm:run:{run}", "card", "state", "reason", "summary", "retried_as", "needs"),
    )
    check_format(format_in(needs))
    return _row(fields, questions, pairs) if fields[0] else None


async def find_run(pipe: Pipe, run: str) -> dict[str, Any]:
    if row := await describe_run(pipe, run):
        return row
    raise no_such_run(run)


def no_such_run(run: str) -> FolkmootError:
    return FolkmootError("not_found", f"there is no run {run!r}")


async def progress_of(pipe: Pipe, run: str) -> tuple[str | None, dict[str, Any] | None]:
    """Its state, and its summary if it has ended."""
    state, summary, needs = await pipe.call("HMGET", f"fm:run:{run}", "state", "summary", "needs")
    check_format(format_in(needs))
    return state and state.decode(), summary and _read_summary(summary)


async def list_runs(
    pipe: Pipe, limit: int, before: float | None, status: str | None, labels: Mapping[str, str], search: str
) -> tuple[list[dict[str, Any]], float | None]:
    """Gives runs, newest first, and the `before` of the next page if there may be one."""
    indexes = [f"fm:label:{pair}" for pair in pairs_of(labels)] + [f"fm:status:{status}"] * bool(status)
    rows: list[dict[str, Any]] = []
    words = codec.pack(_folded(_SPACE.sub("", search)).split())
    while len(rows) < limit:
        page, reached = await pipe.script(
            "page", *indexes or ["fm:runs"], before=before or "+inf", wanted=limit - len(rows), words=words
        )
        for id, at, (*fields, needs), questions, pairs in page:
            if (format := format_in(needs)) > FORMAT:
                rows.append(_unreadable(id.decode(), float(at), format))
            else:
                rows.append(_row(fields, questions, pairs))
        if not reached:
            return rows, None
        before = float(reached)
    return rows, before


async def latest_run_of(pipe: Pipe, work: str) -> dict[str, Any] | None:
    run = await pipe.call("GET", f"fm:work:{work}")
    return await describe_run(pipe, run.decode()) if run else None


async def label_run(pipe: Pipe, run: str, work: str, labels: Mapping[str, str]) -> bool:
    """Let these labels find the run too. False if it is no longer the latest of that work."""
    return bool(await pipe.script("label", *pairs_of(labels), run=run, work=work))
