"""Agents that work on the sections of a board: who may write what, who wakes, and one contribution."""

import re
from collections.abc import Mapping

from folkmoot.errors import InvalidInput, StepError
from folkmoot.team import Agent, Team
from folkmoot.teamwork import schemas
from folkmoot.teamwork.members import ask_for_fields
from folkmoot.teamwork.run import Run
from folkmoot.validation import unknown
from folkmoot.work.changes import Post

TASK = "task"  # watching this wakes an agent at the start
SOLUTION = "solution"
PASS = "No change"

_HEADING = re.compile(r"\ASection `[^`\n]+`, by [^\n]+:\s+")  # a small model copies it from the prompt


def sections_of(*agents: Agent) -> list[str]:
    """What they may write. An agent that names no section has one under its own name."""
    return list(dict.fromkeys(section for agent in agents for section in agent.writes or [agent.name]))


def check_sections(team: Team) -> None:
    known = [*sections_of(*team.members), TASK]
    for index, agent in enumerate(team.agents):
        if agent.role is None and agent.writes == []:
            raise InvalidInput("name a section, or leave this out", ("agents", index, "writes"))
        # A board that outlives the run may hold sections that this team does not write.
        for field, named in (("reads", None if team.board else agent.reads), ("watches", agent.watches)):
            for section in named or ():
                if section not in known:
                    raise InvalidInput(unknown("section", section, known), ("agents", index, field))


def woken(agents: list[Agent], changes: list[tuple[str, str]]) -> list[Agent]:
    """Those for whom another has changed a section that they watch. A change is a section and its author."""
    return [
        agent
        for agent in agents
        if any(by != agent.name and (agent.watches is None or name in agent.watches) for name, by in changes)
    ]


async def contribute(run: Run, agent: Agent) -> str | None:
    """Gives the section that the agent changed, if any. After a conflict it is told, and writes again."""
    told: list[str] = []
    for _ in run.agents:  # each conflict means that another agent got through
        board = await run.board.read(by=agent)
        section, text = await _draft(run, agent, board, told)
        present = board.get(section)
        if text.strip("`*. \n").casefold() == PASS.casefold() or (present and present.text == text):
            return None
        readable = agent.reads is None or section in agent.reads
        version = present.version if present else 0
        try:
            await run.board.write(section, text, by=agent, expect=version if readable else None)
        except StepError as error:
            if error.code != "conflict":
                raise
            told = [
                f"Another agent changed `{section}` while you wrote. Your text, which was not saved:",
                text,
            ]
        else:
            return section
    raise StepError("conflict", f"{agent.name} could not write {section!r}: others kept changing it")


async def _draft(run: Run, agent: Agent, board: Mapping[str, Post], told: list[str]) -> tuple[str, str]:
    sections, prompt = sections_of(agent), [run.task, *run.board_view(agent).of(board), *told]
    may_pass = any(section in board for section in [*sections, SOLUTION])
    or_pass = f" If you have nothing to add, write only `{PASS}`." if may_pass else ""
    if len(sections) == 1:
        reply = await run.ask(agent, *prompt, f"Write the whole new text of `{sections[0]}`.{or_pass}")
        return sections[0], _HEADING.sub("", reply.text)
    text = schemas.bounded(schemas.text(), run.room(agent, 0.9))
    fields = await ask_for_fields(
        run,
        agent,
        *prompt,
        f"Write the whole new text of one section.{or_pass}",
        schema=schemas.record(section=schemas.choice(sections), text=text),
        plain=lambda said: {"section": sections[0], "text": said},
    )
    return fields["section"], fields["text"]
