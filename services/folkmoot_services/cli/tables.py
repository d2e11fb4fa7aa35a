"""Prints rows: fitted to a terminal, or whole for a pipe."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from folkmoot_services.cli.printing import new_console, one_line


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Only the last column is ever cut, so that an id can be copied."""
    console = new_console()
    cells = [[one_line(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines: list[Text] = []
    for row in cells:
        fixed = "".join(set_cell_size(cell, width + 2) for cell, width in zip(row[:-1], widths, strict=False))
        last = Text(row[-1])
        if console.is_terminal:
            last.truncate(max(console.width - cell_len(fixed), 10), overflow="ellipsis")
        lines.append(Text(fixed + last.plain, "" if lines else "bold"))
    console.print(Text("\n").join(lines), soft_wrap=True)
