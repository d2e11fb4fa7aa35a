"""Real NATS and Redis, with each service in a process of its own that a test may kill."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from pathlib import Path

import redis

from folkmoot import codec
from folkmoot.store.journals import UNRELATED
from folkmoot_services.local.servers import NatsServer, RedisServer

SERVICES = ("orchestrator", "agent-worker", "blackboard", "judge")
FOLKMOOT = [sys.executable, "-m", "folkmoot_services"]
# So that an operator's file can name modules of the tests.
PYTHONPATH = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))


def clean_environment():
    """Without the settings and keys of whoever runs the tests."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("FOLKMOOT_", "OTEL_"))
        and not name.endswith("_API_KEY")
        and name != "PYTHONDONTWRITEBYTECODE"  # or each process would compile all that it imports
    }


def accept_a_run(pipe, id, holder=""):
    """For tests of the scripts alone: its entry is opaque to them."""
    task = {"fingerprint": "print", "entry": "entry", "card": "card", "needs": "1", "labels": codec.pack([])}
    room = {"rank": 0, "lease": 60, "most_waiting": 10, "most_a_minute": 1000}
    return pipe.script("accept", run=id, holder=holder, **task, **room, **UNRELATED._asdict())


class Service:
    def __init__(self, names, env, cwd):
        self.names = names
        self.lines = []
        self._unread = queue.Queue()
        self.process = subprocess.Popen(
            [*FOLKMOOT, "serve", *names], env=env, cwd=cwd, stderr=subprocess.PIPE, text=True
        )
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stderr:
            for line in self.process.stderr:
                self.lines.append(line)
                self._unread.put(line)
        self._unread.put(None)

    def wait_for_log(self, event, timeout=60):
        while (line := self._unread.get(timeout=timeout)) is not None:
            if line.startswith("{") and (record := json.loads(line))["event"] == event:
                return record
        raise AssertionError(f"{self.names} ended before {event!r}:\n{''.join(self.lines)}")

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.process.wait(30)


class Stack:
    def __init__(self, folder, model_url=None, **env):
        self.folder = folder
        self.nats = NatsServer(folder / "nats")
        self.redis = RedisServer(folder / "redis")
        self.services = []
        self.env = clean_environment() | {
            "FOLKMOOT_NATS_URL": self.nats.url,
            "FOLKMOOT_REDIS_URL": self.redis.url,
            "FOLKMOOT_MODEL": "mock",
            "FOLKMOOT_MODEL_URL": model_url or "",
            "PYTHONPATH": PYTHONPATH,
            **env,
        }

    def __enter__(self):
        self.nats.start()
        self.redis.start()
        return self

    def __exit__(self, *_):
        for service in self.services:
            service.kill()
        self.nats.stop()
        self.redis.stop()
        for service in self.services:
            print(*service.names, "said:\n" + "".join(service.lines[-40:]))  # shown if the test failed

    def start(self, *processes, **env):
        """Start a process for each argument, which names one or more services, and wait until ready."""
        started = [Service(names.split(), self.env | env, self.folder) for names in processes or SERVICES]
        self.services += started
        for service in started:
            service.wait_for_log("ready")
        return started

    def running(self, name):
        return self.replicas(name)[0]

    def replicas(self, name):
        return [s for s in self.services if name in s.names and s.process.poll() is None]

    def store(self):
        return redis.Redis.from_url(self.redis.url)
