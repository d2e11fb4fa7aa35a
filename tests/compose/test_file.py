"""What the compose file repeats from the code. These tests need no Docker."""

from pathlib import Path

from ruamel.yaml import YAML

from folkmoot.config.settings import Settings
from folkmoot.models.names import DEFAULT_LOCAL_MODEL, KEY_VARIABLES
from folkmoot_services.gateway.site import DEFAULT_PORT
from tests.support.stack import SERVICES

FILE = YAML(typ="safe").load(Path(__file__).parents[2] / "docker-compose.yml")


def test_every_providers_key_passes_through_to_the_services_that_call_models_and_to_no_other():
    keys = {variable for variables in KEY_VARIABLES.values() for variable in variables}
    for name, service in FILE["services"].items():
        passed = {variable for variable, value in service.get("environment", {}).items() if value is None}
        assert keys & passed == (keys if name in ("agent-worker", "judge") else set()), name


def test_the_defaults_are_those_of_the_code():
    for name in SERVICES:
        service = FILE["services"][name]
        grace = f"${{FOLKMOOT_GRACE_S:-{Settings.grace_s}}}"
        assert service["environment"]["FOLKMOOT_MODEL"] == f"${{FOLKMOOT_MODEL:-{DEFAULT_LOCAL_MODEL}}}"
        assert service["environment"]["FOLKMOOT_GRACE_S"] == grace
        assert service["stop_grace_period"] == f"{grace}s15s"
    assert FILE["services"]["gateway"]["ports"] == [
        f"127.0.0.1:${{FOLKMOOT_HTTP_PORT:-{DEFAULT_PORT}}}:{DEFAULT_PORT}"
    ]
