"""One stack and one real Chromium. Any error in a page, or any request to another site, fails its test."""

import threading

import pytest

from tests.support import fixtures
from tests.support.browser import chromium
from tests.support.gateway import stack_for_gateways, start_gateway

model_server, model, http = fixtures.model_server, fixtures.model, fixtures.http

TEAMS = {
    "refunds": {"pattern": "single", "agents": [{"name": "Clerk", "tools": ["refund"]}]},
    "travel": {"pattern": "single", "agents": [{"name": "Agent", "tools": ["ask_user"]}]},
}


@pytest.fixture(scope="session")
def stack(tmp_path_factory, model_server):
    mock = {
        "model": "mock",
        "url": model_server.url,
        "own_key": "house",
        "usd_per_mtok": {"input": 10, "output": 20},
    }
    config = {
        "models": {"mock": mock, "other": mock | {"model": "second"}},
        "teams": TEAMS,
        "budgets": {name: {"per": "month", "max_calls": 9999} for name in ("small", "large")},
        "modules": ["tests.console.own", "tests.gateway.shop"],
        "tools": {name: {"approval": "required"} for name in ("refund", "wire")},
    }
    with stack_for_gateways(tmp_path_factory.mktemp("stack"), model_server.url, config) as running:
        yield running


@pytest.fixture(scope="session")
def gateway(stack):
    return start_gateway(stack, FOLKMOOT_TRACE_URL="http://jaeger.test/trace/{trace_id}").url


@pytest.fixture
def gate():
    """Holds back a reply of the model until it is set."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def submit(http):
    """Starts a run as any other client would, and gives its place in the console."""

    def start(team, input="Plan a picnic.", wait=False, **fields):
        reply = http.post("/v1/runs", params={"wait": wait}, json={"team": team, "input": input, **fields})
        return f"/#/run/{reply.raise_for_status().json()['id']}"

    return start


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    with chromium() as running:
        yield running


@pytest.fixture
def tolerated():
    """Parts of the browser's error messages that a test brings about on purpose."""
    return []


@pytest.fixture
def open_page(browser, gateway, model, tolerated):
    contexts, faults = [], []

    def make(url=gateway, **options):
        permissions = ["clipboard-read", "clipboard-write"]
        contexts.append(context := browser.new_context(base_url=url, permissions=permissions, **options))
        context.on("console", lambda said: said.type == "error" and faults.append(said.text))
        context.on("weberror", lambda raised: faults.append(raised.error.stack))
        context.on("response", lambda reply: reply.url.startswith(url) or faults.append(reply.url))
        return context.new_page()

    yield make
    for context in contexts:
        context.close()
    assert [fault for fault in faults if not any(part in fault for part in tolerated)] == []


@pytest.fixture
def page(open_page):
    return open_page()
