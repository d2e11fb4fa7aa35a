"""`python`: a sandbox for an agent's own code."""

from folkmoot.errors import FolkmootError
from folkmoot.programs.printout import shortened
from folkmoot.tools.declaring import CallContext, Tool
from folkmoot.tools.threads import kill_if_interrupted

MEMORY_BYTES = 256 * 2**20
OUTPUT_CHARS = 50_000


def python(code: str, context: CallContext) -> str:
    """Run Python, and get what it prints and the value of its last line. It has no files, no network and
    only part of the standard library. Nothing is kept between calls."""
    from pydantic_monty import CollectString, Monty, MontyError, MontyRuntimeError, MontySyntaxError

    printed, seconds = CollectString(), context.timeout_s * 0.8  # in time to give what it has printed
    try:
        with (
            Monty(max_processes=1, request_timeout=context.timeout_s) as pool,
            pool.checkout(
                limits={
                    "max_feed_duration_secs": seconds,
                    "max_total_sleep_secs": seconds,
                    "max_memory": MEMORY_BYTES,
                }
            ) as sandbox,
        ):
            kill_if_interrupted(sandbox.worker_pid)
            value = sandbox.feed_run(code, print_callback=printed)
        return shortened(printed.output + ("" if value is None else str(value)), OUTPUT_CHARS)
    except (MontyRuntimeError, MontySyntaxError) as error:
        problem = error.display("traceback")
    except (MontyError, ValueError) as error:  # ValueError: a number with too many digits to write out
        problem = str(error)
    raise FolkmootError("tool_error", shortened(printed.output + problem, OUTPUT_CHARS))


TOOLS = [Tool(python, "tool", read_only=True, timeout_s=10, concurrency=4)]
