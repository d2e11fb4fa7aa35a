"""The generated documents against what the stack really does."""

import re
from pathlib import Path

import httpx2
import jsonschema
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import checks

from folkmoot.contract.verbs import VERBS
from tests.support.gateway import ask_for_a_refund, finish, secret_of
from tests.support.outsider import Outsider

checks.load_all_checks()
CHECKS = checks.CHECKS.get_by_names(
    [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
    ]
)


def test_generated_requests_get_only_the_replies_that_openapi_lists(guarded, http_as, word):
    bob, headers = http_as("bob"), {"Authorization": f"Bearer {secret_of('bob')}"}
    schema = schemathesis.openapi.from_url(f"{guarded}/openapi.json")
    schema.config.generation.update(modes=list(schemathesis.GenerationMode))
    operations = [one.ok() for one in schema.get_all_operations()]
    ours = [
        one
        for one in operations
        if set(one.tags or ()) & {"Starting runs", "Runs", "The stack", "The gateway"}
    ]
    assert len(ours) > 20
    for operation in ours:
        finish(bob, id=word)
        count = 0

        @settings(
            max_examples=8 if operation.method == "post" else 4,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(
            operation.as_strategy() | operation.as_strategy(schemathesis.GenerationMode.NEGATIVE)
            if operation.path_parameters or operation.body or operation.query
            else operation.as_strategy()
        )
        def send(case):
            nonlocal count
            if (count := count + 1) % 2 and "id" in (case.path_parameters or {}):
                case.path_parameters["id"] = word  # a run that exists
            case.call_and_validate(headers=headers, checks=CHECKS)

        send()


@pytest.fixture(scope="module")
def asyncapi(gateway):
    return httpx2.get(f"{gateway}/asyncapi.json", trust_env=False).json()


def test_asyncapi_has_every_verb_of_the_manual_and_nothing_private(asyncapi):
    table = (Path(__file__).parents[2] / "docs/nats.md").read_text().split("## Verbs")[1].split("\n## ")[0]
    verbs = {verb for cell in re.findall(r"^\| (`.*?) \|", table, re.M) for verb in re.findall(r"\w+", cell)}
    public = {"folkmoot.submit", "folkmoot.result.{id}", "folkmoot.events.{id}", None}
    addresses = {channel["address"] for channel in asyncapi["channels"].values()}
    assert addresses == public | {f"folkmoot.api.{verb}" for verb in verbs}


def test_real_messages_fit_asyncapi(asyncapi, stack, http, model, word):
    def check(message, payload):
        jsonschema.validate(
            payload,
            asyncapi["components"]["messages"][message]["payload"] | {"components": asyncapi["components"]},
        )

    run, task = {"id": word}, {"team": "single", "input": word}
    with Outsider(stack.nats.url) as client:

        def ask(verb, body):
            check(f"api_{verb}", body)
            check(f"api_{verb}_reply", reply := client.ask(verb, body))
            VERBS[verb].reply.model_validate(reply, extra="forbid")  # so the documents have every field

        question = ask_for_a_refund(http, model, word)
        for verb in ("get", "details", "unpark"):
            ask(verb, run)
        ask("answer", run | {"question": question["id"], "answer": True})
        check("result", client.result(word))
        for event in client.events[word]:
            check("event", event)
        for verb in ("get", "task", "events", "export", "entries", "cancel"):
            ask(verb, run)
        model.respond = model.default_reply
        for verb in ("submit", "ensure", "validate"):
            ask(verb, task)
        ask("fork", run | {"step": "1"})
        ask("progress", {"runs": {word: 0, "none": 0}})
        ask("blob_put", {"id": word, "data": "e30="})
        ask("blob_get", run)
        for verb in (
            "list",
            "set_aside",
            *(name for name, verb in VERBS.items() if not verb.request.model_fields),
        ):
            ask(verb, {})
        ask("delete", run)
        check("refusal", client.ask("get", run))
