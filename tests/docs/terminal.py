"""A reader's terminal, for blocks that ask questions or stay in the foreground."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

from tests.support.outsider import until

ACTIVATED = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def swapped(text, swaps):
    """With the test's own addresses and files in place of the reader's."""
    for theirs, ours in swaps.items():
        assert theirs in text
        text = text.replace(theirs, str(ours))
    return text


class Terminal:
    """Runs `text` in bash, in the folder and the environment of a `Shell`."""

    def __init__(self, shell, text):
        self._screen, device = pty.openpty()
        self._shown, self._looked_at = b"", 0
        env = shell.env | {"PATH": ACTIVATED, "TERM": "xterm", "COLUMNS": "200", "NO_COLOR": "1"}
        self._bash = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", text],
            cwd=shell.folder,
            env=env,
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), device),
        )
        os.close(device)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._bash.pid, signal.SIGTERM)
        self._bash.wait()
        self._reader.join(60)
        os.close(self._screen)
        print(self.text[-6000:])  # shown if the test failed

    def _read(self):
        with contextlib.suppress(OSError):  # which is how Linux says that all have closed it
            while data := os.read(self._screen, 65536):
                self._shown += data

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*\w", "", self._shown.decode(errors="replace"))

    def wait_for(self, pattern):
        """The next match, after those that were waited for before."""

        def look():
            is_open = self._reader.is_alive()
            found = re.compile(pattern).search(self.text, self._looked_at)
            assert found or is_open, f"it ended before {pattern!r}"
            return found

        found = until(look, pattern, 120)
        self._looked_at = found.end()
        return found

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def finish(self):
        assert self._bash.wait() == 0


def typed(shell, text):
    """Runs a block that has to succeed, and gives what it showed."""
    with Terminal(shell, text) as terminal:
        terminal.finish()
    return terminal.text
