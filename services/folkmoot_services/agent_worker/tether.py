"""A script that runs a command, and ends its whole process group when the worker has gone, even by kill -9.

Closing a server's input is not enough, as one that is busy or careless does not notice.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def main(worker: str, *command: str) -> None:
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        advice = "; `command` is the program alone, and its arguments go in `args`" * (" " in command[0])
        sys.exit(f"cannot run {command[0]}: {error.strerror}{advice}")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the group gets it, and this must be the last to go
    os.close(0)
    os.close(1)
    while server.poll() is None and os.getppid() == int(worker):
        with suppress(subprocess.TimeoutExpired):
            server.wait(0.5)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
