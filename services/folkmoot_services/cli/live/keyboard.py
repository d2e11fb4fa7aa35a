"""Reads lines from the terminal without holding up the event loop, so that a prompt can be taken back."""

import asyncio
import os
import sys
import termios

from folkmoot_services.cli.printing import harmless, tell

STDIN, STDERR = 0, 2


def is_attended() -> bool:
    """Whether someone sees a prompt and can type. A job in the background would be stopped by reading."""
    if not (os.isatty(STDIN) and os.isatty(STDERR)):
        return False
    try:
        return os.tcgetpgrp(STDIN) == os.getpgrp()
    except OSError:  # not the controlling terminal, so there is no background
        return True


async def read_line(prompt: str) -> str:
    """Only what is typed after the prompt counts. Raises `EOFError` on Ctrl-D."""
    longest = 4096 if sys.platform == "linux" else 1024  # a terminal drops the rest of a line
    while True:
        termios.tcflush(STDIN, termios.TCIFLUSH)
        print(harmless(prompt), end="", file=sys.stderr, flush=True)
        try:
            line = await _typed(longest)
        except (EOFError, asyncio.CancelledError):
            tell("")
            raise
        if len(line) < longest:
            return line.decode(errors="replace").rstrip("\r\n")
        tell("That is more than a terminal takes in one line. Give it to `folkmoot answer` as an argument.")


async def _typed(most: int) -> bytes:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(STDIN, ready.set)
    try:
        await ready.wait()
    except asyncio.CancelledError:
        termios.tcflush(STDIN, termios.TCIFLUSH)  # or half an answer would reach the shell
        raise
    finally:
        loop.remove_reader(STDIN)
    if not (line := os.read(STDIN, most)).endswith(b"\n"):
        raise EOFError
    return line
