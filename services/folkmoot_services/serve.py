"""Runs any of the services in this process, until it is told to stop."""

import asyncio
import gc
import os
import pkgutil
import resource
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING

import structlog
import uvloop

from folkmoot.config.operator import Config, load_config
from folkmoot.config.secrets import scrubber_for
from folkmoot.config.settings import Settings, env
from folkmoot.errors import InvalidInput
from folkmoot.models.names import DEFAULT_LOCAL_MODEL
from folkmoot.service.node import Node
from folkmoot.store.checks import check_durability
from folkmoot.telemetry.logs import Filters, configure_logs
from folkmoot.telemetry.switches import metrics_are_on
from folkmoot.validation import unknown

if TYPE_CHECKING:
    from folkmoot_services.gateway.service import Serving

log = structlog.get_logger()

SERVICES = {
    "orchestrator": "folkmoot_services.orchestrator.service:Orchestrator",
    "agent-worker": "folkmoot_services.agent_worker.service:AgentWorker",
    "blackboard": "folkmoot_services.blackboard.service:Blackboard",
    "judge": "folkmoot_services.judge.service:Judge",
}
GATEWAY = "gateway"  # only a client of those: it has no node, and needs neither Redis nor a model


def serve(names: Sequence[str]) -> None:
    """SIGTERM and SIGINT stop it gracefully; a second one stops it at once."""
    for name in names:
        if name not in (*SERVICES, GATEWAY):
            raise InvalidInput(unknown("service", name, (*SERVICES, GATEWAY)))
    for name in [name for name in os.environ if name.startswith("OTEL_") and not env(name)]:
        del os.environ[name]  # OpenTelemetry would take some of them at their word
    _allow_many_connections()
    log_filters = configure_logs()
    settings = Settings.from_env()
    on_node = [name for name in dict.fromkeys(names) if name != GATEWAY]
    config = _checked_config(settings, on_node, log_filters) if on_node else None

    async def main() -> None:
        await _serve(settings, Node(settings, config) if config else None, on_node, GATEWAY in names)

    uvloop.run(main())


def _allow_many_connections() -> None:
    """Each call and each open stream is a file, and many systems start with room for only 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (65_536, 10_240):  # macOS may refuse more than the second
        with suppress(ValueError, OSError):
            most = wanted if hard == resource.RLIM_INFINITY else min(hard, wanted)
            return resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
    return None


def _checked_config(settings: Settings, names: list[str], log_filters: Filters) -> Config:
    config = load_config(settings)
    log_filters.append(scrubber_for(settings, config, config.mcp_servers.values()).value)
    if redactor := config.redactor():
        log_filters.append(redactor.value)
    has_other_work = config.modules or config.mcp_servers or config.a2a_agents
    need_no_model = {"blackboard", "agent-worker"} if has_other_work else {"blackboard"}
    if not (config.models or need_no_model.issuperset(names)):
        raise InvalidInput(
            "no model is set. Set FOLKMOOT_MODEL, for example to openai/gpt-5.4-mini or "
            f"{DEFAULT_LOCAL_MODEL}, or list `models` in the operator's file"
        )
    return config


async def _serve(settings: Settings, node: Node | None, names: list[str], with_gateway: bool) -> None:
    told_to_stop = asyncio.Event()

    def on_signal(number: int) -> None:
        if told_to_stop.is_set():
            os._exit(128 + number)  # as safe as any crash
        told_to_stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    async with AsyncExitStack() as stack:
        ready: dict[str, object] = {"services": names}
        gateway: Serving | None = None

        async def trouble() -> str | None:
            if node and node.trouble:
                return node.trouble
            return await gateway.readiness.trouble() if gateway else "starting" if with_gateway else None

        if settings.health_port:
            await stack.enter_async_context(_health(trouble, settings.health_host, settings.health_port))
        if node:
            await _start(node, names, stack)
            ready["model"] = node.config.default_model
        if with_gateway:
            from folkmoot_services.gateway.service import serving

            gateway = await stack.enter_async_context(serving(settings))
            ready |= {"services": [*names, GATEWAY], "url": gateway.url}
        gc.freeze()
        log.info("ready", **ready)
        while not told_to_stop.is_set():
            if node:
                node.check_not_shut_out()  # rather end, and be restarted, than hold runs that cannot move
            with suppress(TimeoutError):
                await asyncio.wait_for(told_to_stop.wait(), 0.5)
        log.info("stopping")


async def _start(node: Node, names: list[str], stack: AsyncExitStack) -> None:
    services = [pkgutil.resolve_name(SERVICES[name])(node) for name in names]
    if metrics_are_on():
        from folkmoot.telemetry.metrics import Metrics

        node.metrics = Metrics.configured(names, node.config.models)
        stack.push_async_callback(asyncio.to_thread, node.metrics.close)
    await stack.enter_async_context(node.serving(services))
    node.spawn(_warn_unless_durable(node))


async def _warn_unless_durable(node: Node) -> None:
    findings = await check_durability(node.pipe)
    if faults := [one for one in findings if one.verdict == "fault"]:
        causes = "; ".join(f"{one.check}: {one.found}" for one in faults)
        log.warning("Redis is not durable", cause=causes, remedy=" ".join(str(one.remedy) for one in faults))
    elif unseen := [one.check for one in findings if one.verdict == "unknown"]:
        log.info("Redis refuses CONFIG GET, so its durability is not known", settings=unseen)


@asynccontextmanager
async def _health(
    find_trouble: Callable[[], Awaitable[str | None]], host: str, port: int
) -> AsyncIterator[None]:
    from aiohttp import web

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def ready(_: web.Request) -> web.Response:
        trouble = await find_trouble()
        return web.Response(text=f"{trouble or 'ready'}\n", status=503 if trouble else 200)

    app = web.Application()
    app.add_routes([web.get("/healthz", alive), web.get("/readyz", ready)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise InvalidInput(f"FOLKMOOT_HEALTH_PORT: {error.strerror}. Choose another port") from None
        yield
    finally:
        await runner.cleanup()
