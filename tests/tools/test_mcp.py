import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from folkmoot.config.operator import Config
from folkmoot.errors import InvalidInput
from folkmoot.validation import parse
from folkmoot_services.agent_worker import tether
from folkmoot_services.local.servers import free_port
from tests.support.outsider import until
from tests.tools.scenes import CRM_TOKEN, calling, marks_in

SERVER = str(Path(__file__).with_name("crm_server.py"))


class Remote:
    def __init__(self):
        self.port = free_port()
        self.process = None

    def start(self):
        self.process = subprocess.Popen([sys.executable, SERVER, str(self.port)])

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@pytest.fixture(scope="module")
def remote():
    yield (server := Remote())
    server.kill()


@pytest.fixture(scope="module")
def stack(new_stack, remote):
    servers = {
        "crm": {"command": sys.executable, "args": [SERVER], "env": {"ITS_TOKEN": "${CRM_TOKEN}", "N": 1}},
        "far": {
            "url": f"http://127.0.0.1:{remote.port}/mcp",
            "headers": {"Authorization": "Bearer ${CRM_TOKEN}"},
        },
    }
    rules = {"crm.dawdle": {"timeout_s": 0.2}, "far.portrait": {"read_only": False}}
    with new_stack({"mcp_servers": servers, "tools": rules}) as stack:
        stack.start("orchestrator", "agent-worker")
        yield stack


@pytest.fixture
def far(remote):
    if not remote.process or remote.process.poll() is not None:
        remote.start()
    return remote


def test_a_task_waits_for_a_server_that_nobody_has_listed(client, remote):
    team, input = calling("far.authorised")
    kept, misspelt, cancelled = (
        client.submit(team, input),
        client.submit(*calling("far.autorised")),
        client.submit(team, input),
    )
    impatient = client.submit(team | {"limits": {"wait_timeout_s": 0.1}}, input)
    assert "far" in client.status(kept, "waiting")["reason"]
    assert client.ask("cancel", {"id": cancelled})["cancelled"]
    assert client.result(impatient)["stop_reason"] == "wait_timeout_s"
    custom = {"pattern": "single", "agents": [{"name": "A", "function": "nobody"}]}
    assert client.run(custom, input)["status"] == "rejected"
    remote.start()
    assert client.result(kept)["output"] == f"Bearer [redacted] has {7 + len(CRM_TOKEN)} characters"
    assert "did you mean 'far.authorised'" in client.result(misspelt)["error"]["message"]
    assert [result["status"] for result in client.results[cancelled]] == ["cancelled"]


def test_a_whole_command_line_in_command_is_told_of_args():
    with pytest.raises(SystemExit, match="its arguments go in `args`"):
        tether.main("0", "./no-such-server --stdio")


def test_a_call_says_which_run_step_and_attempt_it_is_for(client):
    result = client.run(*calling("crm.origin"))
    assert result["output"] == f"{result['id']} 1.2.1 1"


def test_a_child_gets_only_the_variables_that_the_operator_names(client):
    variables = json.loads(client.run(*calling("crm.environment"))["output"])
    basics = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LC_CTYPE"}
    assert {name: variables[name] for name in variables.keys() - basics} == {
        "ITS_TOKEN": "[redacted]",
        "N": "1",
    }


@pytest.mark.parametrize(
    ("tool", "told"),
    [
        ("crm.portrait", "Here she is\n[image/png data, which cannot be shown]"),
        ("crm.refuse", "no such customer"),
        ("crm.dawdle", "it did not finish in 0.2 s, and may yet take effect"),
    ],
)
def test_pictures_errors_and_timeouts_reach_the_model_as_words(client, tool, told):
    assert client.run(*calling(tool))["output"].endswith(told)


def test_annotations_hold_unless_the_operator_says_otherwise(client, far):
    client.run(*calling("far.pid"))
    read_only = {tool["name"]: tool["read_only"] for tool in client.ask("agents", {})["tools"]}
    assert [read_only[name] for name in ("crm.portrait", "far.portrait", "crm.charge")] == [
        True,
        False,
        False,
    ]


def test_a_call_that_a_proxy_gave_up_on_may_yet_take_effect(client, far):
    assert client.run(*calling("far.dawdle"))["output"].endswith("and may yet take effect")


@pytest.mark.parametrize("tools", [["dawdle", "pid"], ["clog", "pid"]], ids=["a call", "a ping"])
def test_one_lost_request_spoils_no_other_call(client, far, tmp_path, tools):
    lingering = client.submit(*calling("far.linger", marks=tmp_path / "mark"))
    until(lambda: marks_in(tmp_path / "mark"), "the call to begin")
    outputs = [client.run(*calling(f"far.{tool}"))["output"] for tool in tools]
    (tmp_path / "mark").unlink()
    assert (client.result(lingering)["output"], outputs[-1]) == ("stayed", str(far.process.pid))


def test_a_restart_between_calls_spoils_not_even_an_unsafe_one(client, far):
    def pids():
        runs = [client.submit(*calling(f"{server}.pid")) for server in ("crm", "far")]
        return {int(client.result(run)["output"]) for run in runs}

    before = pids()
    for pid in before:
        os.kill(pid, signal.SIGKILL)
    far.process.wait()
    far.start()
    assert pids().isdisjoint(before)


@pytest.mark.parametrize("server", ["crm", "far"])
def test_a_restart_during_a_call_resends_only_what_is_safe(client, far, tmp_path, server):
    results = {}
    for tool in ("charge", "look_up"):
        run = client.submit(*calling(f"{server}.{tool}", marks=tmp_path / tool))
        if server == "far":
            far.process.wait(30)
            far.start()
        results[tool] = client.result(run)["output"], len(marks_in(tmp_path / tool))
    lost = f"Error: {server}.charge: its server went away before it answered, and may yet take effect"
    assert results == {"charge": (lost, 1), "look_up": ("survived", 2)}


def test_a_killed_worker_leaves_no_child_even_one_that_is_stuck(stack, client, tmp_path):
    client.submit(*calling("crm.freeze", marks=tmp_path / "pid"))
    (stuck,) = until(lambda: marks_in(tmp_path / "pid"), "the server to freeze")
    worker = stack.running("agent-worker")
    children = psutil.Process(worker.process.pid).children(recursive=True)
    assert int(stuck) in [child.pid for child in children]
    worker.kill()
    until(lambda: not any(map(lives, children)), "the children to end")


def lives(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("servers", "problem"),
    [
        ({"crm": {}}, "either a `command` or a `url`"),
        ({"crm": {"url": "crm:9000"}}, "must start with http"),
        ({"crm": {"url": "http://crm", "env": ["A"]}}, "go with a `command`"),
        ({"my.crm": {"command": "crm"}}, "cannot name a server"),
        ({"crm": {"command": "crm", "env": ["UNSET_CRM_KEY"]}}, "set UNSET_CRM_KEY"),
    ],
)
def test_a_server_that_is_written_wrongly_is_refused(servers, problem):
    with pytest.raises(InvalidInput, match=problem):
        parse(Config, {"mcp_servers": servers}).mcp_servers["crm"].filled_in()
