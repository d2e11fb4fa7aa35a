"""A stack on the shipped NATS configuration, whose own keys and whose callers' keys can be told apart."""

import json

import pytest

from tests.own_keys.scenes import SERVERS_KEY
from tests.support import fixtures
from tests.support.gateway import TOKENS, http_client, secret_of, start_gateway
from tests.support.servers import telling_stack
from tests.support.stack import SERVICES

model_server, model, collector = fixtures.model_server, fixtures.model, fixtures.collector
client, insider = fixtures.client_user, fixtures.insider


@pytest.fixture(scope="package")
def stack(tmp_path_factory, model_server, collector):
    folder = tmp_path_factory.mktemp("stack")
    stack = telling_stack(folder, model_server.url, collector)
    stack.env |= {
        "OPENAI_API_BASE": model_server.url,
        "OPENAI_API_KEY": SERVERS_KEY,
        "HOUSE_KEY": SERVERS_KEY,
    }
    house = {"model": "house", "url": model_server.url, "api_key_env": "HOUSE_KEY"}
    models = {
        "mock": house | {"own_key": "house"},
        "slow": house | {"own_key": "house", "rpm": 1},
        "closed": house,
        "proxied": {"model": "openai/house", "api_base": model_server.url},
        "unpaid": house | {"own_key": "house", "api_key_env": "NOT_SET"},
    }
    tokens = {name: TOKENS[name] for name in ("alice", "bob")}
    config = {"models": models, "tokens": tokens, "teams": {"desk": {"pattern": "single"}}}
    (folder / "folkmoot.yaml").write_text(json.dumps(config))
    with stack:
        stack.start(" ".join(SERVICES))
        yield stack


@pytest.fixture(scope="package")
def new_gateway(stack):
    return lambda user="gateway": start_gateway(stack, FOLKMOOT_NATS_URL=stack.nats.url_for(user))


@pytest.fixture(scope="package")
def gateway(new_gateway):
    return new_gateway()


@pytest.fixture
def post(gateway, model):
    def post(path, body=None, keys=None, *, by="alice", to=gateway):
        headers = {"Authorization": f"Bearer {secret_of(by)}"} | ({"X-Folkmoot-Keys": keys} if keys else {})
        return http.post(f"{to.url}/v1/{path}", json=body, headers=headers)

    with http_client() as http:
        yield post
