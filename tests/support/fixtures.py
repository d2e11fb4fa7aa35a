"""A folder's conftest names those that it wants, and so has servers that no other folder's stack calls."""

import pytest

from tests.support.gateway import http_client
from tests.support.model_server import ModelServer
from tests.support.outsider import Outsider


@pytest.fixture(scope="session")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server):
    """As new. Set `model.respond` to script it."""
    model_server.reset()
    return model_server


@pytest.fixture(scope="session")
def collector():
    from tests.support.collector import Collector  # gRPC is slow to import

    with Collector() as running:
        yield running


@pytest.fixture
def http(gateway, model):
    with http_client(gateway) as client:
        yield client


@pytest.fixture
def client_user(stack, model):
    """For a stack on the shipped NATS configuration, as is `insider`, who is its user `service`."""
    with Outsider(stack.nats.url_for("client")) as outsider:
        yield outsider


@pytest.fixture
def insider(stack):
    with Outsider(stack.nats.url) as outsider:
        yield outsider
