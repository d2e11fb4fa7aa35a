"""The roles in the table of routes are written by hand, so a gateway is asked for each."""

import json
import re

import pytest

from tests.docs.pages import manual
from tests.support.gateway import http_client, secret_of, start_gateway

pytestmark = pytest.mark.docs

ROWS = re.compile(r"^\| `([A-Z]+) (/\S+)` \|[^|]*\|[^|]*\|([^|]*)\|", re.MULTILINE)
TASK = {"team": "single", "input": "Hello"}
BODIES = {
    "runs": TASK,
    "validate": TASK,
    "fork": {"step": "1"},
    "answer": {"question": "1", "answer": "Blue"},
}


def test_each_route_asks_for_the_role_that_the_manual_gives(manuals_stack, tmp_path):
    (config := tmp_path / "tokens.yaml").write_text(
        json.dumps({"tokens": {"reader": {"secret_env": "READER", "roles": []}}})
    )
    url = start_gateway(manuals_stack[0], FOLKMOOT_CONFIG=str(config), READER=secret_of("reader")).url

    with http_client(url) as stranger, http_client(url, "reader") as reader:

        def asked_for(method, path):
            body = BODIES.get(path.rpartition("/")[2], {}) if method == "POST" else None
            request = {"method": method, "url": path.format(id="no-such-run", name="hint"), "json": body}
            if stranger.request(**request).status_code != 401:
                return "no token"
            reply = reader.request(**request)
            assert reply.status_code in (200, 403, 404), reply.text
            return "".join(re.findall(r"needs the role (\w+)", reply.text))

        written = {(method, path): role.strip() for method, path, role in ROWS.findall(manual("http.md"))}
        assert written and {route: asked_for(*route) for route in written} == written
