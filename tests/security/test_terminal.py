import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

from tests.support.model_server import Reply
from tests.support.stack import FOLKMOOT, clean_environment

# The clipboard, an 8-bit control, a bell, backspaces, a reversal of direction, and rich's own markup.
HOSTILE = "\x1b]52;c;eA==\x07 \x9b2J \x08\x08 \u202e [link=x]marked[/link]"
CONTROLS = ("\x1b]52", "\x07", "\x9b", "\x08", "\u202e", "\x1b]8")


def on_a_terminal(*command, **env):
    ours, theirs = pty.openpty()
    env = clean_environment() | {"TERM": "xterm-256color", "COLUMNS": "300", **env}
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # which is how Linux ends it
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def assert_only_text(shown):
    assert "\\u001b]52" in shown and "[link=x]marked" in shown, shown
    assert not [control for control in CONTROLS if control in shown]


def test_no_name_reply_tool_call_or_error_controls_the_terminal(stack, model, tmp_path):
    call = ("1", "note", json.dumps({"text": HOSTILE}))
    replies = [
        Reply(HOSTILE, reasoning=HOSTILE, tool_calls=[call, ("2", HOSTILE, "{}")], chunk_chars=1),
        Reply(HOSTILE, chunk_chars=1),
        Reply(HOSTILE, status=400),
    ]
    model.respond = lambda _: replies.pop(0)
    name = HOSTILE[HOSTILE.index("\u202e") :]  # the rest is refused in a name
    team = {"pattern": "pipeline", "agents": [{"name": name, "tools": ["note"]}, {"name": "Next"}]}
    (file := tmp_path / "team.json").write_text(json.dumps(team))
    for arguments in (["run", file, HOSTILE, "--id", "hostile"], ["show", "hostile"], ["ls"]):
        assert_only_text(on_a_terminal(*FOLKMOOT, *arguments, FOLKMOOT_NATS_URL=stack.nats.url_for("client")))
    assert not replies


def test_no_log_line_controls_the_terminal():
    script = (
        "import logging, sys, structlog;"
        "from folkmoot.telemetry.logs import configure_logs; configure_logs();"
        "structlog.get_logger().info('said', word=sys.argv[1].replace(' ', ''));"
        "logging.error(sys.argv[1], exc_info=ValueError(sys.argv[1]))"
    )
    assert_only_text(on_a_terminal(sys.executable, "-c", script, HOSTILE))
