"""Commands that need no stack and no key, run in this process."""

import json
import pkgutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from folkmoot_services.cli import main
from folkmoot_services.orchestrator import patterns

DEMO = Path(__file__).parents[2] / "examples/demo.yaml"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_patterns_tell_their_use_options_and_roster(cli):
    listed = json.loads(cli("patterns", "--json").stdout)
    # Other tests declare patterns of their own in this process.
    built_in = {module.name for module in pkgutil.iter_modules(patterns.__path__)}
    assert built_in <= {pattern["name"] for pattern in listed if pattern["best_for"] and pattern["trade_off"]}
    shown = cli("patterns", "debate").stdout
    assert "Proposer, Challenger" in shown and "rounds: integer, by default 3" in shown
    assert "did you mean 'debate'" in cli("patterns", "debat").stderr


def test_a_tokens_unknown_budget_is_found_before_the_gateway_starts(cli, tmp_path):
    (tmp_path / "folkmoot.yaml").write_text("tokens: {ada: {secret_env: ADA, budget: shop}}")
    checked = cli("validate", "folkmoot.yaml")
    assert checked.exit_code == 2
    assert "folkmoot.yaml:1: tokens.ada.budget: unknown budget 'shop'" in checked.output


def test_tools_of_an_mcp_server_are_taken_on_trust(cli, tmp_path):
    (tmp_path / "folkmoot.yaml").write_text("mcp_servers: {crm: {url: 'http://127.0.0.1:1/mcp'}}")
    for tool, status in (("crm", 0), ("crm.find", 0), ("cmr.find", 2)):
        (tmp_path / "team.yaml").write_text(f"pattern: single\nagents: [{{name: A, tools: [{tool}]}}]")
        assert cli("validate", "team.yaml").exit_code == status


def test_the_demo_is_valid(cli):
    assert "is valid: debate" in cli("validate", str(DEMO)).stdout


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.yaml", "\ufeffpattern: single\r\nagents:\r\n- name: no 😀\r\n".encode()),
        ("t.yaml", "pattern: single\nagents:\n- name: no 😀\n".encode("utf-16")),
        ("t.json", json.dumps({"pattern": "single", "agents": [{"name": "no 😀"}]}, indent="\t").encode()),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(cli, name, content):
    Path(name).write_bytes(content)
    assert json.loads(cli("validate", name, "--json").stdout)["team"]["agents"][0]["name"] == "no 😀"


@pytest.mark.parametrize(
    ("text", "where", "why"),
    [
        ("patern: debate\n", 1, "did you mean 'pattern'"),
        ("pattern: debate\npattern: map\n", 2, "duplicate key"),
        ("pattern: single\nagents:\n- name: A\n  model: opnai/gpt-5.5\n", 4, "Did you mean 'openai/gpt-5.5'"),
        ("pattern: debate\noptions:\n\trounds: 1\n", 3, "not tabs"),
        ("pattern:\xa0debate\noptions: {}\n", 2, "no-break spaces"),
        ("```yaml\npattern: debate\n```\n", 1, "Markdown fence"),
        ("pattern: debate\njudge:\n  instructions: Note: be fair\n", 3, "in quotes"),
        ("teams:\n  a:\n    pattern: debat\n", 3, "did you mean 'debate'"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(cli, text, where, why):
    Path("t.yaml").write_text(text)
    result = cli("validate", "t.yaml")
    assert result.exit_code == 2
    assert result.stderr.startswith(f"Error: t.yaml:{where}: ") and why in result.stderr


def test_a_fault_in_an_operators_team_points_into_that_teams_file(cli):
    Path("folkmoot.yaml").write_text("teams:\n  review: review.yaml\n")
    Path("review.yaml").write_text("pattern: debate\noptions:\n  rounds: 0\n")
    assert "review.yaml:3: options.rounds" in cli("validate").stderr
