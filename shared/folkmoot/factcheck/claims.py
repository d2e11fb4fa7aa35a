"""Cuts a text into sentences, and has a splitter word the claims that they make."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from folkmoot.errors import StepError
from folkmoot.team import Agent
from folkmoot.teamwork import schemas
from folkmoot.teamwork.failures import note_failure
from folkmoot.teamwork.run import Run

SENTENCES_A_CALL = 10  # a splitter that is shown a whole story drops claims, as one checker does
CLAIMS_A_SENTENCE = 6
CONTEXT_CHARS = 600

_END = re.compile(
    r"[.!?][\"'\u201d\u2019)\]*_]*(?:\[\^?\d+\])*(?=\s+[^\sa-z])|[\u3002\uff01\uff1f]"
    r"|\n(?=[^\S\n]*(?:\n|[-*+\u2022#>|]|\d+[.)] ))|^#.*",
    re.MULTILINE,
)
_ABBREVIATED = re.compile(
    r"(?:\b(?:Mrs?|Ms|Dr|Prof|St|Mt|No|Gov|Sen|Rep|Gen|vs|approx|Fig|Vol|pp|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)"
    r"|(?<![\w\u00b0])[A-Z]|\.[a-z]|^\s*\d+)\.\Z",
    re.MULTILINE,
)
# A wrapped line of prose may go on with a number and a full stop, which is no item of a list.
_WRAPPED = re.compile(r"^([^\W\d].*[^\W\d]\r?)\n(?=(?!1\.)\d+\.\s)", re.MULTILINE)
_PARAGRAPH = re.compile(r"(?:^[^\S\n]*+\S.*\n?)+", re.MULTILINE)
_FULL_STOP = re.compile(r"[.!?\u3002](?!\w)")
_MARKER = re.compile(r"\s*(?:(?:[-*+\u2022>]|#+|\d+[.)])\s+)*")
_SPLIT = (
    "List the claims of fact that these sentences make, each with the number of its sentence. Word each so "
    "that it stands alone, with names in place of pronouns, and keep its figures as they are. Leave out "
    "opinions and headings. Do not check anything."
)


class Sentence(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Claim:
    text: str
    sentence: Sentence


def sentences_of(text: str) -> list[Sentence]:
    found, start, text = [], 0, _WRAPPED.sub(r"\1 ", text)
    for end in [*sorted({*_ends(text), *_line_ends(text)}), len(text)]:
        marker = _MARKER.match(text, start, end)
        first = marker.end() if marker else start
        if any(map(str.isalnum, words := text[first:end].rstrip())):
            found.append(Sentence(first, first + len(words), " ".join(words.split())))
        start = end
    return found


def _ends(text: str) -> Iterator[int]:
    for end in _END.finditer(text):
        if not (end[0] == "." and _ABBREVIATED.search(text, max(end.end() - 12, 0), end.end())):
            yield end.end()


def _line_ends(text: str) -> Iterator[int]:
    """In a paragraph with no full stop, as in a typed list of claims, each line is a sentence."""
    for paragraph in _PARAGRAPH.finditer(text):
        if not _FULL_STOP.search(paragraph[0]):
            yield from (
                paragraph.start() + end.start() for end in re.finditer(r"\n(?=[^\sa-z])", paragraph[0])
            )


def as_claims(sentences: list[Sentence]) -> list[Claim]:
    return [Claim(sentence.text, sentence) for sentence in sentences]


async def split(run: Run, splitter: Agent, text: str, sentences: list[Sentence]) -> list[Claim]:
    """Where the splitter fails, each sentence is a claim as it stands, so that none goes unchecked."""

    async def split_some(some: list[Sentence]) -> list[Claim]:
        place = {"type": "integer", "minimum": 1, "maximum": len(some)}
        claim = schemas.record(sentence=place, claim=schemas.text())
        schema = schemas.record(claims=schemas.many(claim, 0, len(some) * CLAIMS_A_SENTENCE))
        before = text[max(some[0].start - CONTEXT_CHARS, 0) : some[0].start].strip()
        numbered = "\n".join(f"{number}. {sentence.text}" for number, sentence in enumerate(some, 1))
        context = ["What comes before, for reference only:", before] if before else []
        try:
            reply = await run.ask(splitter, *context, "The sentences:", numbered, _SPLIT, schema=schema)
        except StepError as error:
            note_failure(run, error, agent=splitter.name)
            return as_claims(some)
        made = (Claim(one["claim"], some[int(one["sentence"]) - 1]) for one in reply.data["claims"])
        return sorted(dict.fromkeys(made), key=lambda claim: claim.sentence.start)

    starts = range(0, len(sentences), SENTENCES_A_CALL)
    groups = await run.gather(split_some(sentences[start : start + SENTENCES_A_CALL]) for start in starts)
    return [claim for group in groups for claim in group]
