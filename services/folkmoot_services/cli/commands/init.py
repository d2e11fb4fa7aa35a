import shlex
from pathlib import Path

import click

from folkmoot.config.operator import Config
from folkmoot.errors import InvalidInput
from folkmoot_services.cli.commands.schema import SCHEMAS, schema_text
from folkmoot_services.cli.options import json_option
from folkmoot_services.cli.printing import one_line, print_json

STARTER = Path(__file__).parents[1] / "starter"
FILES = {
    "folkmoot.yaml": "the operator's file: what tasks may use",
    "teams/trip.yaml": "a team",
    "trip_tools.py": "a tool",
    "test_trip.py": "a test, which needs no server and no key",
}
NEXT_STEPS = """\
pytest
export FOLKMOOT_MODEL=openai/gpt-5.4-mini OPENAI_API_KEY=...   # any model that can call tools
folkmoot run trip "Three of us have 900 euros for four days in Lisbon."\
"""


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@json_option("Print the files that were written, as JSON.")
def command(folder: Path, as_json: bool) -> None:
    """Write a small working project: a team, a tool, the operator's file and a test. Overwrites nothing.

    \b
    Example:
      folkmoot init my-team
    """
    texts = {name: (STARTER / name).read_text("utf-8") for name in FILES}
    texts |= {f"schemas/{name}.json": schema_text(name, Config()) for name in SCHEMAS}
    if present := [name for name in texts if (folder / name).exists()]:
        raise InvalidInput(f"{folder / present[0]} exists; name a new folder, as in: folkmoot init my-team")
    try:
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise InvalidInput(f"cannot write {error.filename or folder}: {error.strerror}") from None
    if as_json:
        print_json({"files": [str(folder / name) for name in texts]})
        return
    for name, what in (FILES | {"schemas/": "for your editor's completion"}).items():
        click.echo(f"{name:17}{what}")
    click.echo("\nNext:")
    going_there = [] if folder == Path() else [one_line(f"cd {shlex.quote(str(folder))}")]
    for step in (*going_there, *NEXT_STEPS.splitlines()):
        click.echo(f"  {step}")
