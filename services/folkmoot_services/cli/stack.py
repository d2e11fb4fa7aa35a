"""Reaches the stack at FOLKMOOT_NATS_URL, or else the local one."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

from folkmoot.client.handle import Handle
from folkmoot.client.tasks import Client
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput

if TYPE_CHECKING:
    from folkmoot_services.local.joining import Purpose


@asynccontextmanager
async def connected(
    purpose: "Purpose", model: str | None = None, settings: Settings | None = None
) -> AsyncIterator[Client]:
    settings = settings or Settings.from_env()
    async with AsyncExitStack() as stack:
        if not (url := settings.nats_url):
            from folkmoot_services.local.joining import joined

            url = (await stack.enter_async_context(joined(settings, model, purpose))).nats_url
        yield await stack.enter_async_context(Client.at(url))


def request(purpose: "Purpose", verb: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
    """For a command that is one verb."""

    async def ask() -> dict[str, Any]:
        async with connected(purpose) as client:
            return dict(await client.request(verb, body))

    return asyncio.run(ask())


@asynccontextmanager
async def following(id: str, accepted_at: float | None) -> AsyncIterator[Handle]:
    """The run, on whatever stack is up. One that has to be started is as it was for the run."""
    settings, model = Settings.from_env(), None
    if accepted_at and not settings.nats_url:
        from folkmoot_services.local.resuming import as_it_began, choice_for

        settings, model = as_it_began(settings, choice_for(settings, accepted_at))
    async with connected("follow", model, settings) as client:
        yield client.handle(id)


@asynccontextmanager
async def carrying_on(id: str, model: str | None = None) -> AsyncIterator[Handle]:
    """The run, on a stack that can take it further. `model` is one more that it is to use."""
    settings = Settings.from_env()
    if settings.nats_url:
        async with connected("submit") as client:
            yield client.handle(id)
        return
    from folkmoot_services.local.resuming import as_it_began, choice_for

    async with connected("read") as client:
        handle = client.handle(id)
        if (run := await handle.get())["status"] == "rejected":
            raise InvalidInput(f"the task {id!r} was rejected, so there is no run")
        used = {
            event["model"]
            async for event in handle.journal()
            if event.get("model") and event.get("kind") != "embed"
        }
    then = choice_for(settings, run["accepted_at"])
    settings, offered = as_it_began(settings, then, model)
    async with connected("submit", offered, settings) as client:
        if not run["result"] and not model:  # a fork's or a retry's are checked as it is accepted
            await _check_models(client, id, used or filter(None, [then.model]))
        yield client.handle(id)


async def _check_models(client: Client, id: str, models: Iterable[str]) -> None:
    """Better no answer than one after which the run fails for want of a key."""
    for model in sorted(models):
        try:
            await client.request("validate", {"team": {"pattern": "single", "model": model}})
        except InvalidInput as error:
            if error.path == ("team", "model"):
                problem = f"{id} uses {model}, which the local stack cannot call from here: {error.problem}"
                raise InvalidInput(problem, code=error.code) from None
