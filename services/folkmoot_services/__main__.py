"""Where the `folkmoot` program starts. It loads next to nothing before it can take Ctrl-C."""

import io
import os
import sys


def main() -> None:
    try:
        _open_closed_streams()
        _let_any_text_be_printed()
        from folkmoot_services import cli

        cli.main()
    except KeyboardInterrupt:  # once click runs, it says the same
        sys.exit("Aborted!")
    except RuntimeError as error:  # as Python 3.11 wraps a Ctrl-C that comes while it builds a class
        if not isinstance(error.__cause__, KeyboardInterrupt):
            raise
        sys.exit("Aborted!")


def _open_closed_streams() -> None:
    """As if on /dev/null. Left closed, a stream's number would go to the next file or socket."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            lowest_free = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(lowest_free, True)
            setattr(sys, name, os.fdopen(lowest_free, mode))


def _let_any_text_be_printed() -> None:
    """Whatever the locale, a pipe gets UTF-8. A terminal gets an escape for what it cannot show."""
    if isinstance(out := sys.stdout, io.TextIOWrapper):
        if out.isatty():
            out.reconfigure(errors="backslashreplace")
        else:
            out.reconfigure(encoding="utf-8", errors=out.errors)


if __name__ == "__main__":  # a child process loads this too
    main()
