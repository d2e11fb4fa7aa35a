"""CSV and xlsx: grids of text, in which the header has to be found."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from folkmoot.datafiles.table import (
    DEFAULT_COLUMN,
    NumberCell,
    Row,
    Table,
    at_row,
    check_count,
    column_named,
    folded,
    obvious_column,
)
from folkmoot.errors import InvalidInput

HEADER_WITHIN = 20  # rows that are not empty
DELIMITERS = ",;\t|"
_NO_DELIMITER = "\0"
_TOTALS = ("total", "totals", "grand total")
# As `#DIV/0!`, `#NAME?` and `#N/A` are saved, in any language, also to CSV.
_FAILED_FORMULA = re.compile(r"#[¡¿]?[A-ZÀ-ÞА-Я]{3,9}(?:/0)?[!?]|#N/[ABD]|#NV|#GETTING_DATA|Err:\d{3}|#{5,}")
_A_NAME = re.compile(r"[^\W\d][\w-]*( [\w-]+){0,3}")


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def width(self) -> int:
        return sum(map(bool, self.cells))


def read_csv(text: str, wanted: Sequence[str]) -> Table:
    if text.lstrip().startswith("```"):  # or the closing one would be run as a row
        raise InvalidInput("remove the Markdown fence from its start and its end")
    text = re.sub(r'\A"?sep=."?\n', "\n", text)  # a hint for Excel
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    tops = {
        delimiter: list(islice(_csv_lines(text, delimiter, strict=False), HEADER_WITHIN))
        for delimiter in DELIMITERS
    }
    headers = {delimiter: line for delimiter, top in tops.items() if (line := _named_header(top, wanted))}
    headers = headers or {delimiter: _likely_header(top) for delimiter, top in tops.items()}
    delimiter, header = max(headers.items(), key=lambda found: len(found[1].cells))
    # In a file of one column, a comma is part of the text.
    lines = _csv_lines(text, delimiter if len(header.cells) > 1 else _NO_DELIMITER)
    return _table(lines, header, wanted)._replace(delimiter=delimiter)


def _csv_lines(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Line]:
    number = 0
    try:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
        for number, cells in enumerate(rows, 1):
            if (line := Line(number, [cell.strip() for cell in cells])).width:
                yield line
    except csv.Error:
        problem = 'a cell that opens with " must end with one, and each " within it must be doubled'
        raise InvalidInput(f"row {number + 1}: {problem}") from None


def read_xlsx(path: Path, wanted: Sequence[str], sheet: str | None, most_bytes: int) -> Table:
    grids = _xlsx_grids(path, sheet, most_bytes)
    tops = {title: grid[:HEADER_WITHIN] for title, grid in grids.items() if grid} or {"": []}
    headers = {title: line for title, top in tops.items() if (line := _named_header(top, wanted))}
    headers = headers or {title: _likely_header(top) for title, top in tops.items()}
    if len(headers) > 1:
        raise InvalidInput(f"name a sheet with --sheet: it has {', '.join(map(repr, headers))}")
    ((title, header),) = headers.items()
    return _table(grids[title], header, wanted)


def _xlsx_grids(path: Path, sheet: str | None, most_bytes: int) -> dict[str, list[Line]]:
    import openpyxl  # slow to load

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > most_bytes:
                raise InvalidInput(f"a workbook may unpack to {most_bytes // 2**20} MiB", code="too_large")
        with (
            warnings.catch_warnings(action="ignore"),  # of styles and extensions, which are not read
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            titles = [page.title for page in book.worksheets if page.sheet_state == "visible"]
            if sheet is not None:
                titles = [title for title in book.sheetnames if folded(title) == folded(sheet)]
                if not titles:
                    raise InvalidInput(f"no sheet is named {sheet!r}; it has {', '.join(book.sheetnames)}")
            return {title: list(_xlsx_lines(book[title])) for title in titles}
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, TypeError, IndexError):
        raise InvalidInput("not an xlsx workbook, or one that is damaged or has a password") from None


def _xlsx_lines(page: Any) -> Iterator[Line]:
    page.reset_dimensions()  # some programs state them wrongly
    for number, cells in enumerate(page.iter_rows(), 1):
        if (line := Line(number, [_text_of(cell) for cell in cells])).width:
            yield line


def _text_of(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return value.replace("_x000D_", "\r").replace("\r\n", "\n").strip()
        case bool():
            return str(value).upper()
        case int() | float() if cell.number_format.endswith("%"):
            return NumberCell(f"{value * 100:.15g}%")
        case int() if set(cell.number_format) == {"0"}:
            return str(value).zfill(len(cell.number_format))
        case float():
            return NumberCell(f"{value:.15g}")
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
    return str(value)


def _named_header(top: list[Line], wanted: Sequence[str]) -> Line | None:
    """The first row with those names, if all above it could be titles."""
    names, widest = set(map(folded, wanted or [DEFAULT_COLUMN])), 0
    for line in top:
        if names <= set(map(folded, line.cells)) and (widest <= 1 or line.width > widest):
            return line
        widest = max(widest, line.width)
    return None


def _likely_header(top: list[Line]) -> Line:
    if not top:
        raise InvalidInput("it has no rows")
    wide = [line for line in top if line.width > 1]
    return wide[0] if wide and (wide[0] is top[0] or 2 * len(wide) > len(top)) else top[0]


def _table(lines: Iterable[Line], header: Line, wanted: Sequence[str]) -> Table:
    names = header.cells
    with at_row(header.number):
        columns = [column_named(name, names) for name in wanted] or [obvious_column(names)]
    rows: list[Row] = []
    skipped = 0
    for number, cells in lines:
        skipped += number < header.number
        if number > header.number and not (cells == names and header.width > 1):
            with at_row(number):
                rows.append(Row(number, _cells(cells, names, columns)))
            check_count(len(rows))
    if not wanted and folded(columns[0]) != DEFAULT_COLUMN:
        _check_is_a_name(columns[0], header, rows)
    if not rows:
        raise InvalidInput("it has no rows below its header")
    if folded(str(rows[-1].cells[columns[0]])).rstrip(":") in _TOTALS and header.width > 1:
        raise InvalidInput(f"row {rows[-1].number}: it looks like a row of totals; remove it, or move it up")
    return Table(columns, rows, skipped)


def _cells(cells: list[str], names: list[str], columns: list[str]) -> dict[str, str]:
    if any(cells[len(names) :]):
        raise InvalidInput("it has more cells than the header; name every column, or quote the cell's text")
    named = {name: cell for name, cell in zip(names, cells + [""] * len(names), strict=False) if name}
    for column in columns:
        if _FAILED_FORMULA.fullmatch(named[column]):
            raise InvalidInput(f"{column}: its formula gave {named[column]}")
    return named


def _check_is_a_name(name: str, header: Line, rows: list[Row]) -> None:
    """Nothing but its look tells the only column's name from a title, or from the first input."""
    if not _A_NAME.fullmatch(name) or (rows and rows[0].number > header.number + 1):
        raise InvalidInput(
            f"row {header.number}: {name[:60]!r} may not be a header; "
            f"put {DEFAULT_COLUMN!r} above the first input, or name the column with --input"
        )
