"""Reads a task's documents on the caller's machine. The stack gets their texts, and never a path."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from unicodedata import normalize

from click import unstyle

from folkmoot.errors import InvalidInput
from folkmoot.task import MAX_TASK_BYTES, Document
from folkmoot.validation import parse

Source = str | os.PathLike[str] | Document | Mapping[str, str]
Documents = Source | Iterable[Source]

MAX_FILES = 10_000
_HIDDEN_ON_WINDOWS = ("desktop.ini", "thumbs.db", "~$")
_WAY_OUT = "save it as plain text in UTF-8, or leave it out"


def read_documents(given: Documents) -> list[Document | Mapping[str, str]]:
    """From texts by name, a path, or a list of paths and documents. A path is of a file or a folder."""
    if isinstance(given, Mapping):
        return [{"name": name, "text": text} for name, text in given.items()]
    alone = isinstance(given, Document | str) or not isinstance(given, Iterable)
    sources = [given] if alone else list(given)  # type: ignore[arg-type]
    paths = [source for source in sources if isinstance(source, str | os.PathLike)]
    written = [source for source in sources if not isinstance(source, str | os.PathLike)]
    try:
        return [*written, *_read(_named(paths))]  # type: ignore[list-item]
    except OSError as error:
        raise InvalidInput(f"{str(error.filename)[:300]}: {error.strerror}", ("documents",)) from None


def _named(paths: Iterable[str | os.PathLike[str]]) -> dict[Path, str]:
    """Files that would share a name are named from the folder that holds them all."""
    names: dict[Path, str] = {}
    size = 0
    for given in paths:
        if not os.fspath(given) or "\0" in os.fspath(given):  # Path("") is the working folder
            raise InvalidInput(f"{os.fspath(given)[:80]!r} is not a path", ("documents",))
        path = Path(os.path.normpath(Path(given).expanduser().absolute()))  # a link keeps its own name
        is_folder, is_empty = path.is_dir(), True
        for file in _files_in(path) if is_folder else [path]:
            is_empty = False
            if file not in names:
                names[file] = file.relative_to(path).as_posix() if is_folder else file.name
                _check_size(size := size + file.stat().st_size, file)
            if len(names) > MAX_FILES:
                raise _fault(path, f"a task may have {MAX_FILES:,} files", "too_large")
        if path.is_file() and not path.stat().st_size:  # in a folder, an empty file is nothing odd
            raise _fault(path, "the file is empty")
        if is_empty:
            raise _fault(path, "the folder has no files, or only hidden ones")
    namesakes = defaultdict(list)
    for file, name in names.items():
        namesakes[name].append(file)
    for files in namesakes.values():
        if len(files) > 1:
            shared = os.path.commonpath(files)
            names |= {file: file.relative_to(shared).as_posix() for file in files}
    return names


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.lower().startswith((".", *_HIDDEN_ON_WINDOWS)):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files_in(path)
        elif path.is_file():
            yield path


def _read(names: Mapping[Path, str]) -> Iterator[Document]:
    size = 0
    for path, name in names.items():
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_TASK_BYTES - size + 1)  # a pipe has no size to check beforehand
        except UnicodeDecodeError:
            raise _fault(path, f"not UTF-8 text; {_WAY_OUT}") from None
        if "\0" in text:
            raise _fault(path, f"not UTF-8 text, as it holds NUL bytes; {_WAY_OUT}")
        _check_size(size := size + len(text), path)
        try:
            yield parse(Document, {"name": tidied(name), "text": tidied(text)})
        except InvalidInput as error:
            raise _fault(path, str(error)) from None


def tidied(text: str) -> str:
    """macOS stores accents apart from their letters, and a saved log has colour codes in its words."""
    return normalize("NFC", unstyle(text))


def _check_size(size: int, last: Path) -> None:
    if size > MAX_TASK_BYTES:
        raise _fault(last, f"with this file, the task is over {MAX_TASK_BYTES // 2**20} MiB", "too_large")


def _fault(path: Path, problem: str, code: str = "invalid") -> InvalidInput:
    return InvalidInput(f"{path}: {problem}", ("documents",), code)
