import datetime

import openpyxl
import pytest

from folkmoot.datafiles import read_table
from folkmoot.errors import InvalidInput

INPUTS = ["Café, or tea?", 'Say "hi";\nthen 1,5']


def inputs(path, *columns, **options):
    table = read_table(path, columns, **options)
    return [row.cells[table.columns[0]] for row in table.rows]


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'id,input\n1,"Café, or tea?"\n2,"Say ""hi"";\nthen 1,5"'),
        ("A.CSV", '\ufeffINPUT ;id\r\nCafé, or tea?;1\r\n;\r\n"Say ""hi"";\r\nthen 1,5";2\r\n'),
        ("a.csv", 'Our questions, in May\n\nid;x;Input\n1;;Café, or tea?\n2;;"Say ""hi"";\nthen 1,5"'),
        ("a.csv", 'sep=,\nquestion\nCafé, or tea?\n"Say ""hi"";\nthen 1,5"\n'),
        ("a.tsv", '\tinput\t\n\tCafé, or tea?\n\t"Say ""hi"";\nthen 1,5"\t\n'),
        ("a.jsonl", '\ufeff{"Input": "Café, or tea?", "n": 1}\r\n\r\n{"input": "Say \\"hi\\";\\nthen 1,5"}'),
        ("a.jsonl", '"Café, or tea?"\n"Say \\"hi\\";\\nthen 1,5"\n'),
    ],
)
def test_a_file_gives_the_same_inputs_however_it_was_saved(tmp_path, name, text):
    assert inputs(saved(tmp_path, name, text)) == INPUTS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "input\nCafé".encode("cp1252"), "not UTF-8"),
        ("a.csv", "id,question\n1,Why?", "name one with --input. It has 'id', 'question'"),
        ("a.csv", "Title\nid,question\n1,Why?", "It has 'id', 'question'"),
        ("a.csv", "Why is it so?\nAnd how?", "row 1: 'Why is it so?' may not be a header"),
        ("a.csv", "# Source: us\nquestion\nWhy?", "may not be a header"),
        ("a.csv", "input,n\na,1\nTotal,1", "row 3: it looks like a row of totals"),
        ("a.csv", "input,Input\na,b", "2 columns are named 'input'"),
        ("a.csv", "id,input\n1,a\n2,b, and c", "row 3: it has more cells"),
        ("a.csv", 'id,input\n1,"a\n2,b', "row 2: a cell that opens"),
        ("a.csv", "```csv\ninput\na\n```", "remove the Markdown fence"),
        ("a.csv", "id,input\n", "no rows"),
        ("a.jsonl", '{"input": "a"}\n\n{"input": }', "row 3: not valid JSON"),
        ("a.jsonl", '{"input": "a"}\n{"inptu": "b"}', "row 2: unknown column"),
        ("a.xlsx", "input\na", "not an xlsx workbook"),
        ("a.xls", "", "save it as one of these"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InvalidInput) as refusal:
        inputs(saved(tmp_path, name, content))
    assert cause in str(refusal.value)


def test_a_workbook_is_read_from_the_sheet_that_has_the_column(tmp_path):
    rows = [["Title"], [], ["N", "Question"], [1, INPUTS[0]], [2, 3.0], [3, datetime.date(2024, 2, 1)]]
    path = workbook(tmp_path, Notes=[["Read me"]], Data=rows)
    assert inputs(path, "question") == [INPUTS[0], "3", "2024-02-01"]
    assert [row.number for row in read_table(path, ["QUESTION", "n"]).rows] == [4, 5, 6]


def test_a_workbook_with_two_such_sheets_or_a_failed_formula_is_refused(tmp_path):
    path = workbook(tmp_path, May=[["input"], ["a"]], June=[["input"], ["#N/A"]])
    assert inputs(path, sheet="may") == ["a"]
    with pytest.raises(InvalidInput, match="--sheet: it has 'May', 'June'"):
        inputs(path)
    with pytest.raises(InvalidInput, match="row 2: input: its formula gave #N/A"):
        inputs(path, sheet="June")
