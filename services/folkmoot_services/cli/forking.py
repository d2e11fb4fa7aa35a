"""What `fork` and `retry` share: the new run's options, and what is printed of it."""

import asyncio
import sys
from collections.abc import Awaitable, Callable

import click

from folkmoot.client.handle import Handle
from folkmoot_services.cli.live.following import follow, leaving_on_ctrl_c
from folkmoot_services.cli.options import COUNT, Amount, json_option, together, watch_option
from folkmoot_services.cli.printing import print_json, tell
from folkmoot_services.cli.stack import carrying_on

_POSITIVE = Amount(min=0, min_open=True)
# The command passes them on to `start_from`.
new_run_parameters = together(
    click.option("--max-calls", type=COUNT, metavar="N", help="A new limit on model calls."),
    click.option("--max-tokens", type=COUNT, metavar="N", help="A new limit on tokens."),
    click.option("--max-cost-usd", type=_POSITIVE, metavar="USD", help="A new limit on cost."),
    click.option("--timeout-s", type=_POSITIVE, metavar="S", help="A new limit on working time."),
    click.option("--wait-timeout-s", type=_POSITIVE, metavar="S", help="A new limit on waiting."),
    click.option("--id", metavar="ID", help="The new run's id. Sent again under it, this is the same run."),
    watch_option,
    json_option(
        "Print the new run's `id`, `forked_from`, `trace_id` and `duplicate`; with --watch, its result."
    ),
)


def start_from(
    run: str,
    start: Callable[..., Awaitable[Handle]],
    offering: str | None = None,
    *,
    id: str | None,
    watch: bool,
    as_json: bool,
    **limits: float | None,
) -> None:
    """`start` is a method of `Handle`, and `offering` a further model that the new run needs."""

    async def go() -> int:
        async with carrying_on(run, offering) as parent:
            new = await start(parent, id=id, limits={name: most for name, most in limits.items() if most})
            if watch:
                with leaving_on_ctrl_c(new.id):
                    return await follow(new, new.events(), as_json=as_json)
        if as_json:
            print_json(
                {"id": new.id, "forked_from": run, "trace_id": new.trace_id, "duplicate": new.duplicate}
            )
        else:
            click.echo(new.id)
            if sys.stdout.isatty():
                tell(f"To follow it: folkmoot watch {new.id}")
        return 0

    sys.exit(asyncio.run(go()))
