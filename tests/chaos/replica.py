"""A service in a forked process, which starts in a fraction of the time, with a saboteur at its fault points.

A trap is a folder named after a point. Whichever process reaches the point takes the first file in it, and
does what that is named: `pass`, `crash`, `freeze` or `cut`.
"""

import json
import multiprocessing
import os
import shutil
import signal
from functools import partial
from importlib.resources import files
from pathlib import Path

from folkmoot.bus import faults
from folkmoot.store import scripts
from folkmoot_services.serve import SERVICES, serve

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *(target.partition(":")[0] for target in SERVICES.values()),
        *(
            "folkmoot_services.orchestrator.patterns",
            "folkmoot.telemetry.export",
            "folkmoot.models.backends.direct",
        ),
        *("folkmoot.models.structured", "opentelemetry.exporter.otlp.proto.http.trace_exporter"),
        *("pytest", __name__),  # each child imports the parent's main module again
    ]
)


class Replica:
    def __init__(self, names, env, folder, log, *, fenced=True):
        self.names = names
        self.log = log
        log.touch()
        self.process = FORKS.Process(target=_live, args=(names, env, folder, log, fenced), daemon=True)
        self.process.start()

    @property
    def alive(self):
        return self.process.exitcode is None

    def said(self, event=None):
        records = [json.loads(line) for line in self.log.read_text().split("\n")[:-1] if line[:1] == "{"]
        return [record for record in records if event in (None, record["event"])]

    def signal(self, number):
        if self.alive:
            os.kill(self.process.pid, number)


def _live(names, env, folder, log, fenced):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    if (traps := folder / "traps").exists():
        faults.watcher = partial(_spring, traps)
    if not fenced:
        _break_fencing(log.with_suffix(".store"))
    serve(names)


def _spring(traps, point):
    try:
        first = min(os.listdir(f"{traps}/{point}"))  # noqa: PTH208  this runs at every point
        Path(traps, point, first).unlink()
    except (FileNotFoundError, ValueError):
        return
    match first.partition(".")[2]:
        case "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        case "freeze":
            os.kill(os.getpid(), signal.SIGSTOP)
        case "cut":
            raise ConnectionResetError("cut by the test")


def _break_fencing(copy):
    """This process loads scripts in which any epoch owns a run."""
    shutil.copytree(files("folkmoot.store") / "lua", copy / "lua")
    prelude = copy / "lua/prelude.lua"
    assert prelude.read_text().count("'epoch') == epoch") == 1
    prelude.write_text(prelude.read_text().replace("'epoch') == epoch", "'epoch') ~= false"))
    scripts.files = lambda _: copy
