"""A back end is one file: here the manual's."""

import sys

import pytest

from folkmoot.models import backends
from folkmoot.models.types import ModelError
from tests.docs.pages import block_with
from tests.models.calls import KEY, SPEAKER, ask


@pytest.fixture
def echo(tmp_path, monkeypatch, offer):
    (tmp_path / "echo.py").write_text(block_with("docs/models.md", "class Echo"))
    monkeypatch.setattr(backends, "__path__", [*backends.__path__, str(tmp_path)])
    yield offer(model="echo/any", usd_per_mtok={"input": 1, "output": 2}, params={"api_key": KEY})
    sys.modules.pop(f"{backends.__name__}.echo", None)


async def test_it_gets_prices_schemas_and_secrecy_from_above(echo):
    reply = await ask(echo, f'{KEY} says {{"next": "bob"}}', json_schema=SPEAKER)
    assert (reply.data, reply.spend.provider) == ({"next": "Bob"}, "echo")
    assert reply.spend.cost_usd == pytest.approx((3 * 1 + 2 * 2) / 1e6)
    assert KEY not in reply.text


async def test_a_task_cannot_name_its_models_unasked(echo):
    with pytest.raises(ModelError, match="must be offered by the operator"):
        await echo.describe("echo/other")
