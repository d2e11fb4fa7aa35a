"""Reads numbers from answers, and from cells as any locale writes them."""

import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction
from typing import Literal

from folkmoot.teamwork.choices.answers import marked_answer

Mark = Literal[".", ","]  # the decimal mark

_GAPS = "'\u2019\u00a0\u202f\u2009"  # these only ever group digits
_DIGITS = rf"""
    [1-9]\d{{0,2}}(?:[{_GAPS}]\d{{3}}){{1,30}}(?!\d)(?:[.,]\d+)?
  | [1-9]\d{{0,2}}(?:\.\d{{3}}){{1,30}},\d+
  | [1-9]\d{{0,2}}(?:\.\d{{3}}){{2,30}}(?!\d)
  | [1-9]\d{{0,2}}(?:,\d\d){{0,9}}(?:,\d{{3}}){{1,30}}(?!\d)(?:\.\d+)?
  | (?<!\d,)\d+,\d+(?!,?\d)
  | \d+(?:\.\d+)?
  | (?<![\w.])\.\d+
"""
_NUMBER = re.compile(
    rf"""(?P<minus>(?<![\w)%-])-[$€£¥]?|(?<=[$€£¥])-)?
    (?:(?<![\d.,])(?P<whole>\d{{1,9}})\ (?=\d\d?/\d))?
    (?:(?<![A-Za-z^\d])|(?<=USD|EUR|GBP|CHF))(?P<digits>{_DIGITS})
    (?:[eE](?P<exponent>[+-]?\d{{1,3}})(?!\d)|/(?P<divisor>[1-9]\d{{0,30}}))?""",
    re.X | re.A,
)
_TEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_TEX_GAP = re.compile(r"(?<=\d)(?:\{,\}|,\\!|\\[, ])(?=\d{3}(?!\d))")
_SPACED = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(?: \d{3}){1,30}(?![\d/]|-[A-Za-z])")
_VULGAR = re.compile("[\u00bc-\u00be\u2150-\u215e]")
_POWER_OF_TEN = re.compile(r"(?<=\d) ?(?:[x*\u00d7\u00b7]|\\times|\\cdot) ?10\^[{(]?([+-]?\d{1,3})[})]?")
_STRESSED = re.compile(r"\*\*([^*\n]*+)(?<!:)\*\*(?!:)|\*\*[^*\n]*+\*\*|\\boxed\{([^{}]*+)\}")
_STRESSED_ANSWER = re.compile(r"\banswer is:? (\*\*[^*\n]++\*\*)")
_ASIDE = re.compile(r"(?<=[\w%*$.] )\([^()]*\)|,? \b(?:since|because)\b.*")
_CIRCUMSTANCE = re.compile(r"\A(?:In|After|For|Over|With|On|By|At|Of|Out of) (?:the )?\$?\d[\d.,]*")
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALE = re.compile(rf"(?<=\d) ?({'|'.join(_SCALES)})\b", re.I | re.A)
_CURRENCY = r"[$€£¥₹]|USD|EUR|GBP|CHF"
_CELL = re.compile(
    r"(?:(?u:[^\W\d_]){1,15}\.? ?)?"  # as in `ca.`, `kr` and `R$`
    rf"(?P<before>(?:[(+ -]|{_CURRENCY})*)(?P<digits>[.,]?\d(?:[\d.,{_GAPS} ]*\d)?)"
    rf"(?:[eE](?P<exponent>[+-]?\d{{1,3}}))?\.?(?P<after>(?:[)% -]|{_CURRENCY})*)"
    r"(?:(?<!-)[^\s\d()-][^\d()]{0,20}(?:(?<=m)[23])?)?",  # a unit
    re.A,
)
_WRITTEN_WITH: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(rf"(?:[1-9]\d{{0,2}}(?:(?:,\d\d)*(?:,\d{{3}})+|(?:[{_GAPS} ]\d{{3}})+)|\d*)(?:\.\d+)?"),
    ",": re.compile(rf"(?:[1-9]\d{{0,2}}(?:(?:\.\d{{3}})+|(?:[{_GAPS} ]\d{{3}})+)|\d*)(?:,\d+)?"),
}
_MOST_DIGITS = 400


