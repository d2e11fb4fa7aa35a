from typing import Any

import click

from folkmoot.comparing import scorers
from folkmoot_services.cli import completing
from folkmoot_services.cli.options import (
    COUNT,
    FILE,
    Amount,
    documents_option,
    json_option,
    label_option,
    model_option,
    priority_option,
)


@click.command()
@click.argument("data", type=FILE)
@click.option(
    "--team",
    "-t",
    "teams",
    metavar="TEAM",
    multiple=True,
    shell_complete=completing.teams,
    help="A pattern, named team or file. May be repeated.",
)
@click.option("--input", metavar="COLUMN", default="input", help="The column of inputs.")
@click.option("--expected", metavar="COLUMN", help="The column of right answers.")
@click.option("--sheet", metavar="NAME", help="The sheet, if the workbook has several.")
@click.option(
    "--score",
    metavar="SCORER",
    shell_complete=completing.scorers,
    help=f"{', '.join(scorers.names())}, or one's own as FILE.py:FUNCTION. The default is exact.",
)
@click.option("--criteria", multiple=True, metavar="TEXT", help="What `judge` scores by. May be repeated.")
@click.option(
    "--judge-model",
    metavar="MODEL",
    shell_complete=completing.models,
    help="The model of `judge`. By default, the baseline's.",
)
@click.option(
    "--tolerance", type=Amount(min=0), metavar="X", default=0, help="How far off `numeric` lets a number be."
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of the expected numbers.")
@click.option("--vote", is_flag=True, help="Add a voting baseline at about each team's cost.")
@click.option(
    "--voters", type=click.IntRange(2, 200), metavar="N", help="Add a voting baseline of this size."
)
@click.option(
    "--baseline",
    metavar="TEAM",
    default="single",
    shell_complete=completing.teams,
    help="Measure from this team, not `single`.",
)
@click.option("--limit", type=COUNT, metavar="N", help="Use only the first N rows.")
@click.option("--repeat", type=COUNT, default=1, metavar="N", help="Run each row N times.")
@model_option("Every team's default model.")
@documents_option("A file or folder for every run.")
@click.option("--json-input", is_flag=True, help="Read the inputs as JSON, not as text.")
@click.option("--budget", metavar="USD|NAME", help="Dollars to spend at most, or an operator's budget.")
@click.option("--max-tokens", type=COUNT, metavar="N", help="Tokens to spend at most, in all.")
@click.option("--max-calls", type=COUNT, metavar="N", help="Model requests to make at most, in all.")
@priority_option("background")
@label_option("Keep this with every run. May be repeated.")
@click.option("--csv", type=FILE, help="Write every answer here.")
@click.option("--html", type=FILE, help="Write the report here.")
@json_option("Print the findings as JSON.")
def command(**options: Any) -> None:
    """Run teams on each row of DATA (.csv, .jsonl or .xlsx), score them, and say which did better.

    `single` always takes part. Given again, the command pays only for the runs that are missing.

    \b
    Example:
      folkmoot compare sums.csv --team debate --team teams/mine.yaml --vote \\
          --input question --expected answer --score numeric --html report.html
    """
    from folkmoot_services.cli.comparison.request import Request
    from folkmoot_services.cli.comparison.session import compare

    compare(Request(**options))
