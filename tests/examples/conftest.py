import contextlib
import shutil
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer
from tests.support.shell import Shell

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def folkmoot(tmp_path):
    """The command, beside a copy of the examples. Whatever model their pages name is the mock."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    with ModelServer() as model:
        shell = Shell(tmp_path, model, FOLKMOOT_MODEL_URL=model.url, FOLKMOOT_HTTP_PORT="0")
        with contextlib.closing(shell):
            yield shell
