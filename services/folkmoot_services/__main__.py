"""Where the `folkmoot` program starts. It loads next to nothing before it can take Ctrl-C."""

import os
import sys


def main() -> None:
    try:
        _open_closed_streams()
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


if __name__ == "__main__":  # a child process loads this too
    main()
