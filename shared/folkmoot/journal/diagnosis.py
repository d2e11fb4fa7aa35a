"""Names what went wrong in a run, as far as its journal shows it. Where in doubt, it says nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from folkmoot.journal.entries import UNSENT, Accepted, Ended, Entry, Finished, Kept, Started
from folkmoot.journal.texts import Requests
from folkmoot.task import Result, as_text

SAYS_SOMETHING = 8  # words. Fewer may be an answer, which it is right to give again
SAME_CALLS = 3
SAME_SENTENCES = 5
# In the others a plan, a route, a controller or a bid decides who works, and an idle agent is no fault.
_ALL_TAKE_PART = {"group_chat", "debate", "choreographed", "swarm", "vote", "self_consistency", "pipeline"}
_INTENT = re.compile(r"\bintent:\W*+\w++\W*+\Z", re.I)
_ASSENT = re.compile(
    r"(?:(?:(?:i|we) )?(?:(?:fully|completely|totally|also) )?(?:agreed?|concur)"
    r"(?: with (?:the |my )?\w+(?: \w+)??)??(?: (?:completely|entirely|too))?"
    r"|(?:that s (?:a )?)?(?:good|great|excellent) (?:points?|idea)|sounds (?:good|great)|well said"
    r"|exactly|absolutely|(?:i have )?nothing (?:more )?to add|same here)"
)
_OBJECTION = re.compile(r"\b(?:not|no|but|except|only|unless|if|nobody|none|neither)\b")


class Problem(BaseModel):
    kind: Literal["repetition", "echo", "never_heard", "untaken_task"]
    message: str
    agent: str | None = None
    steps: list[str] = []


class Costliest(BaseModel):
    step: str
    agent: str
    tokens: int
    cost_usd: float | None
    share: float  # of the run's cost, or of its tokens if a price is unknown


class Diagnosis(BaseModel):
    problems: list[Problem]
    costliest: Costliest | None


class _Turn(NamedTuple):
    step: str
    agent: str
    text: str
    words: str


def diagnose(journal: Sequence[Entry]) -> Diagnosis:
    requests = Requests()
    for entry in journal:
        requests.read(entry)
    problems = [*_copying(journal, requests), *_repeated_calls(journal)]
    first, last = journal[0], journal[-1]
    if isinstance(first, Accepted) and isinstance(last, Ended) and last.result.status != "cancelled":
        problems += [*_never_heard(first, journal, last.result), *_untaken(last.result.details)]
    return Diagnosis(problems=problems, costliest=_costliest(journal))


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+|[-+*/=<>]", _INTENT.sub("", text).casefold()))


def _turns(journal: Sequence[Entry]) -> Iterator[_Turn]:
    """What agents said to the team. Of a structured reply, that is its `text` or `message`."""
    for entry in journal:
        if isinstance(entry, Finished) and entry.kind in ("model", "agent") and (said := entry.output):
            data = said.get("data")
            text = (data.get("text") or data.get("message")) if isinstance(data, dict) else said.get("text")
            if isinstance(text, str) and not (said.get("tool_calls") or said.get("invalid")):
                yield _Turn(entry.step, entry.agent, text, _words(text))


def _copying(journal: Sequence[Entry], requests: Requests) -> Iterator[Problem]:
    """Independent attempts that agree are healthy, so a turn copies only what was in its own prompt."""
    first: dict[str, _Turn] = {}
    own: dict[tuple[str, str], _Turn] = {}
    turns: Counter[str] = Counter()
    repeats: dict[str, list[_Turn]] = defaultdict(list)
    echoes: dict[str, list[_Turn]] = defaultdict(list)
    task = as_text(journal[0].input) if isinstance(journal[0], Accepted) else ""
    for turn in _turns(journal):
        turns[turn.agent] += 1
        if earlier := own.get((turn.agent, turn.words)):
            if _was_shown(earlier, turn, requests, task):
                repeats[turn.agent].append(turn)
        else:
            own[turn.agent, turn.words] = turn
        sentences = [words for part in re.split(r"[.!?,]\s|\n", turn.text) if (words := _words(part))]
        new = " ".join(words for words in sentences if not _is_assent(words))
        source = first.get(new) or first.get(turn.words)
        if (not new and sentences and len(turns) > 1) or (
            source and source.agent != turn.agent and _was_shown(source, turn, requests, task)
        ):
            echoes[turn.agent].append(turn)
        first.setdefault(turn.words, turn)
        if loop := _loop_in(turn.text):
            message = f"{turn.agent} wrote one sentence {loop} times in a single reply"
            yield Problem(kind="repetition", message=message, agent=turn.agent, steps=[turn.step])
    for agent, again in repeats.items():
        if len(again) > 1 or again[0].words.count(" ") + 1 >= SAYS_SOMETHING:
            message = (
                f"{agent} repeated an earlier turn word for word, in {len(again)} of {turns[agent]} turns"
            )
            yield Problem(
                kind="repetition", message=message, agent=agent, steps=[turn.step for turn in again]
            )
    echoing = {agent: copies for agent, copies in echoes.items() if len(copies) == turns[agent]}
    if sum(map(len, echoing.values())) > 1:  # one editor who finds nothing to change is no fault
        for agent, copies in echoing.items():
            message = f"{agent} only echoed the others: it agreed or copied, and added nothing"
            yield Problem(kind="echo", message=message, agent=agent, steps=[turn.step for turn in copies])


def _is_assent(words: str) -> bool:
    return len(words) < 100 and bool(_ASSENT.fullmatch(words)) and not _OBJECTION.search(words)


def _was_shown(earlier: _Turn, turn: _Turn, requests: Requests, task: str) -> bool:
    """As a part of its own, so that a label which the instructions or the task name does not count."""
    text, step = earlier.text.strip(), turn.step
    is_long = earlier.words.count(" ") + 1 >= SAYS_SOMETHING
    for role, parts, _ in requests.sent(step).get("messages", ()):
        for part in parts if role != "system" else ():
            if part != task and (part.strip() == text or (is_long and text in part and text not in task)):
                return True
    return False


def _loop_in(text: str) -> int:
    """How often one sentence comes, if it is most of the text. Code and tables repeat their lines."""
    sentences = [part.strip() for part in re.split(r"(?<=[.!?])\s+|\n", text) if part.strip()]
    counts = Counter(part for part in sentences if part.count(" ") >= 3 and part[-1] in ".!?")
    looping = [count for count in counts.values() if count >= SAME_SENTENCES]
    return max(looping) if 2 * sum(looping) > len(sentences) else 0


def _repeated_calls(journal: Sequence[Entry]) -> Iterator[Problem]:
    """Within one turn, and with the same result, so that polling something that changes is no fault."""
    begun: dict[str, Started] = {}
    calls: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for entry in journal:
        if isinstance(entry, Started) and entry.kind == "tool" and entry.within:
            begun[entry.step] = entry
        elif isinstance(entry, Finished) and (call := begun.pop(entry.step, None)):
            same = as_text([call.request.get("arguments"), entry.output, entry.error])
            if call.within[-1].kind == "turn":
                calls[call.agent, call.request["tool"], call.within[-1].id, same].append(entry.step)
    for (agent, tool, *_), steps in calls.items():
        if len(steps) >= SAME_CALLS:
            message = (
                f"{agent} repeated a call to {tool} {len(steps)} times, with the same arguments and result"
            )
            yield Problem(kind="repetition", message=message, agent=agent, steps=steps)


def _never_heard(accepted: Accepted, journal: Sequence[Entry], result: Result) -> Iterator[Problem]:
    heard: set[str] = set()
    failed: dict[str, list[Finished]] = defaultdict(list)
    for entry in journal:
        if isinstance(entry, Started | Kept):
            heard.update(section.name for section in entry.within if section.kind == "team")
        if isinstance(entry, Kept) and entry.heirloom.output is not None:
            heard.add(entry.heirloom.agent)
        elif isinstance(entry, Finished) and entry.kind in ("model", "agent"):
            if entry.error is None:
                heard.add(entry.agent)
            else:
                failed[entry.agent] += [entry] * (entry.error.code not in ("aborted", *UNSENT))
    if result.status == "failed" and not heard:
        return  # its error says all
    for agent, steps in failed.items():
        if agent not in heard and steps and (error := steps[-1].error):
            message = f"{agent} was never heard: every call failed, the last with {error.code}"
            yield Problem(kind="never_heard", message=message, agent=agent, steps=[s.step for s in steps])
    members = [agent.name for agent in accepted.team.members]
    all_take_part = accepted.team.pattern in _ALL_TAKE_PART and not accepted.team.options.get("stop_early")
    if result.status != "failed" and all_take_part:
        for agent in members:
            if agent not in heard and agent not in failed:
                message = f"{agent} was never heard: the run ended before it had a turn"
                yield Problem(kind="never_heard", message=message, agent=agent)


def _untaken(details: dict[str, Any]) -> Iterator[Problem]:
    tasks = details.get("tasks") or details.get("subtasks") or []
    left: dict[str, Any] = {}
    if isinstance(tasks, dict) and "awards" in details:
        left = {id: text for id, text in tasks.items() if id not in details["awards"]}
    for task in tasks if isinstance(tasks, list) else ():
        if isinstance(task, dict) and task.get("status") in ("pending", "blocked", "skipped", "failed"):
            was_tried = any(map(task.get, ("attempts", "by", "failed_by", "replaced")))
            left |= {} if was_tried else {str(task.get("id")): task.get("description", "")}
    for id, text in left.items():
        yield Problem(kind="untaken_task", message=f"nobody took the task {id}: {as_text(text)[:100]}")


def _costliest(journal: Sequence[Entry]) -> Costliest | None:
    spends = [(entry, entry.spend) for entry in journal if isinstance(entry, Finished) and entry.spend]
    priced = all(spend.cost_usd is not None for _, spend in spends) and any(s.cost_usd for _, s in spends)
    amounts = [(s.cost_usd or 0) if priced else s.input_tokens + s.output_tokens for _, s in spends]
    if not any(amounts):
        return None
    entry, spend = spends[amounts.index(max(amounts))]
    tokens, share = spend.input_tokens + spend.output_tokens, max(amounts) / sum(amounts)
    return Costliest(step=entry.step, agent=entry.agent, tokens=tokens, cost_usd=spend.cost_usd, share=share)
