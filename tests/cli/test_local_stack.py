import json
import signal
import stat
import threading
import time

import httpx2
import pytest

import folkmoot
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.models.names import DEFAULT_LOCAL_MODEL
from folkmoot_services.local.choice import Choice
from folkmoot_services.local.history import choice_at
from folkmoot_services.local.locks import is_held, lock
from tests.support.model_server import Reply


def nothing_runs(shell):
    return shell.pid_files() and not any(map(is_held, shell.pid_files()))


def test_two_that_start_at_once_share_a_stack_which_the_last_one_stops(local):
    gates = {"first": threading.Event(), "second": threading.Event()}
    local.model.respond = lambda body: Reply("Done", gate=gates[body["messages"][-1]["content"]])
    runs = {name: local.start("run", "single", name) for name in gates}
    local.model.wait_for(2)

    refusal = local("run", "single", "Hi", env={"FOLKMOOT_MODEL": "other"}, status=2).stderr
    assert "the model mock" in refusal and "the model other" in refusal
    assert "the model other" in local("doctor", env={"FOLKMOOT_MODEL": "other"}).stdout
    for name, gate in gates.items():
        assert local.home.is_up() and stat.S_IMODE(local.home.state.stat().st_mode) == 0o600
        gate.set()
        assert runs[name].communicate() == ("Done\n", "")
    assert nothing_runs(local)
    assert stat.S_IMODE(local.home.folder.stat().st_mode) == 0o700
    secrets = [local.home.addresses, *local.home.folder.glob("*/server.conf")]
    assert {stat.S_IMODE(file.stat().st_mode) for file in secrets} == {0o600}


async def test_submit_leaves_the_stack_up_until_its_run_ends_and_reading_starts_no_worker(local):
    gate = threading.Event()
    local.model.respond = lambda body: Reply("Done", gate=gate)
    local("submit", "single", "Hi")
    assert local.home.is_up()
    gate.set()
    (await lock(local.home.supervisor, shared=True)).close()
    assert nothing_runs(local)
    assert not local.home.state.exists()  # or a command could have joined it in its last moment

    listed = local("ls", "--json", env={"FOLKMOOT_MODEL": "", "FOLKMOOT_MODEL_URL": ""})
    assert ([run["status"] for run in json.loads(listed.stdout)], listed.stderr) == (["completed"], "")
    assert '["orchestrator"]' in (local.home.services / "orchestrator.log").read_text()
    assert nothing_runs(local)


def test_a_run_outlives_its_supervisor_and_the_orphans_are_cleared(local):
    local.model.respond = lambda body: Reply(
        "Done", gate=threading.Event() if len(local.model.requests) == 1 else None
    )
    (config := local.folder / "folkmoot.yaml").write_text("retention_days: 3\n")
    run = local.start("run", "single", "Hi", env={"FOLKMOOT_LEASE_S": "1"})
    local.model.wait_for(1)
    config.write_text("retention_days: 4\n")
    local.kill("supervisor.pid")
    assert run.communicate()[0] == "Done\n"
    assert nothing_runs(local)
    # The new stack has read the edit, so it must not pass for the earlier version.
    assert choice_at(local.home, time.time())["digest"] == Choice.of(Settings(config=config)).digest


def test_a_service_that_cannot_start_says_why(local):
    (local.folder / "folkmoot.yaml").write_text("retention_days: 3\nmodles: {}\n")
    assert "folkmoot.yaml:2: modles: unknown field" in local("run", "single", "Hi", status=2).stderr
    assert nothing_runs(local)


def test_up_restarts_what_dies_serves_python_and_stops_on_ctrl_c(local, monkeypatch):
    up = local.start("up", "--json")
    records = map(json.loads, up.stdout)
    addresses = next(record for record in records if record["event"] == "up")
    assert addresses["nats_url"].startswith("nats://")
    local.kill("redis/server.pid")
    local.kill("services/agent-worker.pid")
    assert next(record for record in records if record["event"] == "ready")["service"] == "agent-worker"

    monkeypatch.chdir(local.folder)
    monkeypatch.setattr("os.environ", local.env)
    assert folkmoot.run("single", "Hi").output == "Reply number 1."
    (run,) = httpx2.get(f"{addresses['http_url']}/v1/runs", trust_env=False).json()["runs"]
    assert run["input"] == "Hi"
    up.send_signal(signal.SIGINT)
    assert sum(record["event"] == "stopping" for record in records) == 5
    assert up.wait() == 0
    assert nothing_runs(local)


@pytest.mark.parametrize(
    ("asked", "model", "settled"),
    [
        (Choice(), None, Choice(DEFAULT_LOCAL_MODEL)),
        (Choice(), "openai/a", Choice("openai/a")),
        (Choice("house", "http://127.0.0.1/v1"), "local/a/b", Choice("local/a/b")),
        (Choice("openai/a"), "openai/b", Choice("openai/a")),
        (Choice(config_has_models=True), None, Choice(config_has_models=True)),
    ],
)
def test_a_new_stack_offers_the_model_that_was_asked_for(asked, model, settled):
    assert asked.settled(model) == settled


def test_a_joiner_never_gets_another_model_silently(capsys):
    running = Choice("house", "http://user:secret@127.0.0.1:1/v1", "/a.yaml", "1")
    for asked in (
        Choice("house"),
        Choice("house", "http://127.0.0.1:2/v1"),
        Choice(config="/a.yaml", digest="2"),
    ):
        with pytest.raises(InvalidInput, match="already running"):
            asked.check(running, None)
    Choice().check(running, None)
    assert "the model house at http://127.0.0.1:1/v1" in capsys.readouterr().err


@pytest.mark.parametrize("edited", ["folkmoot.yaml", "team.yaml", "tools.py", "package/more.py"])
def test_a_joiner_never_gets_an_earlier_team_or_tool_silently(tmp_path, edited):
    (tmp_path / "package").mkdir()
    for name in ("team.yaml", "tools.py", "package/more.py", "unrelated.py"):
        (tmp_path / name).touch()
    (config := tmp_path / "folkmoot.yaml").write_text("teams: {a: team.yaml}\nmodules: [tools, package]\n")
    settings = Settings(config=config, model="house")
    running = Choice.of(settings)
    (tmp_path / "unrelated.py").write_text("# edited")
    Choice.of(settings).check(running, None)
    with (tmp_path / edited).open("a") as file:
        file.write("# edited")
    with pytest.raises(InvalidInput, match="an earlier version"):
        Choice.of(settings).check(running, None)
