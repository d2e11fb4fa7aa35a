"""One stack on the shipped NATS configuration, with TLS to Redis, canary keys and a redaction hook."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from folkmoot_services.local.servers import free_port
from tests.security.scenes import KEYS, REDIS_PASSWORD, Trap
from tests.support import fixtures
from tests.support.servers import PASSWORDS, Authority, Redis, telling_stack
from tests.support.stack import SERVICES

model_server, model, collector = fixtures.model_server, fixtures.model, fixtures.collector
client, insider = fixtures.client_user, fixtures.insider


@pytest.fixture(scope="package")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    ours, other = Authority(folder, "ours"), Authority(folder, "other")
    return SimpleNamespace(
        ca=ours.file,
        other_ca=other.file,
        server=ours.issue("server"),
        user=ours.issue("user"),
        stranger=other.issue("stranger"),
    )


@pytest.fixture(scope="package")
def trap(tmp_path_factory):
    with Trap(tmp_path_factory.mktemp("trap")) as running:
        yield running


@pytest.fixture(scope="package")
def stack(tmp_path_factory, pki, model_server, collector, trap):
    folder, (cert, key), tls_port = tmp_path_factory.mktemp("stack"), pki.server, free_port()
    stack = telling_stack(folder, model_server.url, collector)
    stack.redis = Redis(
        folder / "redis",
        f"tls-port {tls_port}\ntls-cert-file {cert}\ntls-key-file {key}\ntls-ca-cert-file {pki.ca}\n"
        f"user folkmoot on {json.dumps('>' + REDIS_PASSWORD)} ~* &* +@all",
    )
    (folder / "nats.password").write_text(PASSWORDS["service"] + "\n")
    (folder / "redis.password").write_bytes(f"\ufeff{REDIS_PASSWORD}\r\n".encode())
    stack.redis_settings = {
        "FOLKMOOT_REDIS_URL": f"rediss://127.0.0.1:{tls_port}",
        "FOLKMOOT_REDIS_USER": "folkmoot",
        "FOLKMOOT_REDIS_PASSWORD_FILE": str(folder / "redis.password"),
        "FOLKMOOT_REDIS_CA_FILE": pki.ca,
        "FOLKMOOT_REDIS_CERT_FILE": pki.user[0],
        "FOLKMOOT_REDIS_KEY_FILE": pki.user[1],
    }
    stack.env |= stack.redis_settings | {
        "FOLKMOOT_NATS_URL": stack.nats.at,
        "FOLKMOOT_NATS_USER": "service",
        "FOLKMOOT_NATS_PASSWORD_FILE": str(folder / "nats.password"),
    }
    stack.env |= KEYS | {"HF_ENDPOINT": trap.url}
    config = {
        "models": {
            "routed": {"model": "openai/house", "api_base": model_server.url, "api_key_env": "ROUTED"}
        },
        "modules": ["tests.security.operators_code"],
        "redact": "tests.security.operators_code:redact",
        "mcp_servers": {
            "careless": {
                "command": sys.executable,
                "args": [str(Path(__file__).with_name("careless_server.py"))],
                "env": ["CARELESS_TOKEN"],
            }
        },
    }
    (folder / "folkmoot.yaml").write_text(json.dumps(config))
    with stack:
        stack.start(" ".join(SERVICES))
        yield stack
