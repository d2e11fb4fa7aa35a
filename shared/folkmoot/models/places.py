"""An error says where its model is served, which the operator needs and a gateway's token may not learn."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from folkmoot.models.keys import HIDDEN, Scrubber
from folkmoot.models.types import ModelError

_LONGEST_ERROR = 1000
_PLACED = re.compile(r"(Model .+?) at (https?://.+?): (.*)")
_ADDRESS = r"https?://\S+|\('[\da-f.:]+', \d+[\d, ]*\)"  # a redirect's target; a socket's, as Python shows it


@contextmanager
def placed_errors(name: str, place: str, scrubber: Scrubber) -> Iterator[None]:
    """Make an error say which model failed, on one line, without a key."""
    try:
        yield
    except ModelError as error:
        # Scrubbed before it is shortened, or half a key could stay.
        words = scrubber.error(str(error))[:_LONGEST_ERROR]
        words = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", words).strip()
        error.args = (f"Model {name!r}{place}: {words}",)
        error.__cause__ = error.__context__ = None
        raise


def without_place(message: str) -> str:
    """For a message of `placed_errors`. The words of a provider or a library may repeat the address."""
    if not (placed := _PLACED.match(message)):
        return message
    model, url, words = placed.groups()
    host = re.escape(urlsplit(url).hostname or url)
    words = re.sub(rf"{_ADDRESS}|(?<![\w.-]){host}(?![\w-])(:\d+)?", HIDDEN, words, flags=re.IGNORECASE)
    return f"{model}: {words}"
