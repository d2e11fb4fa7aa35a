"""One stack for all examples, and a folder with the files that the manual takes a reader to have."""

import json
import shutil
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from tests.docs.pages import ROOT
from tests.docs.terminal import ACTIVATED
from tests.support.gateway import start_gateway
from tests.support.model_server import ModelServer, Reply, schema_of
from tests.support.outsider import Outsider, until
from tests.support.stack import Stack, clean_environment

KEYS = {"OPENAI_API_KEY": "the-readers-openai-key", "ANTHROPIC_API_KEY": "the-readers-anthropic-key"}
FILES = {
    "notes.txt": "Search is now twice as fast.\n",
    "novel.txt": "The baker was blamed for the fire.\n",
    "questions.csv": "Question\nWhat is 6 times 7?\nWhat is 7 times 8?\n",
    "mended.json": '{"team": "single", "input": "Mended"}',
    ".curlrc": "fail-with-body\nsilent\nshow-error\nnoproxy = *\n",
}
CALLS = {"refund": {"number": 1002}, "stock": {"item": "teapot"}}


def respond(body):
    """Calls a tool of the examples once, and finds no evidence for any claim."""
    offered = [tool["function"]["name"] for tool in body.get("tools", ())]
    for tool, arguments in CALLS.items():
        if tool in offered and body["messages"][-1]["role"] != "tool":
            return Reply(tool_calls=[("1", tool, json.dumps(arguments))])
    if "refund" not in offered and "Refunds" in json.dumps(body.get("tools")):  # the support desk
        return Reply(tool_calls=[("1", "handoff", '{"to": "Refunds", "note": "Order 1002 is lost."}')])
    if "evidence" in (schema_of(body) or {}).get("properties", ()):
        return json.dumps({"evidence": [], "correction": ""})
    return None


class Reader:
    def __init__(self, folder, stack, model, client, gateway):
        self.folder, self.stack, self.model, self.client, self.gateway = folder, stack, model, client, gateway
        self.env = clean_environment() | KEYS
        self.env |= {
            "FOLKMOOT_NATS_URL": stack.nats.url,
            "FOLKMOOT_REDIS_URL": stack.redis.url,
            "FOLKMOOT_DATA_DIR": str(folder / "data"),
            "CURL_HOME": str(folder),
            "PATH": ACTIVATED,
        }

    def addressed(self, text):
        return text.replace("localhost:8700", self.gateway.removeprefix("http://"))

    def run(self, *command, typed=""):
        """It has to succeed, and so has each run that it leads to."""
        before = self._badly_ended()
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, input=typed, capture_output=True, text=True, timeout=200
        )
        print(done.stdout[-2000:], done.stderr[-4000:])  # shown if the test fails
        assert done.returncode == 0
        assert self._badly_ended() - before == set()

    def forget(self, id):
        if self.client.ask("cancel", {"id": id}).get("cancelled"):
            until(lambda: self.client.ask("get", {"id": id})["result"], f"{id} to end")
        self.client.ask("delete", {"id": id})

    def _badly_ended(self):
        lists = (self.client.ask("list", {"status": status}) for status in ("failed", "exhausted"))
        return {(run["id"], run["stop_reason"]) for found in lists for run in found["runs"]}


@pytest.fixture(scope="package")
def manuals_stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    shutil.copy(ROOT / "examples/support_desk/shop.py", folder)
    config = YAML(typ="safe").load(ROOT / "examples/support_desk/folkmoot.yaml")
    config["teams"]["review"] = {"pattern": "debate"}
    with ModelServer() as model:
        served = {"url": model.url, "usd_per_mtok": {"input": 1, "output": 2}}
        config["models"] = {
            "mock": {"model": "mock", **served},
            "openai/gpt-5.4-mini": {"model": "mock", "own_key": "openai", **served},
        }
        (folder / "folkmoot.yaml").write_text(json.dumps(config))
        # Whatever other model an example names, no request leaves this machine.
        bases = {"OPENAI_API_BASE": model.url, "ANTHROPIC_API_BASE": model.url}
        with Stack(folder, model.url, SHOP_SECRET="the-shops-secret", **bases) as stack:
            stack.start("orchestrator agent-worker blackboard judge")
            with Outsider(stack.nats.url) as client:
                yield stack, model, client, start_gateway(stack).url


@pytest.fixture
def reader(tmp_path, manuals_stack):
    for name in ("docs", "examples", "benchmarks"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    reader = Reader(tmp_path, *manuals_stack)
    reader.model.respond = respond
    reader.forget("order-42")
    return reader
