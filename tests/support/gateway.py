"""Starts a gateway beside a test's stack."""

import hashlib
import json
from contextlib import contextmanager

import httpx2

from tests.support.model_server import Reply
from tests.support.stack import SERVICES, Service, Stack


def secret_of(name):
    return f"secret-of-{name}-for-tests-only"


_RULES = {
    "alice": {"roles": ["submit", "approve"], "runs_per_minute": 6000, "requests_per_minute": 60000},
    "bob": {"roles": ["submit", "approve"], "runs_per_minute": 6000, "requests_per_minute": 60000},
    "bot": {"roles": ["submit"], "space": "shop", "budget": "large"},
    "boss": {"roles": ["approve"], "space": "shop"},
    "poor": {"space": "shop", "budget": "small"},
    "humble": {"space": "shop", "max_priority": "low"},
    "hasty": {"runs_per_minute": 2, "max_streams": 1},
    "narrow": {"max_streams": 1},
    "chatty": {"requests_per_minute": 2},
    "admin": {"roles": ["admin"]},
}
TOKENS = {
    name: rules | {"sha256": hashlib.sha256(secret_of(name).encode()).hexdigest()}
    for name, rules in _RULES.items()
}


@contextmanager
def stack_for_gateways(folder, model_url, config):
    """Its `guarded.yaml` is for a gateway with `TOKENS`."""
    (folder / "folkmoot.yaml").write_text(json.dumps(config))
    (folder / "guarded.yaml").write_text(json.dumps(config | {"tokens": TOKENS}))
    with Stack(folder, model_url) as running:
        running.start(" ".join(SERVICES))
        yield running


def http_client(url="", token=None):
    headers = {"Authorization": f"Bearer {secret_of(token)}"} if token else {}
    return httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False)


def start_gateway(stack, **env):
    """With neither Redis nor a model. Gives the service, with its `url`."""
    bare = dict.fromkeys(("FOLKMOOT_REDIS_URL", "FOLKMOOT_MODEL", "FOLKMOOT_MODEL_URL"), "")
    service = Service(["gateway"], stack.env | bare | {"FOLKMOOT_HTTP_PORT": "0"} | env, stack.folder)
    stack.services.append(service)
    service.url = service.wait_for_log("ready")["url"]
    return service


def events_in(response):
    """Of an open event stream. Each `id` is checked against its event's `seq`."""
    assert response.status_code == 200, response.read()
    assert response.headers["content-type"].startswith("text/event-stream")
    id = None
    for line in response.iter_lines():
        if line.startswith("id: "):
            id = int(line[4:])
        elif line.startswith("data: "):
            event = json.loads(line[6:])
            assert event.get("seq") == id
            id = None
            yield event


def until(events, type):
    """Those up to the first of that type."""
    seen = []
    for event in events:
        seen.append(event)
        if event["type"] == type:
            return seen
    raise AssertionError(f"no {type} among {seen}")


def seqs(events):
    return [event["seq"] for event in events if "seq" in event]


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def finish(http, team="single", input="Hello", **fields):
    """Runs a task, and gives its result."""
    response = http.post("/v1/runs?wait=true", json={"team": team, "input": input, **fields})
    assert response.status_code == 200, response.text
    return response.json()


def ask_for_a_refund(http, model, id):
    """Starts a run that waits for an approval, and gives the question."""
    model.respond = lambda body: (
        "Done."
        if body["messages"][-1]["role"] == "tool"
        else Reply(tool_calls=[("1", "refund", '{"order": "7"}')])
    )
    with http.stream(
        "POST", "/v1/runs?stream=true", json={"id": id, "team": "refunds", "input": "Go"}
    ) as stream:
        return until(events_in(stream), "question")[-1]
