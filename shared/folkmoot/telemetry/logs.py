"""structlog's set-up: JSON, or readable text on a terminal."""

import logging
import sys
from collections.abc import Callable
from typing import Any

import structlog
from structlog.typing import EventDict

from folkmoot.config.settings import env
from folkmoot.errors import InvalidInput
from folkmoot.telemetry.terminal import harmless
from folkmoot.validation import unknown

LEVELS = ("debug", "info", "warning", "error")


class Filters(list[Callable[[Any], Any]]):
    """What each field of a line goes through. It can grow once the operator's file has been read."""

    def __call__(self, _logger: Any, _level: str, line: EventDict) -> EventDict:
        # Folkmoot's own events are fixed words, and the local stack waits for one of them.
        fixed = ("level", "timestamp") if "logger" in line else ("level", "timestamp", "event")
        for key in line.keys() - fixed:
            for change in self:
                line[key] = change(line[key])
        return line


def _for_a_terminal(_logger: Any, _level: str, line: EventDict) -> EventDict:
    return {key: harmless(value) if isinstance(value, str) else value for key, value in line.items()}


def configure_logs(default_level: str = "info") -> Filters:
    level = (env("FOLKMOOT_LOG_LEVEL") or default_level).lower()
    if level not in LEVELS:
        raise InvalidInput(unknown("FOLKMOOT_LOG_LEVEL", level, LEVELS))
    readable, filters = sys.stderr.isatty(), Filters()
    stamp: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if readable else "iso", utc=not readable),
    ]
    # Tracebacks go without local variables, which can hold keys.
    render: list[structlog.typing.Processor] = [
        structlog.processors.format_exc_info,
        filters,
        *([_for_a_terminal] if readable else []),
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if readable
        else structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=[*stamp, *render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*stamp, structlog.stdlib.add_logger_name],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *render],
        )
    )
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    return filters
