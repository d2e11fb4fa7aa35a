"""The orchestrator and the workers each hold the rule."""

import gc
import json

import httpx2
import pytest

from folkmoot.config.operator import Config
from folkmoot.errors import InvalidInput
from folkmoot.models.catalog import Models
from folkmoot.models.types import Message, ModelCall, ModelError
from folkmoot_services.orchestrator.payers import own_key_for
from tests.own_keys.scenes import KEY, SERVERS_KEY, keys_sent
from tests.support.gateway import start_gateway
from tests.support.outsider import Outsider, task
from tests.support.stack import Stack


@pytest.fixture
def config(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SERVERS_KEY)
    monkeypatch.setenv("OPENAI_API_BASE", model.url)
    direct = {"model": "house", "url": model.url}
    models = {
        "free": direct,
        "keyed": direct | {"api_key_env": "OPENAI_API_KEY"},
        "password": direct | {"url": model.url.replace("//", "//user:password@")},
        "proxied": {"model": "openai/house", "api_base": model.url},
        "alias": {"model": "openai/gpt-4o-mini"},
    }
    return Config(models=models, own_keys_only=True)


@pytest.fixture
async def models(config):
    yield (models := Models(config.models, own_keys_only=True))
    await models.close()


def call(name):
    return ModelCall(model=name, messages=[Message("user", ("Which way?",))]), lambda *_: None


@pytest.mark.parametrize("name", ["keyed", "password", "proxied", "alias", "openai/gpt-4o-mini"])
async def test_no_credential_of_the_stacks_is_used(config, models, model, name):
    with pytest.raises(InvalidInput, match="uses no key of its own"):
        own_key_for(config, name, ["anthropic"])
    with pytest.raises(ModelError, match="own_keys_only"):
        await models.complete(*call(name))
    assert model.requests == []


async def test_what_needs_no_key_or_has_the_callers_is_called(config, models, model):
    assert [own_key_for(config, name, ["openai"]) for name in ("free", "alias")] == [None, "openai"]
    await models.complete(*call("free"))
    await models.complete_with("openai", KEY, *call("alias"))
    assert keys_sent(model) == ["", KEY]


async def test_a_worker_sends_a_key_to_no_model_that_it_is_not_for(models, model):
    with pytest.raises(ModelError, match="takes no key for openai"):
        await models.complete_with("openai", KEY, *call("proxied"))
    assert model.requests == []


async def test_litellm_is_left_no_client_with_the_key(models):
    import openai

    await models.complete_with("openai", KEY, *call("alias"))
    gc.collect()
    assert [one for one in gc.get_objects() if type(one) is openai.AsyncOpenAI and one.api_key == KEY] == []


def test_a_public_stack_runs_a_task_only_with_its_callers_key(tmp_path, model):
    house = {"model": "house", "url": model.url, "api_key_env": "HOUSE_KEY", "own_key": "house"}
    (tmp_path / "folkmoot.yaml").write_text(json.dumps({"models": {"mock": house}, "own_keys_only": True}))
    with Stack(tmp_path, HOUSE_KEY=SERVERS_KEY) as stack, Outsider(stack.nats.url) as client:
        stack.start("orchestrator agent-worker")
        url = f"{start_gateway(stack).url}/v1/runs?wait=true"
        offer = client.ask("models", {})
        assert (offer["own_keys_only"], "house" in offer["key_names"]) == (True, True)
        assert [(one["key_name"], one["problem"]) for one in offer["models"]] == [("house", None)]
        assert client.run()["stop_reason"] == "missing_key"
        reply = httpx2.post(url, json=task(), headers={"X-Folkmoot-Keys": f"house={KEY}"}, trust_env=False)
        assert (reply.json()["status"], keys_sent(model)) == ("completed", [KEY])
