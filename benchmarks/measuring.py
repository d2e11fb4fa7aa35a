"""Runs the systems in turn, counts the CPU of all their processes, and checks that they did the work."""

import json
import resource
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import psutil

from benchmarks.contenders import CONTENDERS, OURS, TRACED
from benchmarks.driver import BenchmarkError
from benchmarks.environments import HERE, plain_environment, python_for
from benchmarks.workloads import BY_NAME, WORKLOADS

SETTLE_S = 0.5  # acknowledgements, writes and spans that trail the last result are part of the cost
OPEN_FILES = 8192  # fan-out holds a socket for each call


@dataclass(frozen=True)
class Sample:
    wall_s: float
    cpu_s: dict[str, float]  # by process


Samples = dict[str, dict[str, list[Sample]]]  # by workload and then by contender


def measure(workloads: list[str], contenders: list[str], repeat: int) -> Samples:
    pythons = {key: python_for(CONTENDERS[key].requirements) for key in contenders}
    samples: Samples = {name: {key: [] for key in contenders if _takes_part(key, name)} for name in workloads}
    with ExitStack() as stack:
        url = stack.enter_context(model_server())
        drivers = {}
        for key, python in pythons.items():
            if any(key in taking_part for taking_part in samples.values()):
                child = _child(python, f"benchmarks.systems.{CONTENDERS[key].module}", key, f"{url}/v1")
                drivers[key] = _Driver(key, stack.enter_context(child), url)
        for name, taking_part in samples.items():
            for number in range(repeat + 1):
                print(f"{name}: {f'{number} of {repeat}' if number else 'warm-up'}", file=sys.stderr)
                for key in reversed(taking_part) if number % 2 else taking_part:
                    sample = drivers[key].sample(name if number else f"{name}-warm-up")
                    if number:
                        taking_part[key].append(sample)
    return samples


def _takes_part(key: str, workload: str) -> bool:
    only = CONTENDERS[key].only
    return workload in only if only else WORKLOADS[workload].peers or key == OURS


def allow_many_sockets() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))


@contextmanager
def model_server() -> Iterator[str]:
    allow_many_sockets()
    with _child(Path(sys.executable), "benchmarks.model_server") as server:
        assert server.stdout
        if not (url := server.stdout.readline().strip()):
            raise BenchmarkError("the model server did not start")
        yield url


def ask_model_server(url: str, path: str) -> Any:
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.request("POST", path)
        return json.load(connection.getresponse())


class _Driver:
    def __init__(self, key: str, process: subprocess.Popen[str], model_url: str) -> None:
        self._key = key
        self._process = process
        self._ask_model = partial(ask_model_server, model_url)
        self._names = {pid: name for name, pid in self._hear(key)["processes"].items()}

    def sample(self, workload: str) -> Sample:
        assert self._process.stdin
        doing = f"{self._key}, {workload}"
        self._ask_model(f"/begin/{workload}")
        before = self._cpu_s()
        print(workload, file=self._process.stdin, flush=True)
        wall_s = self._hear(doing)["wall_s"]
        time.sleep(SETTLE_S)
        cpu_s = {name: seconds - before[name] for name, seconds in self._cpu_s().items()}
        if (seen := self._ask_model("/ledger")) != (due := BY_NAME[workload].ledger(self._key == TRACED)):
            raise BenchmarkError(f"{doing}: the model server saw {seen}, not {due}")
        return Sample(wall_s, cpu_s)

    def _hear(self, doing: str) -> Any:
        assert self._process.stdout
        message = json.loads(self._process.stdout.readline() or '{"error": "its process ended"}')
        if "error" in message:
            raise BenchmarkError(f"{doing}: {message['error']}")
        return message

    def _cpu_s(self) -> dict[str, float]:
        """Of the driver, which is the client, and of each of its children with all below it."""
        client = psutil.Process(self._process.pid)
        seconds = defaultdict(float, client=_cpu_s(client))
        for child in client.children():
            name = self._names.get(child.pid, "other")
            seconds[name] += sum(map(_cpu_s, [child, *child.children(recursive=True)]))
        return seconds


def _cpu_s(process: psutil.Process) -> float:
    """With its children that have ended, so that nothing is lost when one does."""
    with suppress(psutil.NoSuchProcess):
        times = process.cpu_times()
        return times.user + times.system + times.children_user + times.children_system
    return 0


@contextmanager
def _child(python: Path, module: str, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    """It stops its own servers once its input ends."""
    with subprocess.Popen(
        [python, "-m", module, *arguments],
        cwd=HERE.parent,
        env=plain_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,  # Ctrl-C must not take a system's servers from under it
    ) as process:
        try:
            yield process
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            with suppress(BrokenPipeError):
                process.communicate()
            raise
