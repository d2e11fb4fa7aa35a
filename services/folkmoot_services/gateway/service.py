"""Serves the gateway on its port."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import NamedTuple

import uvicorn
from sse_starlette.sse import AppStatus

from folkmoot.client.api import Api
from folkmoot.config.operator import load_tokens
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot_services.gateway.accounts import OPERATOR_VARIABLE, Accounts
from folkmoot_services.gateway.app import open_app
from folkmoot_services.gateway.gateway import Gateway
from folkmoot_services.gateway.readiness import Readiness
from folkmoot_services.gateway.site import BACKLOG, Site

KEEP_ALIVE_S = 75  # longer than a proxy keeps an idle connection, or it would reuse one as it closes
LONGEST_GRACE_S = 5


class Serving(NamedTuple):
    url: str
    readiness: Readiness


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the process's, which may have other services to stop


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[Serving]:
    if not settings.nats_url:
        raise InvalidInput("set FOLKMOOT_NATS_URL, or use `folkmoot up`")
    site, accounts = Site.from_env(), Accounts(load_tokens(settings))
    if accounts.anyone and site.exposed_as:
        raise InvalidInput(
            f"a gateway at {site.exposed_as} needs tokens, or anyone could spend and read all. "
            f"Set {OPERATOR_VARIABLE}, or list `tokens` in the operator's file"
        )
    with site.listen() as listener:
        async with (
            Api.at(settings.nats_url) as api,
            Gateway.on(api, accounts, site) as gateway,
            open_app(gateway) as app,
        ):
            config = uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                backlog=BACKLOG,
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_keep_alive=KEEP_ALIVE_S,
                timeout_graceful_shutdown=min(math.ceil(settings.grace_s), LONGEST_GRACE_S),
            )
            server = _Server(config)
            running = asyncio.create_task(server.serve([listener]))
            try:
                yield Serving(site.url_at(listener.getsockname()[1]), gateway.readiness)
            finally:
                server.should_exit = AppStatus.should_exit = True  # streams end at once, and resume elsewhere
                await running
