"""What the pages say, held against each other and against the code."""

import re
import shlex

import click
import pytest

from folkmoot.models.names import KEY_VARIABLES
from folkmoot_services import cli
from scripts.reference_tables import FORMS, LISTINGS, MARKED, rewritten
from tests.docs.pages import BLOCKS, PAGES, ROOT, manual, name_of, prose
from tests.patterns.built_in import BUILT_IN

every_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_to_a_file_and_a_heading(page):
    def leads(path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    assert [link for link in links if not leads(*link)] == []


def test_the_readme_lists_every_page_and_counts_the_patterns():
    readme = (ROOT / "README.md").read_text()
    pages = [name_of(page) for page in PAGES if page.parent.name != "patterns" and page.stem != "README"]
    assert [page for page in pages if f"]({page})" not in readme.partition("## Manual")[2]] == []
    assert f"[{len(BUILT_IN)} patterns]" in readme


@every_page
def test_the_reference_tables_are_those_of_the_models(page):
    assert rewritten(page.read_text()) == page.read_text(), "run `make docs`"


def test_every_model_and_every_patterns_options_have_a_table():
    tables = {name for page in PAGES for name, _ in MARKED.findall(page.read_text())}
    with_options = {name for name, pattern in BUILT_IN.items() if pattern.options}
    assert {*FORMS, *LISTINGS, *with_options, "fact_check"} - tables == set()


def test_a_table_gains_and_loses_rows_and_keeps_its_own_column():
    stale = (
        "<!-- table debate -->\n\n| a | b | c | More |\n|-|\n| `gone` | | | x |\n| `rounds` | 9 | | Mine |\n"
    )
    _, _, mode, rounds = rewritten(stale).splitlines()[2:]
    assert mode.startswith("| `mode` | `adversarial` |") and mode.endswith("| |")
    assert rounds.startswith("| `rounds` | `3` |") and rounds.endswith("| Mine |")


def test_the_manual_names_every_variable_that_the_code_reads_and_its_tables_no_other():
    source = "".join(
        file.read_text() for top in ("shared", "services") for file in (ROOT / top).rglob("*.py")
    )
    read = set(re.findall(r"\b(?:env|number|secret)\(\s*\"(FOLKMOOT_\w+)\"", source))
    pages = "".join(page.read_text() for page in PAGES)
    assert read and [name for name in read if f"`{name}`" not in pages] == []
    listed = {row[0].strip("`") for table in ("Settings", "Site") for row in LISTINGS[table][1]()}
    assert listed - read <= {"FOLKMOOT_NATS_URL", "FOLKMOOT_REDIS_URL"}  # whose names are put together


def test_every_provider_that_a_task_may_name_is_in_the_manual():
    assert [name for name in KEY_VARIABLES if f"`{name}`" not in manual("models.md")] == []


@every_page
def test_make_targets_exist(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make ([a-z][\w-]+)(?=`|$|  | [A-Z]+=)", page.read_text(), re.M)) <= set(
        targets
    )


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_a_block_is_run_or_says_why_not(block):
    assert block.language in ("sh", "python", "yaml", "json", "text", "mermaid")
    assert block.is_excused or not block.out_of_reach, "put <!-- not run: REASON --> above it"


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.mark.startswith("run by")], ids=str)
def test_the_suite_that_a_block_names_reads_its_page(block):
    suite = ROOT / "tests" / block.mark.removeprefix("run by make test-")
    files = [file for file in suite.iterdir() if file.is_file() and file.name != "test_pages.py"]
    assert any(name_of(block.page) in file.read_text() for file in files)


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.is_excused and b.language == "sh"], ids=str)
def test_a_block_that_is_not_run_names_real_commands_options_and_files(block):
    words = shlex.split(block.text.replace("\\\n", ""), comments=True)
    files = [word for word in words if word.startswith(("examples/", "infra/", "k8s/"))]
    assert [file for file in files if not (ROOT / file).exists()] == []
    for name, rest in re.findall(r"(?<!-n )(?<!\S)folkmoot ([a-z]+)([^#|\n]*)", block.text):
        command = cli.main.get_command(click.Context(cli.main), name)
        known = {option for parameter in command.params for option in parameter.opts}
        assert set(re.findall(r" (--[\w-]+)", rest)) <= known
