import json

import click

from folkmoot.config.file_schemas import operator_schema, team_schema
from folkmoot.config.operator import Config, load_config
from folkmoot.config.settings import Settings

SCHEMAS = {"team": team_schema, "operator": operator_schema}


def schema_text(file: str, config: Config) -> str:
    """On many lines, as it is kept beside the project's own files."""
    return json.dumps(SCHEMAS[file](config), indent=1) + "\n"


@click.command()
@click.argument("file", type=click.Choice(list(SCHEMAS)))
def command(file: str) -> None:
    """Print the JSON Schema of team files or of the operator's file, for an editor.

    It has the options of every pattern, those of the operator's modules included.

    \b
    Example:
      folkmoot schema team > schemas/team.json
    """
    click.echo(schema_text(file, load_config(Settings.from_env())), nl=False)
