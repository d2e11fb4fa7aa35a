"""One stack, one scripted model and two gateways, for this folder and those below it."""

from contextlib import ExitStack

import pytest

from tests.support import fixtures
from tests.support.gateway import http_client, secret_of, stack_for_gateways, start_gateway

model_server, model, http = fixtures.model_server, fixtures.model, fixtures.http

TEAMS = {
    "desk": {"pattern": "single"},
    "help desk": {
        "pattern": "single",
        "description": "Asks.",
        "agents": [{"name": "Clerk", "tools": ["ask_user"]}],
    },
    "refunds": {"pattern": "single", "agents": [{"name": "Clerk", "tools": ["refund"]}]},
}


@pytest.fixture(scope="session")
def stack(tmp_path_factory, model_server):
    config = {
        "models": {
            "mock": {"model": "mock", "url": model_server.url, "usd_per_mtok": {"input": 1, "output": 2}}
        },
        "teams": TEAMS,
        "budgets": {"small": {"per": "month", "max_calls": 2}, "large": {"per": "month", "max_calls": 9999}},
        "modules": ["tests.gateway.shop"],
        "tools": {"refund": {"approval": "required"}},
    }
    with stack_for_gateways(tmp_path_factory.mktemp("stack"), model_server.url, config) as running:
        yield running


@pytest.fixture(scope="session")
def gateway(stack):
    """The URL of a gateway with no tokens."""
    return start_gateway(stack).url


@pytest.fixture(scope="session")
def guarded(stack):
    """The URL of a gateway with `TOKENS`."""
    return start_gateway(
        stack,
        FOLKMOOT_CONFIG="guarded.yaml",
        FOLKMOOT_HTTP_URL="https://teams.example:443/",
        FOLKMOOT_HTTP_TOKEN=secret_of("operator"),
    ).url


@pytest.fixture
def http_as(guarded, model):
    """`http_as("alice")` is a client of the guarded gateway with that token."""
    with ExitStack() as clients:
        yield lambda name: clients.enter_context(http_client(guarded, name))
