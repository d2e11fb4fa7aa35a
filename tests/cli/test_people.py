import getpass
import json
import os
import pty
import signal
from contextlib import contextmanager

import pytest

import folkmoot
from folkmoot.client.answers import exactly, understood
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.testing.instances import instance_of
from folkmoot_services.cli.live.transcript import Transcript
from folkmoot_services.local.choice import Choice
from folkmoot_services.local.locks import lock
from folkmoot_services.local.resuming import as_it_began
from tests.cli.conftest import write_operators_file
from tests.cli.test_commands import read_until
from tests.support.model_server import Reply, schema_of
from tests.support.outsider import Outsider

CLERK = {"pattern": "single", "agents": [{"name": "Clerk", "tools": ["refund"]}]}


@pytest.fixture
def client(remote):
    with Outsider(remote.env["FOLKMOOT_NATS_URL"]) as client:
        yield client


def refunds(shell, *orders):
    """The model asks for these refunds at once, and then repeats what it was told."""
    (shell.folder / "clerk.json").write_text(json.dumps(CLERK))
    calls = [(order, "refund", json.dumps({"order": order, "amount": 120})) for order in orders]

    def respond(body):
        told = [message["content"] for message in body["messages"] if message["role"] == "tool"]
        return "\n".join(told) if told else Reply(tool_calls=calls)

    shell.model.respond = respond


@contextmanager
def at_terminal(shell, *arguments):
    """Gives the process, and a way to wait for a prompt and type at it."""
    terminal, device = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    process = shell.start(*arguments, env={"TERM": "xterm", "COLUMNS": "200", "NO_COLOR": "1"}, **streams)
    os.close(device)

    def at(prompt, typed=""):
        shown = read_until(terminal, prompt)
        os.write(terminal, typed.encode())
        return shown

    try:
        yield process, at
    finally:
        os.close(terminal)


def test_a_terminal_takes_several_calls_in_turn_to_edit_deny_and_approve(remote, client):
    refunds(remote, "A", "B", "C")
    with at_terminal(remote, "run", "clerk.json", "Hi", "--id", "in-turn") as (process, at):
        assert '"amount": 120' in at("[e]dit: ", "e\n")
        at('order ["A"]: ', "007\n")
        at("amount [120]: ", "20\n")
        assert '"order": "007"' in at("[e]dit: ", "y\ny\n")  # the second is typed before its call is shown
        assert '"order": "B"' in at("[e]dit: ", "n\n")
        at("Why? (optional): ", "Too late\n")
        at("[e]dit: ", "yes\n")
        at("completed")
        assert process.wait() == 0
    output = client.result("in-turn")["output"]
    assert all(part in output for part in ("Refunded 20 for 007", "denied: Too late", "Refunded 120 for C"))
    assert {answer["by"] for answer in client.journal("in-turn", "answer")} == {getpass.getuser()}


def test_a_word_meant_for_a_call_answered_elsewhere_never_approves_the_next(remote, client):
    refunds(remote, "A", "B")
    with at_terminal(remote, "run", "clerk.json", "Hi", "--id", "swapped") as (process, at):
        at("[e]dit: ")
        first, _ = client.status("swapped", "waiting")["questions"]
        client.ask("answer", {"id": "swapped", "question": first["id"], "answer": False})
        assert "answered from elsewhere" in at("Press Enter", "y\n")
        at("[e]dit: ")
        process.send_signal(signal.SIGINT)
        at("cancelled")
        assert process.wait() == 1
    assert not [answer for answer in client.journal("swapped", "answer") if answer["answer"]]


def test_with_no_terminal_a_run_says_how_to_answer_and_a_call_must_be_named(remote):
    refunds(remote, "A")
    run = remote.start("run", "clerk.json", "Hi", "--id", "unattended")
    command = next(line for line in run.stderr if "--approve" in line).strip()
    assert command in remote("ls", "--status", "waiting").stdout
    assert command in remote("show", "unattended").stdout
    refusal = remote("answer", "unattended", "yes", status=2).stderr
    assert '"order": "A"' in refusal and "name its question" in refusal
    remote(*command.split()[1:])
    assert run.communicate()[0] == "Refunded 120 for A\n"
    [listed] = (line for line in remote("agents").stdout.splitlines() if line.startswith("refund"))
    assert listed.split()[1:3] == ["1", "0"] and "Needs approval" in listed


