"""The blocks that start a stack or say where one is, each on servers of its own."""

import contextlib
import shlex

import httpx2
import pytest

from folkmoot_services.local.servers import free_port
from tests.docs.pages import ROOT, block_with
from tests.docs.terminal import Terminal, swapped, typed
from tests.support.collector import Collector
from tests.support.model_server import ModelServer
from tests.support.outsider import until
from tests.support.servers import PASSWORDS, Authority, Redis, ShippedNats
from tests.support.shell import Shell
from tests.support.stack import Stack

pytestmark = [pytest.mark.docs, pytest.mark.timeout(300)]


@pytest.fixture
def shell(tmp_path):
    with ModelServer() as model:
        env = {"FOLKMOOT_MODEL": "mock", "FOLKMOOT_MODEL_URL": model.url, "FOLKMOOT_HTTP_PORT": "0"}
        with contextlib.closing(Shell(tmp_path, model, **env)) as shell:
            yield shell


@pytest.fixture
def collector():
    with Collector() as collector:
        collector.url = collector.env("http/protobuf")["OTEL_EXPORTER_OTLP_ENDPOINT"]
        yield collector


def gateway_in(terminal):
    return httpx2.Client(base_url=terminal.wait_for(r"(http://127\.0\.0\.1:\d+)\D")[1], trust_env=False)


def test_up_serves_the_console(shell):
    with (
        Terminal(shell, block_with("docs/console.md", "folkmoot up")) as terminal,
        gateway_in(terminal) as http,
    ):
        assert "<title>Folkmoot" in http.get("/").text


def test_a_debate_is_traced_with_its_text(shell, collector):
    block = block_with("docs/tracing.md", "OTLP_ENDPOINT")
    typed(shell, swapped(block, {"http://localhost:4318": collector.url}))
    trace = until(lambda: collector.spans, "spans")[0].trace
    root, *spans = collector.tree(trace)
    assert root.attributes["folkmoot.input"] == "Monolith or microservices?"
    assert sum(span.name.startswith("chat ") for span in spans) == 7


def test_metrics_count_the_tokens(shell, collector):
    block = swapped(block_with("docs/operating.md", "METRICS"), {"http://collector:4318": collector.url})
    typed(shell, block + "folkmoot run single Hello")
    ledger = shell.model.ledger
    until(lambda: collector.total("folkmoot.tokens") == ledger.input_tokens + ledger.output_tokens, "tokens")


def test_three_processes_serve_a_debate_on_ones_own_servers(shell):
    stack = Stack(shell.folder)
    stack.nats = ShippedNats(shell.folder / "nats")
    swaps = {
        "nats://service:PASSWORD@nats.internal:4222": stack.nats.url_for("service"),
        "nats://gateway:PASSWORD@nats.internal:4222": stack.nats.url_for("gateway"),
        "PASSWORD@redis.internal:6379": f"{stack.redis.secret}@127.0.0.1:{stack.redis.port}",
    }
    block = swapped(block_with("docs/deploying.md", "folkmoot serve"), swaps)
    with stack, Terminal(shell, block) as terminal, gateway_in(terminal) as http:
        until(lambda: terminal.text.count(" ready ") == 3, "all three")
        task = {"team": "debate", "input": "Tabs or spaces?"}
        assert http.post("/v1/runs?wait=true", json=task, timeout=60).json()["stop_reason"] == "verdict"


def test_the_doctor_reaches_both_servers_over_tls(shell):
    folder, port = shell.folder, free_port()
    authority = Authority(folder, "ours")
    cert, key = authority.issue("server")
    (folder / "password").write_text(PASSWORDS["service"])
    stack = Stack(folder, shell.model.url)
    stack.nats = ShippedNats(folder / "nats", f'tls {{cert_file: "{cert}", key_file: "{key}"}}')
    tls = f"tls-port {port}\ntls-cert-file {cert}\ntls-key-file {key}\ntls-auth-clients no"
    stack.redis = Redis(folder / "redis", tls)
    swaps = {
        "nats.internal:4222": stack.nats.at,
        "/run/secrets/nats": folder / "password",
        "/etc/folkmoot/ca.pem": authority.file,
        "PASSWORD@redis.internal:6380": f"{stack.redis.secret}@127.0.0.1:{port}",
    }
    block = swapped(block_with("docs/credentials.md", "CA_FILE"), swaps)
    serving = block + "folkmoot serve orchestrator agent-worker blackboard judge"
    with stack, Terminal(shell, serving) as services:
        services.wait_for(" ready ")
        assert f"tls://{stack.nats.at}" in typed(shell, block + "folkmoot doctor")


def test_a_part_of_the_width_is_measured(shell):
    installed = f'make() {{ command make -C {shlex.quote(str(ROOT))} -o install -o servers "$@"; }}\n'
    shown = typed(shell, installed + block_with("docs/performance.md", "--only"))
    assert "A reply of 10,000 chunks" in shown
