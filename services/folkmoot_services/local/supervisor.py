"""Keeps the servers and services of a local stack running, and stops them in order."""

import json
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from folkmoot.config.settings import Settings, env
from folkmoot.errors import Unavailable
from folkmoot_services.local.history import remember
from folkmoot_services.local.home import Home, load, save
from folkmoot_services.local.locks import POLL_S
from folkmoot_services.local.servers import NatsServer, RedisServer
from folkmoot_services.local.service_process import Record, ServiceProcess

SERVICES = ("orchestrator", "agent-worker", "blackboard", "judge")
CHOICE_VARIABLE = "FOLKMOOT_LOCAL_CHOICE"  # passed on to joiners unread, which keeps this quick to load
TICK_S = 0.1
START_S = 120
MOST_FAILURES = 5


class Supervisor:
    """Its caller holds the lock on `home.supervisor`. A signal stops it, and a second one at once."""

    def __init__(self, home: Home, on_log: Callable[[str, Record], None]) -> None:
        self._home = home
        self._on_log = on_log
        self._signals = 0
        self._services: list[ServiceProcess] = []
        self._running = ExitStack()
        self._grace_s = Settings.from_env().grace_s
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._on_signal)

    def start(self, base: Mapping[str, str], processes: Sequence[Sequence[str]]) -> None:
        """`base` is the services' environment. Each of `processes` names the services that share one."""
        self._start_servers()
        urls = {"nats_url": self.nats.url, "redis_url": self.redis.url}
        elsewhere = ("FOLKMOOT_NATS_", "FOLKMOOT_REDIS_")  # credentials that are meant for other servers
        environment = {name: value for name, value in base.items() if not name.startswith(elsewhere)}
        environment |= {f"FOLKMOOT_{k.upper()}": v for k, v in urls.items()}
        choice = json.loads(environment.pop(CHOICE_VARIABLE))
        if has_workers := any("agent-worker" in names for names in processes):
            remember(self._home, choice)
        environment.pop("FOLKMOOT_HEALTH_PORT", None)  # they cannot share one
        if (env("FOLKMOOT_LOG_LEVEL") or "").lower() in ("warning", "error"):
            environment["FOLKMOOT_LOG_LEVEL"] = "info"  # the level at which they say that they are ready
        self._running.callback(self._stop_services)
        for names in processes:
            service = ServiceProcess(self._home.services, names, environment)
            service.start()
            self._services.append(service)
        deadline = time.monotonic() + START_S
        while not all(service.ready for service in self._services):
            if self._signals or time.monotonic() > deadline:
                raise Unavailable(f"the services did not get ready; their logs are in {self._home.services}")
            time.sleep(POLL_S)
            for service in self._services:
                if self._has_died(service):
                    raise service.failure()
        save(self._home.state, {**urls, "choice": choice, "has_workers": has_workers})
        # The first thing to go, so that nobody joins between the end of the servers and that of this process.
        self._running.callback(self._home.state.unlink, missing_ok=True)

    def ready_record(self, name: str) -> Record:
        return next(service.ready for service in self._services if service.name == name)

    def watch(self, is_done: Callable[[], bool] = lambda: False) -> None:
        """Restart whatever dies, until a signal comes or `is_done`."""
        while not self._signals and not is_done():
            for server in (self.nats, self.redis):
                if server.process.poll() is not None:
                    self._note_restart(server.program, server.process.returncode)
                    server.start()
            for service in self._services:
                if self._has_died(service):
                    service.failures += 1
                    if service.failures > MOST_FAILURES:
                        raise service.failure()
                    self._note_restart(service.name, service.process.returncode)
                    service.start()
            for _ in range(round(TICK_S / POLL_S)):  # a signal does not cut a sleep short
                time.sleep(0 if self._signals else POLL_S)

    def stop(self) -> None:
        self._running.close()

    def _start_servers(self) -> None:
        """At their last addresses if they can, so that clients from before a crash find them again."""
        home = self._home
        home.evict_orphans()
        before = load(home.addresses)
        self.nats = NatsServer(home.nats, *before.get("nats", ()))
        self.redis = RedisServer(home.redis, *before.get("redis", ()))
        servers = {"nats": self.nats, "redis": self.redis}
        save(home.addresses, {name: (server.port, server.secret) for name, server in servers.items()})
        for server in servers.values():
            server.start()
            self._running.callback(server.stop)

    def _stop_services(self) -> None:
        for service in self._services:
            service.process.terminate()
        deadline = time.monotonic() + self._grace_s + 10
        while left := [service for service in self._services if not self._has_died(service)]:
            if self._signals > 1 or time.monotonic() > deadline:
                for service in left:
                    service.process.kill()
            time.sleep(POLL_S)

    def _has_died(self, service: ServiceProcess) -> bool:
        died = service.process.poll() is not None  # asked first, so that its last words are read
        for record in service.news():
            self._on_log(service.name, record)
        return died

    def _note_restart(self, name: str, status: int) -> None:
        self._on_log(name, {"level": "warning", "event": "it ended; starting it again", "status": status})

    def _on_signal(self, *_: object) -> None:
        self._signals += 1
