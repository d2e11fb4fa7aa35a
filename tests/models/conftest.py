import pytest

from folkmoot.models.catalog import Models
from folkmoot.models.types import ModelSpec
from tests.models.calls import KEY
from tests.support.model_server import ModelServer


@pytest.fixture(autouse=True)
def the_test_key(monkeypatch):
    monkeypatch.setenv("TEAM_KEY", KEY)


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
async def offer():
    """Makes a catalog that offers one model, as "m"."""
    made = []

    def make(**spec):
        made.append(Models({"m": ModelSpec(**spec)}))
        return made[-1]

    yield make
    for models in made:
        await models.close()


@pytest.fixture(params=["url", "litellm"])
def remote(request, offer, server):
    """Makes a catalog whose model is the mock server, by each way of reaching one."""

    def make(at=server.url, **spec):
        route = (
            {"model": "house", "url": at}
            if request.param == "url"
            else {"model": "openai/house", "api_base": at}
        )
        return offer(**route, api_key_env="TEAM_KEY", **spec)

    return make
