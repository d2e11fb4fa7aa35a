import pytest

from folkmoot.config.operator import Config
from folkmoot.journal.entries import Started
from folkmoot.resolving.resolver import Resolver
from folkmoot.task import Document
from folkmoot.team import Team
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.tools import built_in
from folkmoot.tools.declaring import known_tools
from folkmoot.tools.info import ToolRule
from folkmoot.tools.library import Library
from folkmoot.tools.passages import pieces
from folkmoot.work.tool import call_own

TEXTS = {
    "returns.md": "Filler words. " * 1000 + "Refunds are paid within nine days.",
    "東京.txt": "東京の人口は約千四百万人です。",
    "ru": "Столица России — Москва.",
    "th": "กรุงเทพเป็นเมืองหลวงของประเทศไทย",
    "hi": "भारत की राजधानी दिल्ली है",
    "fr": "Un café à Orléans",
    "empty": "",
}
SHOUT = """
from folkmoot.tools.declaring import Tool

def shout(text: str) -> str:
    return text.upper()

TOOLS = [Tool(shout, "tool", read_only=True)]
"""
LIBRARY = Library(Document(name=name, text=text) for name, text in TEXTS.items())


async def use(name, library=LIBRARY, **arguments):
    async def documents():
        return library

    tool = known_tools()[name].under(ToolRule(timeout_s=1 if "while" in str(arguments) else 30))
    claim = Started.model_construct(step="0", attempt=1, kind="tool", agent="A")
    done = await call_own(tool, {"tool": name, "arguments": arguments, "key": "k"}, "run", claim, documents)
    return f"Error: {done.error.message}" if done.error else done.output["text"]


async def test_python_gives_what_it_prints_and_its_last_value():
    assert await use("python", code="print('héj')\n{'n': 2 ** 70}") == f"héj\n{{'n': {2**70}}}"


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("print('so far')\nwhile True: pass", "so far"),
        ("'x' * 10**9", "MemoryError"),
        ("import socket", "ModuleNotFoundError"),
        ("1 +", "SyntaxError"),
        ("x = 1\nx / 0", "line 2"),
    ],
)
async def test_python_stops_at_its_limits_and_says_why(code, told):
    answer = await use("python", code=code)
    assert answer.startswith("Error:") and told in answer


async def test_python_sees_neither_files_nor_variables(tmp_path, monkeypatch):
    (path := tmp_path / "note").write_text("canary")
    monkeypatch.setenv("NOTE", "canary")
    for code in (f"open({str(path)!r}).read()", "import os\nos.environ['NOTE']"):
        answer = await use("python", code=code)
        assert answer.startswith("Error:") and "canary" not in answer


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("refund", "returns.md, page 2"),
        ('title:"refund AND (* -[', "returns.md, page 2"),
        ("人口", "東京.txt, page 1"),
        ("москва", "ru, page 1"),
        ("เมืองหลวง", "th, page 1"),
        ("राजधानी", "hi, page 1"),
        ("CAFE", "fr, page 1"),
    ],
)
async def test_search_takes_any_text_as_words_in_any_script(query, found):
    assert (await use("search", query=query)).startswith(f"[{found}]\n")


@pytest.mark.parametrize("query", ["", "***", "zeppelin"])
async def test_search_says_when_nothing_matches(query):
    assert await use("search", query=query) == "No passage has any of those words."


async def test_search_finds_one_document_in_ten_thousand():
    many = Library(Document(name=f"note {n}", text=f"The locker has the code x{n}y.") for n in range(10_000))
    assert await use("search", many, query="locker code x7341y", limit=1) == (
        "[note 7341, page 1]\nThe locker has the code x7341y."
    )


async def test_the_pages_of_a_document_add_up_to_it():
    pages = [await use("read", document="returns.md", page=page) for page in (1, 2, 3)]
    assert "".join(page.partition("\n")[2] for page in pages[:2]) == TEXTS["returns.md"]
    assert pages[2] == "Error: the last page of returns.md is 2"
    assert "did you mean 'returns.md'" in await use("read", document="return.md")
    assert (await use("read")).splitlines()[1:] == list(TEXTS)


@pytest.mark.parametrize("text", ["x" * 95, "a b\n" * 30, "\n" * 50, "長い文。" * 40])
def test_cutting_a_text_loses_nothing(text):
    assert "".join(pieces(text, 10)) == text


async def test_a_new_built_in_tool_is_one_file(tmp_path, monkeypatch, request):
    (tmp_path / "shout.py").write_text(SHOUT)
    monkeypatch.setattr(built_in, "__path__", [*built_in.__path__, str(tmp_path)])
    built_in.built_in_tools.cache_clear()
    request.addfinalizer(built_in.built_in_tools.cache_clear)
    team = Team(pattern="single", model="m", agents=[{"name": "Ada", "tools": ["shout"]}])
    (resolver := Resolver(known_patterns(), Config())).resolve(team)
    assert resolver.tools["shout"].queue == "built-in-shout"
    assert await use("shout", text="hi") == "HI"
