import json
import os
import pty
import signal
import subprocess
import sys
import threading

import click
import pytest

from folkmoot import codec
from folkmoot_services.cli import COMMANDS, main
from tests.support.model_server import Reply

HOSTILE = "[bold red]x[/] \x1b]0;title\x07 \x1b[2J"


def read_until(terminal, wanted):
    seen = b""
    while wanted.encode() not in seen:
        seen += os.read(terminal, 65536)
    return seen.decode(errors="replace")


def test_help_loads_nothing_heavy():
    script = "import sys; from folkmoot_services.cli import main; main(['-h'], standalone_mode=False)"
    loaded = subprocess.check_output([sys.executable, "-c", f"{script}; print(*sys.modules)"], text=True)
    assert not {"pydantic", "rich", "nats", "asyncio"} & set(loaded.split())


def test_every_command_has_an_example_and_json():
    for name in COMMANDS:
        command = main.get_command(click.Context(main), name)
        for leaf in getattr(command, "commands", {name: command}).values():
            assert "Example" in leaf.help
            has_json = any("--json" in parameter.opts for parameter in leaf.params)
            assert has_json or name in ("schema", "completion"), name  # their output has one form


def test_a_pipe_gets_only_the_output_and_the_run_can_be_read_later(remote):
    remote.model.respond = lambda body: HOSTILE
    trace = "12" * 16
    arguments = ("single", "-", "--id", "piped", "--label", "kind=piped")
    ran = remote("run", *arguments, input="\ufeffGrüße", env={"TRACEPARENT": f"00-{trace}-{'34' * 8}-01"})
    assert (ran.stdout, ran.stderr) == (HOSTILE + "\n", "")

    [run] = json.loads(remote("ls", "--json", "--label", "kind=piped").stdout)
    assert (run["id"], run["input"], run["trace_id"]) == ("piped", "Grüße", trace)
    assert json.loads(remote("ls", "--json", "--search", "GRÜSSE piped").stdout) == [run]
    shown = remote("show", "piped").stdout
    assert "Assistant" in shown and "[bold red]x[/]" in shown and "\x1b" not in shown
    events = [json.loads(line) for line in remote("watch", "piped", "--json").stdout.splitlines()]
    assert [event["seq"] for event in events] == [0, 1, 2, 3]


def test_a_failed_run_exits_1_and_says_why_on_standard_error(remote):
    remote.model.respond = lambda body: Reply("no such luck", status=400)
    ran = remote("run", "single", "Hi", status=1)
    assert ran.stdout == ""
    assert "failed" in ran.stderr and "no such luck" in ran.stderr


def test_a_fault_that_the_stack_finds_is_a_rejection_with_file_and_line(remote):
    (remote.folder / "team.yaml").write_text("pattern: debate\noptions:\n  rouns: 2\n")
    result = json.loads(remote("run", "team.yaml", "Hi", "--json", status=2).stdout)
    assert result["status"] == "rejected"
    assert result["error"]["message"].startswith("team.yaml:3: options.rouns")
    assert not remote.model.requests


def test_a_terminal_shows_text_as_it_streams_and_ctrl_c_cancels(remote):
    remote.model.respond = lambda body: Reply(f"{HOSTILE} so far", reasoning="Pondering", stall=True)
    terminal, device = pty.openpty()
    process = remote.start("run", "single", "Hi", stdout=device, env={"TERM": "xterm", "COLUMNS": "100"})
    os.close(device)
    shown = read_until(terminal, "so far")
    process.send_signal(signal.SIGINT)
    shown += read_until(terminal, "cancelled")
    assert process.wait() == 1
    os.close(terminal)
    remote.model.wait_for_aborted(1)
    assert all(part in shown for part in ("Assistant", "Pondering", "[bold red]x[/]", "Interrupted"))
    assert "\x1b]0;" not in shown and "\x1b[2J" not in shown


PRESS_AGAIN_WHILE_IT_CANCELS = """
from folkmoot.client import running
class Impatient(running.ThreadPoolExecutor):
    def shutdown(self, wait):
        signal.raise_signal(signal.SIGINT)
running.ThreadPoolExecutor = Impatient
"""


@pytest.mark.parametrize("again", ["", PRESS_AGAIN_WHILE_IT_CANCELS], ids=["once", "twice"])
def test_ctrl_c_in_a_script_cancels_its_run(remote, again):
    remote.model.respond = lambda body: Reply(gate=threading.Event())
    remote.command = [sys.executable, "-c"]
    script = remote.start(f"import folkmoot, signal\n{again}\nfolkmoot.run('single', 'Hi')")
    remote.model.wait_for(1)
    script.send_signal(signal.SIGINT)
    said = script.communicate()[1].splitlines()
    assert said[-1] == "KeyboardInterrupt"
    assert said.count("KeyboardInterrupt") == 1 + bool(again)
    remote.model.wait_for_aborted(1)


def test_a_submitted_run_goes_on_until_it_is_cancelled(remote):
    remote.model.respond = lambda body: Reply(gate=threading.Event())
    id = remote("submit", "single", "Hi").stdout.strip()
    remote.model.wait_for(1)
    assert json.loads(remote("cancel", id, "--json").stdout) == {
        "id": id,
        "cancelled": True,
        "status": "cancelled",
    }


def test_tailing_the_bus_takes_nothing_from_the_workers(remote):
    tail = remote.start("codec", "tail")
    assert "Listening" in tail.stderr.readline()
    assert remote("run", "single", "Hi").stdout == "Reply number 1.\n"
    messages = map(json.loads, tail.stdout)
    order = next(message for message in messages if ".work." in message["subject"])
    assert order["frame"]["type"] == "TASK"


def test_a_frame_survives_its_json_form_and_a_cut_one_is_bad_input(local):
    frame = codec.encode(codec.MessageType.TASK, codec.Priority.LOW, "a", ("b",), {"bytes": b"\0"})
    as_json = local("codec", "decode", input=frame, text=False).stdout
    assert local("codec", "encode", input=as_json, text=False).stdout == frame
    assert local("codec", "decode", input=frame[:-3], text=False, status=2).stderr.startswith(b"Error: ")