def final_number(text: str) -> Fraction | None:
    """The number that it marks as its answer, or else its last. `1,234` is whole, and `1,5` is not."""
    answer = marked_answer(text) or "".join(_STRESSED_ANSWER.findall(text)[-1:])
    first, _, rest = answer.partition("\n")
    if not (rest and first.startswith(("1. ", "1) "))) and (numbers := _stated(first)):  # not a list of steps
        return numbers[0]
    for line in reversed([*text.splitlines(), *answer.splitlines()]):
        if numbers := _stressed(line) or numbers_in(line):
            return numbers[-1]
    return None


def with_scales(text: str) -> str:
    """`1.5 million` becomes `1.5e6`."""
    return _SCALE.sub(lambda word: f"e{_SCALES[word[1].lower()]}", text)


def _stated(line: str) -> list[Fraction]:
    """The numbers of an answer's line, without those of its working and its reasons."""
    whole, bare = (part.split("=")[-1] for part in (line, _ASIDE.sub("", line)))
    return _stressed(line) or numbers_in(_CIRCUMSTANCE.sub("", bare)) or numbers_in(bare) or numbers_in(whole)


def _stressed(line: str) -> list[Fraction]:
    """The number in bold or in a box, if the line has one such. Of several boxes, the last."""
    spans = _STRESSED.findall(line.split("=")[-1])
    boxed = [number for _, box in spans for number in numbers_in(box)[:1]]
    bold = [number for words, _ in spans for number in numbers_in(words)]
    return boxed[-1:] or (bold if len(bold) == 1 else [])


def numbers_in(text: str) -> list[Fraction]:
    numbers = []
    for found in _NUMBER.finditer(_in_digits(text)):
        if values := _values(found["digits"], found["exponent"]):
            value = values.get(".", values.get(",", Fraction())) / int(found["divisor"] or 1)
            value += int(found["whole"] or 0)
            numbers.append(-value if found["minus"] else value)
    return numbers


def _in_digits(text: str) -> str:
    text = _TEX_GAP.sub(",", _plain(text)).replace("{,}", ",").replace("\\$", "$")
    text = _SPACED.sub(lambda number: number[0].replace(" ", ""), text)
    text = _VULGAR.sub(lambda part: "\\frac{" + unicodedata.normalize("NFKC", part[0]) + "}", text)
    text = re.sub(r"(?<=\d) ?(?=\\[dt]?frac)", " ", text.replace("\u2044", "}{"))
    return _POWER_OF_TEN.sub(r"e\1", _TEX_FRACTION.sub(r"\1/\2", text))


def respelt(text: str) -> str:
    """With a decimal point, and no marks between thousands: `1.234,5` and `1,234.5` become `1234.5`."""

    def respell(found: re.Match[str]) -> str:
        digits = found["digits"]
        mark = next((mark for mark, form in _WRITTEN_WITH.items() if form.fullmatch(digits)), None)
        return found[0].replace(digits, with_point(digits, mark), 1) if mark else found[0]

    return _NUMBER.sub(respell, text)


def with_point(digits: str, mark: Mark) -> str:
    return re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".")


def readings(cell: str) -> dict[Mark, Fraction]:
    """What a cell that is only a number means under each decimal mark that it fits."""
    if len(cell) > _MOST_DIGITS:
        return {}
    if not (found := _CELL.fullmatch(_plain(cell).replace("\u00a0", " ").replace("\u202f", " ").strip())):
        return {}
    around = found["before"] + found["after"]
    sign = -1 if "-" in around or ("(" in around and ")" in around) else 1  # as accountants write it
    return {mark: sign * value for mark, value in _values(found["digits"], found["exponent"]).items()}


def marks_shown(cells: Iterable[str]) -> set[Mark]:
    """The decimal marks of the cells that fit only one."""
    return {mark for cell in cells if len(fits := readings(cell)) == 1 for mark in fits}


def _plain(text: str) -> str:
    text = text.replace("\u2212", "-").replace("\u2013", "-").replace("\uff0d", "-")
    return text if text.isascii() else re.sub(r"\d", lambda digit: str(unicodedata.digit(digit[0])), text)


def _values(digits: str, exponent: str | None) -> dict[Mark, Fraction]:
    scale = Fraction(10) ** int(exponent or 0)
    return {
        mark: Fraction(with_point(digits, mark)) * scale
        for mark, form in _WRITTEN_WITH.items()
        if len(digits) <= _MOST_DIGITS and form.fullmatch(digits)
    }
