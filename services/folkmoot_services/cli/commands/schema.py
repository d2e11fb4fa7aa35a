import click

from folkmoot.config.file_schemas import operator_schema, team_schema
from folkmoot.config.operator import load_config
from folkmoot.config.settings import Settings
from folkmoot_services.cli.printing import print_json

SCHEMAS = {"team": team_schema, "operator": operator_schema}


@click.command()
@click.argument("file", type=click.Choice(list(SCHEMAS)))
def command(file: str) -> None:
    """Print the JSON Schema of team files or of the operator's file, for an editor.

    It has the options of every pattern, those of the operator's modules included.

    \b
    Example:
      folkmoot schema team > schemas/team.json
    """
    print_json(SCHEMAS[file](load_config(Settings.from_env())))
