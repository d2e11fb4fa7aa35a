"""A lead that writes programs: what it is told, how its replies are read, and the agents that it creates."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial
from itertools import islice
from textwrap import dedent
from typing import Any

from pydantic import Field

from folkmoot.errors import StepError
from folkmoot.programs.moves import TOOL, Limits, Start
from folkmoot.programs.printout import shortened
from folkmoot.task import as_text
from folkmoot.teamwork.chat import Reply
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.members import worker_for
from folkmoot.teamwork.pattern import Options, Outcome
from folkmoot.teamwork.programs.sandbox import Ran, Sandbox
from folkmoot.teamwork.prompts import roster
from folkmoot.teamwork.run import Run

MANUAL = """\
You can work by writing Python in a ```python block. It is run, and you see what it prints. Variables \
stay. It has `asyncio`, `json`, `re`, `math` and `collections`, no files, network or clock, and these:

- `INPUT`: the whole input. `DOCUMENTS`: a dict of texts by name.
- `await Agent(name, instructions).ask(*parts, schema=None)`: a new agent's reply, as text or, with a JSON \
schema, as data. It sees only `parts`, and remembers nothing. A failed call raises RuntimeError.
- `finish(output)`: ends your work with that text or JSON as the answer.
{recurse}
For example:

```python
reader = Agent("Reader", "You quote what bears on the question.")
pieces = [INPUT[at : at + 20000] for at in range(0, len(INPUT), 20000)]
notes = await asyncio.gather(*[reader.ask("The question", piece) for piece in pieces])
print(notes)
```

Search and count in code, and use agents to read and judge. Calls are limited, so make few. \
A reply with no ```python block is your final answer."""
RECURSE = "- `await recurse(question, input)`: the answer of a lead like you, for a part that needs code.\n"
LAST_ROUND = "You may run no more code. Give your final answer from what you have, and say what is missing."
CUT_OFF = "Not run: your reply was cut off at its output limit. Write less."

_OPENING = re.compile(r"(?<!`)(`{3,9})(?:(python3?|py)|\w*)[ \t\r]*\n", re.IGNORECASE)
# A block that is not marked as Python is code all the same if it uses what only a program has.
_A_PROGRAM = re.compile(r"[(=,:] ?(?:INPUT|DOCUMENTS)\b|\b(?:INPUT|DOCUMENTS)(?:\[|\.\w)|^ *finish\(", re.M)
_MOST_LISTED = 20


class LeadOptions(Options, Limits):
    max_rounds: int = Field(10, gt=0, description="The programs that one lead may write.")
    max_depth: int = Field(2, ge=0, le=8, description="Levels of further leads below the first.")

    def tools(self) -> list[str]:
        return [TOOL]


class Leads:
    def __init__(self, run: Run, options: LeadOptions) -> None:
        self._run = run
        self._options = options
        self._lead = run.agents[0]
        self._specialists = {agent.name: agent for agent in run.agents[1:]}
        self._template = worker_for(run, self._lead)
        run.details |= {"programs": [], "agents": Counter()}

    async def solve(self, brief: list[str], start: Start, depth: int = 0) -> Outcome:
        """Run what the lead writes and show it what came of that, until it has an answer."""
        run, options = self._run, self._options
        lead = (
            self._lead.model_copy(update={"name": f"{self._lead.name}, depth {depth}"})
            if depth
            else self._lead
        )
        manual = MANUAL.format(recurse=RECURSE * (depth < options.max_depth))
        known = f"These agents exist, and answer to their names:\n{roster(self._specialists.values())}"
        chat = run.chat(manual, known * bool(self._specialists), *brief)
        limits = Limits(**options.model_dump(include=set(Limits.model_fields)))
        sandbox = Sandbox(run, lead.name, start, limits, partial(self._call, depth))
        for _ in range(options.max_rounds):
            reply = await run.ask(lead, chat=chat)
            if (code := code_in(reply.text)) is None:
                return Outcome(reply.value, "answered")
            ran = Ran(code, "", CUT_OFF, 0) if reply.truncated else await sandbox.run(code)
            told = {"code": ran.code, "printed": ran.printed, "error": ran.error or None, "calls": ran.calls}
            run.details["programs"].append({"agent": lead.name, "depth": depth, **told})
            if ran.finished:
                return Outcome(ran.output, "finished")
            if not depth:
                run.partial = ran.printed or run.partial
            chat.add(Reply(lead.name, reply.text, extra=reply.extra))
            chat.add(Reply("Python", f"{ran.printed}{ran.error}" or "(It printed nothing.)"))
        reply = await run.ask(lead, LAST_ROUND, chat=chat)
        if code_in(reply.text) is not None:
            problem = f"{lead.name} had no answer after {options.max_rounds} programs"
            raise StepError("no_answer", problem, exhausted=True)
        return Outcome(reply.value, "max_rounds")

    async def _call(self, depth: int, call: dict[str, Any]) -> Any:
        if "question" in call and depth == self._options.max_depth:
            raise StepError("max_depth", "no further lead may be made at this depth; ask an Agent")
        try:
            if "question" in call:
                brief = ["Your task:", call["question"], described(call["input"], self._options.max_shown)]
                return (await self.solve(brief, Start(input=call["input"]), depth + 1)).output
            agent = self._specialists.get(call["name"], self._template)
            instructions = f"{agent.instructions}\n\n{call['instructions']}".strip()
            agent = agent.model_copy(update={"name": call["name"], "instructions": instructions})
            self._run.details["agents"][agent.name] += 1
            return (await self._run.ask(agent, call["prompt"], schema=call["schema"], whole=True)).value
        except StepError as error:
            note_failure(self._run, error, agent=call.get("name", self._lead.name))
            raise


def code_in(text: str) -> str | None:
    """All of a reply's Python blocks, as one program. A block that is never closed runs to the end."""
    blocks, at = [], 0
    while opening := _OPENING.search(text, at):
        closing = re.compile(rf"{opening[1]}[ \t\r]*$", re.MULTILINE).search(text, opening.end())
        end, at = closing.span() if closing else (len(text), len(text))
        block = dedent(text[opening.end() : end]).rstrip()
        if opening[2] or _A_PROGRAM.search(block):
            blocks.append(block)
    return "\n".join(blocks) if blocks else None


def described(input: Any, room: int) -> str:
    """An input in about `room` characters. Of a long text the two ends, where a question usually stands."""
    text = as_text(input)
    if isinstance(input, dict) and len(text) > room:
        share = max(room // len(input), 100)
        fields = [
            f"INPUT[{shortened(repr(key), 100)}] is {_kind(value)}:\n{shortened(as_text(value), share)}"
            for key, value in islice(input.items(), _MOST_LISTED)
        ]
        return "\n\n".join([f"INPUT is {_kind(input)}.", *fields])
    return f"INPUT is {_kind(input)}:\n{shortened(text, room)}"


def listed(documents: Mapping[str, str]) -> str:
    names = ", ".join(f"{name!r} ({len(text):,})" for name, text in islice(documents.items(), _MOST_LISTED))
    return f"DOCUMENTS has {len(documents):,} texts, among them, with their lengths: {names}" * bool(
        documents
    )


def _kind(value: Any) -> str:
    size = f" of length {len(value):,}" if isinstance(value, str | list | dict) else ""
    return f"a {type(value).__name__}{size}"
