"""Files that come with a message."""

from io import BytesIO, TextIOWrapper
from itertools import count

from folkmoot.client.documents import tidied
from folkmoot.errors import InvalidInput
from folkmoot.task import Document


class Attachments:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def add(self, name: str | None, data: bytes) -> None:
        """A chat may hold the same file twice, or two of one name."""
        try:
            text = TextIOWrapper(BytesIO(data), "utf-8-sig").read()
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            raise InvalidInput("not UTF-8 text; save it as such, or send the text that it holds")
        text, name = tidied(text), tidied(name or "").strip()[:180] or "file"
        names = (f"{name} ({number})" if number > 1 else name for number in count(1))
        self._texts[next(one for one in names if self._texts.get(one, text) == text)] = text

    @property
    def documents(self) -> list[Document]:
        return [Document(name=name, text=text) for name, text in self._texts.items()]
