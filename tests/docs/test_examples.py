"""Runs the manual's shell and Python as a reader would, on a scripted model."""

import dataclasses
import re
import sys
import textwrap
from pathlib import Path

import pytest

from folkmoot.teamwork import pattern
from folkmoot.testing import ScriptedModel, anything_valid, rehearse
from tests.docs import scenes
from tests.docs.pages import examples, name_of

pytestmark = [pytest.mark.docs, pytest.mark.timeout(300)]


def alternatives(block):
    if not block.mark.startswith("each line"):
        return [block]
    lines = enumerate(block.text.splitlines(), block.line + 1)
    return [dataclasses.replace(block, line=number, text=text) for number, text in lines]


def python(mark):
    return [block for block in examples("python") if block.mark == mark]


@pytest.mark.parametrize("block", [one for block in examples("sh") for one in alternatives(block)], ids=str)
def test_shell(block, reader):
    assert not block.out_of_reach
    text = reader.addressed(block.text)
    if block.mark:
        scene = re.fullmatch(r"(?:each line, )?given (.+)", block.mark)[1]
        for word, real in (getattr(scenes, re.sub("[ -]", "_", scene))(reader) or {}).items():
            text = text.replace(word, real)
    reader.run("bash", "-e", "-o", "pipefail", "-c", text)


@pytest.mark.parametrize("page", sorted({block.page for block in python("")}), ids=name_of)
def test_python(page, reader):
    cells = {f"line-{block.line}.py": block.text for block in python("") if block.page == page}
    for name, text in cells.items():
        (reader.folder / name).write_text(reader.addressed(text))
    reader.run(sys.executable, Path(__file__).with_name("notebook.py"), *cells, typed="yes\n")


@pytest.mark.parametrize("block", python("a lead's program"), ids=str)
def test_a_leads_program(block):
    model = ScriptedModel(
        by_agent={"Lead": [f"```python\n{block.text}```"]}, otherwise=lambda _: "The baker."
    )
    result = rehearse("recursive", "The baker was blamed for the fire.", model).result
    assert (result.stop_reason, result.output) == ("finished", "The baker.")


@pytest.mark.parametrize("block", python("in a pattern"), ids=str)
def test_the_body_of_a_pattern(block, monkeypatch):
    monkeypatch.setattr(pattern, "_declared", pattern.known_patterns())
    exec(f"async def example(run):\n{textwrap.indent(block.text, ' ')} return 'Done.'", names := {})
    model = ScriptedModel(otherwise=anything_valid)
    result = rehearse(pattern.pattern(names["example"]).name, "Cook.", model).result
    assert result.status == "completed" and result.details


def test_no_python_has_a_mark_that_nothing_runs():
    assert {block.mark for block in examples("python")} <= {"", "a lead's program", "in a pattern"}