def test_a_retry_and_a_fork_from_a_shown_step_pay_only_for_what_is_new(remote, client):
    spent = client.run({"pattern": "pipeline", "limits": {"max_calls": 2}})
    retried = json.loads(remote("retry", spent["id"], "--max-calls", "9", "--watch", "--json").stdout)
    assert (retried["status"], retried["usage"]["calls"]) == ("completed", 1)
    assert "kept · step 2.1" in remote("show", retried["id"]).stdout
    fork = client.result(remote("fork", retried["id"], "2.1", "--answer", "Mine.").stdout.strip())
    assert (fork["details"]["stages"][1]["output"], fork["usage"]["calls"]) == ("Mine.", 1)


async def test_a_conversation_is_steered_from_the_shell_and_from_python(remote):
    team = {
        "pattern": "conversation",
        "options": {"tasks": [{"id": "a", "description": "Sign", "person": True}]},
    }
    remote.model.respond = lambda body: json.dumps(instance_of(schema_of(body), "Filed.") | {"feedback": []})
    async with folkmoot.connect(remote.env["FOLKMOOT_NATS_URL"]) as client:
        handle = await client.submit(team, "Go")
        remote("task", "add", handle.id, "File it", "--task", "b", "--after", "a")
        remote("feedback", handle.id, "Use blue ink.", "--task", "b", "--key", "once")
        assert not await handle.feedback("Use blue ink.", task="b", key="once")
        assert await handle.signal("complete_task", task="a", result="Signed.")
        assert "Signed." in (await handle.result()).output
    assert all(part in str(remote.model.requests[-1]) for part in ("File it", "Use blue ink."))


async def test_an_answer_from_another_shell_brings_back_the_runs_model_and_modules(local):
    (elsewhere := local.folder / "elsewhere").mkdir()
    write_operators_file(elsewhere)
    local("submit", "check_first", "Hi", "--id", "later", env={"FOLKMOOT_CONFIG": "elsewhere/folkmoot.yaml"})
    (await lock(local.home.supervisor, shared=True)).close()
    local("answer", "later", "Ship", env={"FOLKMOOT_MODEL": "", "FOLKMOOT_MODEL_URL": ""})
    local.model.wait_for(1)
    assert local.model.requests[0]["messages"][-1]["content"] == "ship"


@pytest.mark.parametrize(
    ("now", "then", "model", "expected"),
    [
        ({}, Choice("house", "then"), None, ("house", "then", None)),
        ({"model": "house", "model_url": "now"}, Choice("house", "then"), None, ("house", "now", None)),
        ({"model": "other"}, Choice("house", "then"), None, ("other", None, None)),
        ({}, Choice("local/a/b"), "openai/c", (None, None, "local/a/b")),
        ({}, Choice("openai/c"), None, (None, None, "openai/c")),
        ({}, Choice("openai/c"), "local/a/b", (None, None, "local/a/b")),
    ],
)
def test_a_run_goes_on_with_its_own_model_unless_the_environment_says_otherwise(now, then, model, expected):
    settings, offered = as_it_began(Settings(**now), then, model)
    assert (settings.model, settings.model_url, offered) == expected


def test_a_choice_goes_by_its_number_only_where_no_choice_is_a_number():
    words, numbers = ({"kind": "question", "choices": choices} for choices in (["Ship", "Hold"], ["2", "5"]))
    assert [understood(words, typed) for typed in ("2", " ship")] == ["Hold", "Ship"]
    assert understood(numbers, "2") == "2"
    with pytest.raises(InvalidInput, match="unknown choice"):
        understood(numbers, "1")


def test_nothing_in_a_call_is_invisible():
    assert exactly({"to": "é\u200b\x1b\n "}) == '{"to": "é\\u200b\\u001b\\n "}'


@pytest.mark.parametrize(
    ("kind", "op", "output", "shown"),
    [
        ("board", "read", {"news": [{"text": "old"}], "until": 1}, None),
        ("board", "claim", {"task": None}, None),
        ("board", "claim", {"task": {"id": "a", "result": None}}, "took the task 'a'"),
        ("board", "send", {"to": None, "type": "note", "text": "Hi"}, "wrote to everyone"),
        ("judge", "score", {"text": "{}", "data": {"score": 7.5, "issues": []}}, "7.5 out of 10"),
        (
            "judge",
            "vote",
            {"data": {"answer": "a", "confidence": 0.5, "tally": [], "tied": ["a", "b"]}},
            "A tie",
        ),
        ("model", None, {"text": "", "tool_calls": [{"name": "add", "arguments": '{"a":1'}]}, 'add {"a":1'),
    ],
)
def test_steps_are_put_in_words_and_reading_the_board_says_nothing(kind, op, output, shown):
    event = {"type": "step_finished", "step": "1", "agent": "A", "kind": kind, "op": op, "output": output}
    passages = list(Transcript().read(event))
    assert shown in str(passages) if shown else not passages
