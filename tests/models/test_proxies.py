"""The proxy variables, as people set them."""

import os

import pytest
from yarl import URL

from folkmoot.models.backends.direct.proxies import proxy_for
from tests.models.calls import failure

PROXY = "http://ann:hunter2@proxy.test:3128"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("typed", [PROXY, f" {PROXY} ", PROXY.removeprefix("http://")])
def test_the_scheme_may_be_left_out(monkeypatch, typed):
    monkeypatch.setenv("HTTPS_PROXY", typed)
    assert proxy_for(URL("https://models.test/v1")) == PROXY
    assert proxy_for(URL("http://models.test/v1")) is None


@pytest.mark.parametrize(
    ("place", "exempt"),
    [
        ("localhost:1", True),
        ("a.corp.test", True),
        ("vllm:8000", True),
        ("vllm:8001", False),
        ("10.1.2.3:8000", True),
        ("11.1.2.3", False),
        ("[fd00::1]:8000", True),
    ],
)
def test_no_proxy_takes_names_ports_and_ranges(monkeypatch, place, exempt):
    monkeypatch.setenv("HTTP_PROXY", PROXY)
    monkeypatch.setenv("NO_PROXY", ".corp.test, vllm:8000, 10.0.0.0/8,fd00::/8")
    assert proxy_for(URL(f"http://{place}/v1")) == (None if exempt else PROXY)


@pytest.mark.parametrize("typed", ["socks5://ann:hunter2@127.0.0.1:1", "http://ann:hunter2@127.0.0.1:x"])
async def test_one_that_cannot_be_used_is_named_and_not_quoted(monkeypatch, offer, typed):
    monkeypatch.setenv("HTTP_PROXY", typed)
    error = str(await failure(offer(model="house", url="http://models.test/v1")))
    assert "HTTP_PROXY must look like" in error and "hunter2" not in error
