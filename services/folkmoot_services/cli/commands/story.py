from dataclasses import asdict
from pathlib import Path

import click

from folkmoot.datafiles import about_file, read_objects
from folkmoot.errors import InvalidInput
from folkmoot.factcheck.scoring import facts_in, marks
from folkmoot.factcheck.story import MOST_CLAIMS, TASK, make_up
from folkmoot.task import as_text
from folkmoot.validation import parse_json
from folkmoot_services.cli import wording
from folkmoot_services.cli.options import Amount, json_option
from folkmoot_services.cli.printing import print_json, tell

DATA = "stories.jsonl"


@click.group()
def command() -> None:
    """Make up a story and its archive to measure fact-checking on, and mark a run's verdicts.

    \b
    Example:
      folkmoot story make railway
      folkmoot run fact_check - --doc railway/archive < railway/story-1.txt > checked.json
      folkmoot story score railway checked.json
    """


@command.command(short_help="Write stories, their archive and a data file.")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--claims", default=160, type=click.IntRange(2, MOST_CLAIMS), help="In each story (160).")
@click.option("--stories", default=1, type=click.IntRange(1), help="How many share the archive (1).")
@click.option("--seed", default=0, help="The same seed gives the same files (0).")
@click.option(
    "--reworded",
    default=0.5,
    type=Amount(0, 1),
    help="The share of facts filed in other words (0.5).",
)
@json_option("Print what was made as JSON.")
def make(folder: Path, claims: int, stories: int, seed: int, reworded: float, as_json: bool) -> None:
    """Write stories, half of whose claims are unsupported, their archive, and a data file for `compare`.

    \b
    Example:
      folkmoot story make railway --claims 40 --stories 10
      folkmoot compare railway/stories.jsonl --doc railway/archive --team fact_check \\
          --input input --expected expected --score facts
    """
    edition = make_up(claims, seed, stories, reworded)
    rows = [
        {"input": {"task": TASK, "text": text}, "expected": list(map(asdict, facts))}
        for text, facts in edition.stories
    ]
    files = {f"archive/{name}": text for name, text in edition.archive.items()}
    files |= {f"story-{number}.txt": text for number, (text, _) in enumerate(edition.stories, 1)}
    files[DATA] = "".join(f"{as_text(row)}\n" for row in rows)
    with about_file(folder):
        if folder.exists() and any(folder.iterdir()):  # two archives in one would make the answers wrong
            raise InvalidInput("it is not empty; name a new folder")
        (folder / "archive").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
    if as_json:
        print_json(
            {"folder": str(folder), "stories": stories, "claims": claims, "documents": len(edition.archive)}
        )
    else:
        tell(f"Wrote {claims * stories:,} claims and {len(edition.archive):,} documents to {folder}.")


@command.command("score")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("result", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--story", "number", default=1, type=click.IntRange(1), help="Which story was checked (1).")
@json_option("Print the marks as JSON.")
def mark(folder: Path, result: Path, number: int, as_json: bool) -> None:
    """Count what a run caught, missed and corrected. RESULT holds its output or its result; `-` reads it.

    \b
    Example:
      folkmoot story score railway checked.json
    """
    if number > len(rows := read_objects(folder / DATA)):
        raise InvalidInput(f"the last story in {folder} is number {len(rows)}")
    with about_file(result), click.open_file(result, encoding="utf-8-sig", errors="replace") as file:
        given = parse_json(file.read())
    output = given.get("output", given) if isinstance(given, dict) else given
    found = marks(output, facts_in(rows[number - 1].cells.get("expected")))
    if as_json:
        print_json(found)
    else:
        click.echo(wording.readable(found))
