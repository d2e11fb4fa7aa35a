import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and teams at the Tab key.

    \b
    Example, for ~/.bashrc, ~/.zshrc and fish's config.fish:
      eval "$(folkmoot completion bash)"
      autoload -Uz compinit && compinit && eval "$(folkmoot completion zsh)"
      folkmoot completion fish | source
    """
    script = SHELLS[shell](ctx.find_root().command, {}, "folkmoot", "_FOLKMOOT_COMPLETE").source()
    # click's script for fish would cut a description or a file's name at its first comma.
    click.echo(script.replace('string split ","', 'string split --max 1 ","'))
