"""A caller's own ids. A run is stored under its space's prefix, so no id can name another space's run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from folkmoot.config.tokens import WHOLE_STACK
from folkmoot.errors import FolkmootError, InvalidInput
from folkmoot.task import MOST_LABELS, SPACE_LABEL, SPACE_PREFIX, is_run_id

_IDS = ("id", "run", "forked_from", "retried_as")
_INNER = ("result", "task", "inherits")
Body = dict[str, Any]


class Space:
    def __init__(self, name: str) -> None:
        self.name = name
        self.prefix = "" if name == WHOLE_STACK else SPACE_PREFIX.format(name)

    def stored(self, id: str) -> str:
        """The id that the rest of the stack knows this run by."""
        if not (is_run_id(id) and is_run_id(self.prefix + id)):
            most = 128 - len(self.prefix)
            raise InvalidInput(
                f"an id is 1 to {most} letters, digits, '_', '-', ':' and single inner dots", ("id",)
            )
        return self.prefix + id

    def labelled(self, labels: dict[str, str]) -> dict[str, str]:
        if not self.prefix:
            return labels
        if SPACE_LABEL in labels:
            raise InvalidInput("the gateway keeps this label for itself", ("labels", SPACE_LABEL))
        if len(labels) >= MOST_LABELS:
            raise InvalidInput(f"at most {MOST_LABELS - 1} labels", ("labels",))
        return labels | {SPACE_LABEL: self.name}

    def shown(self, about: Body) -> Body:
        """A reply, a row of a listing or a result, as its caller knows it. It changes nothing."""
        if not self.prefix:
            return about
        shown = about | {key: self._own(about[key]) for key in _IDS if about.get(key)}
        if labels := about.get("labels"):
            shown["labels"] = {key: value for key, value in labels.items() if key != SPACE_LABEL}
        return shown | {key: self.shown(about[key]) for key in _INNER if about.get(key)}

    def shown_event(self, event: Body) -> Body:
        if event["type"] in ("run_started", "run_ended"):
            return self.shown(event)
        return event | {"run": self._own(event["run"])} if self.prefix else event

    def shown_export(self, export: Body) -> Body:
        entries = list(export["entries"])
        entries[0], entries[-1] = self.shown(entries[0]), self.shown(entries[-1])
        return self.shown(export) | {"entries": entries}

    @contextmanager
    def rewording(self) -> Iterator[None]:
        """Errors of the stack name a run by its stored id."""
        try:
            yield
        except FolkmootError as error:
            error.message = error.message.replace(self.prefix, "")
            error.args = (error.message,)
            raise

    def _own(self, id: str) -> str | None:
        return id.removeprefix(self.prefix) if id.startswith(self.prefix) else None
