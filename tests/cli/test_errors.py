"""An error says what is wrong, where, and what to do. `local` fails any test that shows a traceback."""

import json
import signal
import socket
from pathlib import Path

import pytest
from click.testing import CliRunner

import folkmoot
from folkmoot.errors import InvalidInput
from folkmoot.models.names import unknown_model
from folkmoot_services.cli import main
from folkmoot_services.cli.advice import advice_on
from folkmoot_services.cli.live.following import follow
from tests.support.model_server import Reply


def refusal(*arguments, **env):
    done = CliRunner().invoke(main, arguments, env=env, catch_exceptions=False)
    assert done.exit_code in (1, 2)
    return done.output


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["init", "x" * 300], "File name too long"),
        (["run", "debate", "what", "is", "this"], "in quotes"),
        (["validate"], "folkmoot init"),
        (["validate", "trip"], "Go to the project's folder"),
        (["validate", "🎉" * 90], "unknown pattern"),
        (["run", "single", "{a: 1}", "--json-input"], "input: not valid JSON"),
        (["retry", "a", "--max-cost-usd", "nan"], "'--max-cost-usd': nan is not a number"),
        (["submit", "single", "--batch", "a.csv", "-o", "b.csv"], "name it b.jsonl"),
    ],
)
def test_a_wrong_argument(arguments, words):
    assert words in refusal(*arguments)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import json\njson.loads('')", "faulty.py:2: JSONDecodeError"),
        ("\nimport absent", "faulty.py:2: ModuleNotFoundError"),
        ("\ndef (", "(faulty.py, line 2)"),
        ("raise SystemExit(3)", "faulty.py:1: SystemExit: 3"),
        (None, "Put it beside this file"),
    ],
)
def test_a_module_that_cannot_be_imported(code, words):
    Path("folkmoot.yaml").write_text("modules: [faulty]")
    if code:
        Path("faulty.py").write_text(code)
    assert words in refusal("validate")


def test_what_a_module_prints_stays_out_of_a_commands_output(local):
    (local.folder / "folkmoot.yaml").write_text("modules: [chatty]")
    (local.folder / "chatty.py").write_text("print('Hello')")
    ran = local("validate", "--json")
    assert (json.loads(ran.stdout)["valid"], ran.stderr) == (True, "Hello\n")


@pytest.mark.parametrize("arguments", [["validate"], ["doctor"], ["run", "single", "Hi"]])
def test_an_operators_file_that_ends_in_yml_is_not_passed_over(arguments):
    Path("folkmoot.yml").write_text("ceilings: {max_calls: 1}")
    assert "rename it to folkmoot.yaml" in refusal(*arguments, FOLKMOOT_DATA_DIR="data")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("agents: [A, B]", "agents[0]: expected keys and values, not text"),
        ("limits:\n  max_calls:5", "put a plain space after the colon"),
        ("limits: '{\"max_calls\":5}'", "expected keys and values, not text\n"),
        ("agents: {A: {}}", "agents: expected a list, not keys and values"),
        ("limits: {max_cost_usd: $2}", "expected a number such as 2.5, with no unit"),
        ("limits: {max_tokens: 10k}", "expected a whole number, with no unit"),
    ],
)
def test_a_value_of_the_wrong_kind(line, words):
    Path("team.yaml").write_text(f"pattern: vote\n{line}")
    assert words in refusal("validate", "team.yaml")


def test_a_model_of_ones_own_without_its_server(monkeypatch):
    monkeypatch.setattr("os.environ", {"FOLKMOOT_MODEL": "llama3"})
    error = InvalidInput(str(unknown_model("llama3", [])))
    assert "set FOLKMOOT_MODEL_URL too" in advice_on(error)


def test_a_team_file_that_is_named_without_its_ending():
    Path("mine.yaml").write_text("pattern: vote")
    assert "write mine.yaml in full" in refusal("validate", "mine")


def test_the_doctor_finds_a_data_folder_that_cannot_be_used():
    Path("file").touch()
    assert "FOLKMOOT_DATA_DIR: cannot use" in refusal("doctor", FOLKMOOT_DATA_DIR="file")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_full_disk(local, options, unbuffered):
    with Path("/dev/full").open("w") as full:
        ran = local("patterns", *options, stdout=full, status=1, env={"PYTHONUNBUFFERED": unbuffered})
    assert ran.stderr == "Error: No space left on device\n"


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("run single - <&-", 2, "is empty"),
        ("codec encode <&-", 2, "not valid JSON"),
        ("run single Hi >&-", 0, ""),
        ("run single - <&- >&- 2>&-", 2, ""),
    ],
)
def test_a_closed_stream_counts_as_dev_null(remote, line, status, words):
    remote.command = ["sh", "-c", f'"$@" {line}', "sh", *remote.command]
    assert words in remote(status=status).stderr


@pytest.mark.parametrize("code", ["press()", "class A:\n    __set_name__ = press\nclass B:\n    a = A()"])
def test_ctrl_c_while_the_command_loads(local, code):
    press = "import signal\npress = lambda *_: signal.raise_signal(signal.SIGINT)\n"
    (local.folder / "click.py").write_text(press + code)
    assert local("patterns", status=1).stderr == "Aborted!\n"


def test_a_server_that_is_down(local):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"FOLKMOOT_NATS_URL": f"nats://127.0.0.1:{closed.getsockname()[1]}"}
        assert "Start the server, or check FOLKMOOT_NATS_URL" in local("ls", env=env, status=1).stderr


def test_an_input_in_the_place_of_the_team(remote):
    assert "The team comes first" in remote("run", "Tabs or spaces?", "debate", status=2).stderr


def test_a_path_is_no_input():
    with pytest.raises(folkmoot.InvalidInput, match="input: is a path"):
        folkmoot.run("single", Path("notes.txt"))


def test_ctrl_c_ends_mcp_while_its_input_is_open(remote):
    server = remote.start("mcp")
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
    assert json.loads(server.stdout.readline())["id"] == 1
    server.send_signal(signal.SIGINT)
    assert (server.stderr.read(), server.wait()) == ("\nAborted!\n", 1)


def test_a_pipe_gets_utf_8_in_any_locale(remote):
    remote.model.respond = lambda body: Reply("Größe 🎉")
    ran = remote("run", "single", "Hi", env={"PYTHONIOENCODING": "latin-1"}, text=False)
    assert ran.stdout == "Größe 🎉\n".encode()


async def test_a_run_that_waits_for_a_tool_outside_its_project(monkeypatch, capsys):
    async def events():
        yield {"type": "status", "run": "r", "status": "waiting", "reason": "no worker is up for: tool-add"}
        yield {"type": "run_ended", "result": {"status": "cancelled"}}

    monkeypatch.setattr("os.environ", {})
    await follow(None, events(), as_json=True)
    assert "Go to the project's folder" in capsys.readouterr().err
    monkeypatch.setattr("os.environ", {"FOLKMOOT_CONFIG": "shop.yaml"})
    await follow(None, events(), as_json=True)
    assert "its module is under `modules`" in capsys.readouterr().err


def test_an_unknown_run(remote):
    assert "`folkmoot ls` lists the runs" in remote("show", "nothing", status=2).stderr
