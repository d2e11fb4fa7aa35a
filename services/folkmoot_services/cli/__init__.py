"""The `folkmoot` command. Each subcommand is `command` in a module of `commands`, loaded when it is used."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from folkmoot.errors import FolkmootError, InvalidInput, Unavailable
from folkmoot_services.cli.loading import load
from folkmoot_services.cli.printing import print_json, tell

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

COMMANDS = {
    "init": "Write a small working project.",
    "run": "Run a task, and show it live.",
    "submit": "Start a task and print its id, or run a file of them.",
    "compare": "Score teams against each other on a file of questions.",
    "watch": "Follow a run until it ends.",
    "show": "Print a run's transcript.",
    "ls": "List runs.",
    "cancel": "Cancel a run, or many.",
    "answer": "Answer a question, or approve or deny a call.",
    "feedback": "Give feedback to a run.",
    "task": "Add, assign or complete a conversation's task.",
    "signal": "Send a run any signal that its pattern takes.",
    "fork": "Start a new run from a step of another.",
    "retry": "Run again only what failed.",
    "story": "Make up a story to measure fact-checking on.",
    "export": "Print all of a run as JSON.",
    "delete": "Remove a run that has ended.",
    "unpark": "Try parked runs again.",
    "resubmit": "Submit or discard a message that was set aside.",
    "stats": "Show runs by state, queues, budgets and cool-downs.",
    "doctor": "Check the stack, and say what to do.",
    "agents": "List workers, tools and agents, with load and record.",
    "patterns": "List the ways in which a team can work.",
    "validate": "Check a team or the operator's file.",
    "schema": "Print the JSON Schema of team files or the operator's file.",
    "completion": "Print the script for a shell's Tab key.",
    "up": "Run the local stack in the foreground.",
    "serve": "Run services in this process.",
    "mcp": "Offer teams as MCP tools, on standard input and output.",
    "codec": "Convert frames, or tail the live bus.",
}


@contextmanager
def _in_plain_words() -> Iterator[None]:
    """For what any command can meet."""
    try:
        yield
    except OSError as error:
        if error.errno in (None, errno.EPIPE):  # click ends quietly on a closed pipe
            raise
        if error.filename:
            raise InvalidInput(f"{error.filename}: {error.strerror}") from None
        raise Unavailable(error.strerror or str(error)) from None
    except click.UsageError as error:
        if error.message.startswith("Got unexpected extra argument"):
            raise click.UsageError(f"{error.message}. Put text with spaces in quotes.", error.ctx) from None
        raise


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        command: click.Command = load(f"{__name__}.commands.{name}").command
        command.name = name
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from folkmoot.validation import unknown

            ctx.fail(unknown("command", args[0], COMMANDS))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        """Without loading each command for its help."""
        from click.shell_completion import CompletionItem

        items = [CompletionItem(name, help=about) for name, about in COMMANDS.items()]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [item for item in items if item.value.startswith(incomplete)] + options

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _in_plain_words():
                return super().invoke(ctx)
        except FolkmootError as error:
            try:
                if ctx.meta.get("json"):
                    print_json({"error": {"code": error.code, "message": error.message}})
                sys.stdout.flush()
            except OSError:  # standard output is at fault, and what it holds would fail again at the exit
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            from folkmoot_services.cli.advice import advice_on

            tell("\n".join(filter(None, [f"Error: {error}", advice_on(error)])))
            sys.exit(2 if isinstance(error, InvalidInput) or error.code in ("not_found", "conflict") else 1)


@click.group("folkmoot", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="folkmoot")
def main() -> None:
    """Run teams of LLM agents.

    \b
    Example:
      folkmoot run debate "Monolith or microservices?"
    """
