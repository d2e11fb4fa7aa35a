import signal
import socket
import subprocess
import threading

import httpx2
import pytest

from folkmoot.config.operator import load_tokens
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot_services.gateway.accounts import Accounts, digest_of
from folkmoot_services.gateway.site import Site
from tests.support.gateway import events_in, refusal, secret_of, seqs, start_gateway, until
from tests.support.model_server import Reply
from tests.support.stack import FOLKMOOT

TASK = {"team": "single", "input": "Hello"}


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "elsewhere.example"}, "foreign_host"),
        ({"Host": "localhost.elsewhere.example:8700"}, "foreign_host"),
        ({"Host": "elsewhere.example@localhost"}, "foreign_host"),
        ({"Host": "localhost:x"}, "foreign_host"),
        ({"Host": "elsewhere.example", "Origin": "http://elsewhere.example"}, "foreign_host"),
        ({"Origin": "https://elsewhere.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:3000"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, "foreign_origin"),
    ],
)
def test_another_site_is_refused_on_every_path(http, model, headers, code):
    for method, path in ("POST", "/v1/runs"), ("GET", "/v1/runs"), ("POST", "/mcp"), ("OPTIONS", "/"):
        assert refusal(http.request(method, path, json=TASK, headers=headers)) == (403, code)
    assert not model.requests


def test_its_own_pages_and_links_from_elsewhere_are_let_in(http, gateway):
    for headers in (
        {"Origin": gateway},
        {"Host": "localhost:9000", "Origin": "http://localhost:9000"},  # a forwarded port
        {"Host": "[::1]:8700"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        assert http.get("/v1/me", headers=headers).is_success
    assert refusal(http.post("/v1/runs", data=TASK)) == (415, "unsupported_media_type")


def test_behind_a_proxy_it_takes_its_public_name(http_as):
    public = {"Host": "Teams.example", "Origin": "https://teams.example"}
    assert http_as("bob").get("/v1/me", headers=public).is_success
    assert http_as("bob").get("/v1/me", headers={"Origin": public["Origin"]}).is_success


@pytest.mark.parametrize("path", ["/signin", "/v1/me", "/v1/runs/none", "/no/such/page"])
def test_every_reply_forbids_foreign_and_inline_content(http, path):
    headers = http.get(path).headers
    assert "default-src 'self'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize(
    "env", [{"FOLKMOOT_HTTP_HOST": "0.0.0.0"}, {"FOLKMOOT_HTTP_URL": "https://teams.example"}]
)
def test_it_refuses_to_be_reached_from_elsewhere_without_tokens(stack, env):
    ended = subprocess.run(
        [*FOLKMOOT, "serve", "gateway"],
        env=stack.env | env,
        cwd=stack.folder,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert ended.returncode == 2 and "needs tokens" in ended.stderr


def test_it_listens_on_loopback_and_moves_only_from_a_port_that_nobody_chose(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr("folkmoot_services.gateway.site.DEFAULT_PORT", port)
        with Site().listen() as listener:
            assert listener.getsockname()[0] == "127.0.0.1" and listener.getsockname()[1] != port
        with pytest.raises(InvalidInput, match=r"in use.*another FOLKMOOT_HTTP_PORT"):
            Site(port=port).listen()


def test_it_stops_with_streams_open_and_they_resume_elsewhere(stack, model, http):
    gate, token = threading.Event(), secret_of("operator")
    model.respond = lambda body: Reply("Hi", gate=gate)
    own = start_gateway(stack, FOLKMOOT_HTTP_TOKEN=token)
    with httpx2.stream(
        "POST",
        f"{own.url}/v1/runs?stream=true",
        json=TASK,
        headers={"Authorization": f"Bearer {token}"},
        trust_env=False,
    ) as stream:
        before = until(events := events_in(stream), "step_started")
        own.signal(signal.SIGTERM)
        assert own.process.wait(30) == 0
        events.close()
    assert token not in "".join(own.lines) and '"error"' not in "".join(own.lines)
    gate.set()
    with http.stream("GET", f"{stream.headers['location']}/events", headers={"Last-Event-ID": "1"}) as stream:
        assert seqs([*before, *events_in(stream)]) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("tokens", "says"),
    [
        ("{a: {}}", "either secret_env or sha256"),
        ("{a: {secret_env: UNSET_TOKEN}}", "UNSET_TOKEN, which is not set"),
        ("{a: {secret_env: SHORT}}", "at least 20 characters"),
        ("{a: {secret_env: LONG, budget: none}}", "unknown budget"),
        ("{a: {secret_env: LONG, space: '*'}}", "role admin"),
        ("{a: {secret_env: LONG, roles: [aprove]}}", "did you mean 'approve'"),
        ("{a: {secret_env: LONG}, b: {secret_env: LONG}}", "same secret as a"),
        ("{'a:b': {secret_env: LONG}}", "tokens.a:b"),
    ],
)
def test_a_mistake_in_the_tokens_stops_the_start(tmp_path, monkeypatch, tokens, says):
    monkeypatch.setenv("SHORT", "short")
    monkeypatch.setenv("LONG", secret_of("a"))
    (file := tmp_path / "folkmoot.yaml").write_text(f"tokens: {tokens}")
    with pytest.raises(InvalidInput, match=says):
        Accounts(load_tokens(Settings(config=file)))


def test_tokens_come_from_a_file_or_a_digest_without_the_modules_or_the_teams(tmp_path, monkeypatch):
    (tmp_path / "token").write_text(f"\ufeff{secret_of('a')}\r\n")
    monkeypatch.setenv("A_TOKEN_FILE", str(tmp_path / "token"))
    (file := tmp_path / "folkmoot.yaml").write_text(
        "modules: [not_here]\nteams: {t: not_here.yaml}\n"
        f"tokens: {{a: {{secret_env: A_TOKEN}}, b: {{sha256: {digest_of(secret_of('b')).upper()}}}}}"
    )
    accounts = Accounts(load_tokens(Settings(config=file)))
    assert [accounts.of(secret_of(name)).name for name in "ab"] == ["a", "b"]
