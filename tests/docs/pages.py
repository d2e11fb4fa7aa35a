"""The manual's pages, and their blocks of code.

A comment on the line above a block says how it is run:

    <!-- not run: needs a cluster -->
    <!-- run by make test-compose -->    that suite takes it with `block_with`
    <!-- given a batch -->               after that scene of `scenes.py`
    <!-- each line, given a batch -->    its lines are alternatives, each after the scene
    <!-- a lead's program -->, <!-- in a pattern -->
"""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md"), *ROOT.glob("examples/*/README.md")])
FENCED = re.compile(r"^(?:<!-- ([^\n]*) -->\n)? *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# What would install something, reach another machine, or never end.
OUT_OF_REACH = re.compile(
    r"(?:^|[|&;(])\s*(?:\w+=\S+ )*(docker|kubectl|pip|make|nats|git|folkmoot up|folkmoot serve)\b",
    re.MULTILINE,
)


def name_of(page):
    return str(page.relative_to(ROOT))


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    mark: str
    language: str
    text: str

    def __str__(self):
        return f"{name_of(self.page)}:{self.line}"

    @property
    def is_excused(self):
        return re.match(r"not run: \w|run by make test-\w", self.mark) is not None

    @property
    def out_of_reach(self):
        return OUT_OF_REACH.findall(self.text) if self.language == "sh" else []


def blocks_of(page):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, found.start(3)), found[1] or "", found[2], found[3])
        for found in FENCED.finditer(text)
    ]


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def examples(language):
    return [block for block in BLOCKS if block.language == language and not block.is_excused]


def block_with(page, words):
    [text] = [block.text for block in blocks_of(ROOT / page) if words in block.text]
    return text


def prose(page):
    return FENCED.sub("", page.read_text())


def manual(name):
    return (ROOT / "docs" / name).read_text()
