"""The tests' stack, in a folder that is thrown away."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

from tests.support.stack import Stack


@contextmanager
def quiet_stack(model_url: str, config: dict[str, Any], **env: str) -> Iterator[Stack]:
    """`config` is the operator's file. No service is started yet, and their logs are not printed."""
    with tempfile.TemporaryDirectory(prefix="folkmoot-bench-") as folder:
        (Path(folder) / "folkmoot.yaml").write_text(json.dumps(config))
        stack = Stack(Path(folder), model_url, **env).__enter__()
        try:
            yield stack
        finally:
            with redirect_stdout(StringIO()):
                stack.__exit__()
