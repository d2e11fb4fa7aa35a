"""Finds the answer in a reply, and tells when two answers are the same."""

import re
import unicodedata
from contextlib import suppress
from fractions import Fraction
from typing import Any

from pydantic_core import from_json

from folkmoot.task import as_text

ANSWER_FORMAT = "End with a line of the form `Answer: ...` that holds only your final answer."

_MOST_WRAPPERS = 8
_LABEL = re.compile(
    r"(?:^|(?<=[.!?] ))(?:[ \t>#-]|\* )*+(?P<opened>[*_`]*+)(?:(?:the|my) )?(?P<final>final )?answer"
    r"(?P<closed>[*_`]*+) ?(?:[:\uff1a]|(?(final)$|(?!)))",  # `Final answer` as a heading needs no colon
    re.I | re.M,
)
_SENTENCE = re.compile(r"\bthe (?:final |correct )?answer (?:to (?:this|the|your) \w+ )?is\b:?(.+)", re.I)
_TAGGED = re.compile(r"<answer>([^<]++)</answer>", re.I)
_SIGN_OFF = re.compile(
    r"(?:\n|(?<=[.!]) )(?:(?:I )?hope (?:this|that|it)|(?:please )?let me know|feel free|would you like)\b"
    r".{0,200}\Z",
    re.I,
)
# How worked solutions often end. In a list of choices, `A:` is not the last line.
_CLOSING_LINE = re.compile(r"\n(?:A: *+|#### *+(?=[-$]?\d[\d,./]*\Z))(.+)\Z")
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*+\})++)\}")
_WRAPPED = re.compile(
    r"\*\*(.+)\*\*|\*([^*]+)\*|`{1,3}([^`]+)`{1,3}|\"([^\"]+)\"|'([^']+)'|\u201c(.+)\u201d|\$\$?([^$]+)\$\$?"
    r"|\\(?:boxed|text)\{(.+)\}|\\\((.+)\\\)|\\\[(.+)\\\]|\(?([A-Za-z])\)"
)
_TEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
# Leading zeros make a code, not a number, and a comma groups only thousands: 007, 0,500 and 1,5 are text.
_QUANTITY = re.compile(
    r"(?P<sign>[+-]?)(?P<currency>[$\u20ac\u00a3\u00a5]?) ?(?P<late_sign>(?<![+-]\W)(?<![+-])-)?"
    r"(?P<number>(?:[1-9]\d{0,2}(?:,\d{3}){1,30}|[1-9]\d{0,99}|0|(?=\.\d))(?:\.\d{1,100})?)"
    r"(?:/(?P<divisor>[1-9]\d{0,99}))? ?(?P<unit>[%\u00b0][^\d]*|[^\W\d][^\d]*)?"
)
_CASED_UNIT = re.compile(r"[kKMGT]?[bB](?:ps|/s)?|[mM](?:W|Wh|V|A|J|Hz|Pa)")  # 5 mW is not 5 MW


def answer_in(text: str) -> str:
    """The answer that it marks as such, or else all of it."""
    return marked_answer(text) or text.strip()


def marked_answer(text: str) -> str | None:
    """Its `answer` field, else its last `Answer:` line, else a closing `The answer is`, `A:` or TeX box."""
    text = text.strip()
    if field := _answer_field(text):
        return field
    if (tagged := _TAGGED.findall(text)) and tagged[-1].strip():
        return str(tagged[-1]).strip()
    text = _SIGN_OFF.sub("", text).rstrip()
    end = len(text)
    for label in reversed(list(_LABEL.finditer(text))):
        line, _, below = text[label.end() : end].partition("\n")
        answer = line.strip() if label["closed"] else _without_closing(line.strip(), label["opened"][::-1])
        if (answer := answer or below.strip()) not in ("", "..."):
            return answer
        end = label.start()
    if closing := _SENTENCE.search(text.rpartition("\n")[2]) or _CLOSING_LINE.search(text):
        return closing[1].strip() or None
    boxed = _BOXED.findall(text)
    return str(boxed[0]).strip() if len(set(boxed)) == 1 else None


def data_in(text: str) -> dict[str, Any] | list[Any] | None:
    """The JSON object or list that it is, or that it ends with in a code fence."""
    fenced = text.strip().removesuffix("```").rpartition("```")[2].removeprefix("json")
    for source in (text, fenced):
        with suppress(ValueError):
            if isinstance(data := from_json(source), dict | list):
                return data
    return None


def _answer_field(text: str) -> str | None:
    for name, value in data.items() if isinstance(data := data_in(text), dict) else ():
        if name.lower() == "answer" and value is not None:
            return as_text(value).strip()
    return None


def _without_closing(answer: str, mark: str) -> str:
    """Emphasis that opened before the word `Answer` closes after its colon, or at the end of the line."""
    if answer.startswith(mark):
        return answer.removeprefix(mark).strip()
    return answer.removesuffix(f"{mark}.").removesuffix(mark).strip()


def match_key(answer: str) -> str:
    """Equal for one answer written in two ways. Where in doubt, answers stay apart: C is not C++."""
    key = " ".join(unicodedata.normalize("NFC", answer).replace("\u2212", "-").replace("\u2019", "'").split())
    for _ in range(_MOST_WRAPPERS):
        key = key.removesuffix(".").removesuffix("\u3002").strip() or key
        if not (wrapped := _WRAPPED.fullmatch(key)):
            break
        key = wrapped[wrapped.lastindex or 0].strip()
    plain = _TEX_FRACTION.sub(r"\1/\2", key).replace("\\$", "$").replace("\\%", "%").replace("{,}", ",")
    quantity = _QUANTITY.fullmatch(plain)
    return _quantity_key(quantity) if quantity else key.lower()


def _quantity_key(found: re.Match[str]) -> str:
    value = Fraction(found["number"].replace(",", "")) / int(found["divisor"] or 1)
    if "-" in (found["sign"], found["late_sign"]):
        value = -value
    unit = found["unit"] or ""
    unit = unit if _CASED_UNIT.fullmatch(unit) else unit.lower()
    unit = {"dollar": "", "dollars": "", "usd": "", "percent": "%"}.get(unit, unit)
    return f"{found['currency'].strip('$')}{value} {unit}".strip()
