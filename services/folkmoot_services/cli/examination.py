"""The checks of `folkmoot doctor`. The orchestrator makes most; without one, this goes as far as it can."""

from folkmoot.bus.checks import check_streams
from folkmoot.client.tasks import Client
from folkmoot.config.operator import Config, load_config, operators_file
from folkmoot.config.settings import Settings
from folkmoot.contract.health import Finding, fault, fine, unchecked, warning
from folkmoot.errors import FolkmootError, InvalidInput, Unavailable
from folkmoot.models.catalog import Models
from folkmoot.models.names import DEFAULT_LOCAL_MODEL
from folkmoot.service.checkup import examine
from folkmoot.store.checks import check_redis
from folkmoot.store.pipe import Pipe
from folkmoot_services.cli.checking import check_operators
from folkmoot_services.local.choice import Choice
from folkmoot_services.local.home import Home, load
from folkmoot_services.local.servers import NatsServer, RedisServer


async def examine_stack() -> list[Finding]:
    settings = Settings.from_env()
    config, findings = _file_here(settings)
    if settings.nats_url:
        return findings + await _running(settings.nats_url, settings.redis_url)
    home = Home(settings.data_dir)
    if not home.can_be_written():
        problem = f"FOLKMOOT_DATA_DIR: cannot use {home.folder}"
        return [*findings, fault("local stack", problem, "Set it to a folder that you can write to.")]
    if home.folder.is_dir() and home.is_up() and "nats_url" in (state := load(home.state)):
        findings.append(fine("local stack", f"running, in {home.folder}"))
        findings += _differences(settings, Choice(**state["choice"])) if config else []
        return findings + await _running(state["nats_url"], state["redis_url"])
    findings.append(fine("local stack", f"not running; the next command starts it in {home.folder}"))
    for server in (NatsServer, RedisServer):
        try:
            findings.append(fine(server.program, server.find_program()))
        except Unavailable as error:
            findings.append(fault(server.program, "it is not installed", str(error)))
    return findings + (await _keys_here(config) if config else [])


def _file_here(settings: Settings) -> tuple[Config | None, list[Finding]]:
    path = None
    try:
        if path := operators_file(settings):
            return check_operators(path, settings), [fine("operator's file here", f"{path} is valid")]
        return load_config(settings), []
    except FolkmootError as error:
        check = "operator's file here" if path else "settings here"
        return None, [fault(check, str(error), "Mend it, and check it with `folkmoot validate`.")]


def _differences(settings: Settings, running: Choice) -> list[Finding]:
    try:
        Choice.of(settings).refuse_another(running)
    except InvalidInput as error:
        return [warning("tasks from here", "they are refused", str(error))]
    return []


async def _keys_here(config: Config) -> list[Finding]:
    if not config.models:
        found = f"none is set, so the small {DEFAULT_LOCAL_MODEL} answers"
        return [
            warning("model", found, "Set FOLKMOOT_MODEL, for example to openai/gpt-5.4-mini, and its key.")
        ]
    models = Models(config.models)
    try:
        problems = (await examine(config, models)).problems
    finally:
        await models.close()
    return [
        fault(f"model {name}", problem, "Mend that in this shell, or in the operator's file.")
        if problem
        else fine(f"model {name}", "any key that it needs is set; no call was made to try it")
        for name, problem in problems.items()
    ]


async def _running(nats_url: str, redis_url: str | None) -> list[Finding]:
    try:
        async with Client.at(nats_url) as client:
            nats = fine("nats", client.where)
            try:
                return [nats, *map(Finding.model_validate, (await client.request("doctor"))["findings"])]
            except FolkmootError as error:
                remedy = "Run `folkmoot serve orchestrator`. If it exits, its last line says why."
                findings = [nats, *await check_streams(client.connection)]
                findings.append(fault("orchestrator", str(error), remedy))
    except Unavailable as error:
        remedy = "Start NATS, or mend the address or the credentials in FOLKMOOT_NATS_URL."
        findings = [fault("nats", str(error), remedy)]
    others = unchecked("services", "only an orchestrator can check them and their keys")
    return [*findings, *await _redis(redis_url), others]


async def _redis(url: str | None) -> list[Finding]:
    if not url:
        return [
            unchecked("redis", "no orchestrator checked it", "Set FOLKMOOT_REDIS_URL to check it from here.")
        ]
    try:
        pipe = Pipe(url)
        await pipe.open()
    except FolkmootError as error:
        return [fault("redis", str(error), "Start Redis, or mend FOLKMOOT_REDIS_URL.")]
    try:
        return await check_redis(pipe)
    finally:
        await pipe.close()
