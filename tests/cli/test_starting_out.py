"""What a newcomer meets first: a new project, an editor's completion, and the shell's."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from folkmoot.shipped import FILES
from folkmoot_services.cli import main
from tests.support.stack import FOLKMOOT, clean_environment

EXAMPLES = Path(__file__).parents[2] / "examples"


def cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new") / "my team"
    # In a process of its own, since the schemas list the patterns that other tests have declared in this one.
    assert f"cd '{folder}'" in output_of(*FOLKMOOT, "init", folder, cwd=folder.parent)
    return folder


def faults(project, kind, content):
    schema = json.loads((project / f"schemas/{kind}.json").read_text())
    return [error.json_path for error in Draft202012Validator(schema).iter_errors(content)]


def test_a_new_project_is_valid_and_passes_its_test(project):
    assert "is valid: pipeline with Treasurer, Planner" in output_of(
        *FOLKMOOT, "validate", "trip", cwd=project
    )
    assert "1 passed" in output_of(sys.executable, "-m", "pytest", "-p", "no:schemathesis", cwd=project)


def test_init_writes_nothing_where_one_of_its_files_exists(tmp_path):
    (tmp_path / "trip_tools.py").write_text("mine")
    refusal = cli("init", str(tmp_path))
    assert (refusal.exit_code, "trip_tools.py exists" in refusal.stderr) == (2, True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("trip_tools.py", "mine")]


def test_the_schemas_take_every_file_that_is_shipped(project):
    files = [*EXAMPLES.rglob("*.yaml"), *project.rglob("*.yaml"), *FILES.values()]
    for file in files:
        content = YAML(typ="safe").load(file)
        assert faults(project, "team" if "pattern" in content else "operator", content) == [], file
    assert len(files) > 20


def test_the_schemas_take_short_forms_and_find_mistakes(project):
    agents = [{"name": "A", "tools": "python"}, {"name": "B", "team": "vote"}]
    team = {"pattern": "debate", "agents": agents, "context": "window", "approvals": ["python"]}
    assert faults(project, "team", team) == []
    assert faults(project, "team", team | {"options": {"rouns": 2}}) == ["$.options"]
    assert faults(project, "team", team | {"options": {"rounds": "many"}}) == ["$.options.rounds"]
    assert faults(project, "operator", {"retention_days": "long"}) == ["$.retention_days"]


def test_bash_completes_commands_options_and_teams(project):
    script = """
        folkmoot=("$@"); eval "$("${folkmoot[@]}" completion bash)"
        for line in "fo" "run --pri" "run tr" "run teams/" "patterns deb" "run --priority h" \
            "ls --status pa" "serve ju" "compare --score nu" "run teams/trip.y"; do
            COMP_WORDS=(folkmoot $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
            _folkmoot_completion "$(dirname "$1")/folkmoot"; echo "${COMPREPLY[*]}"
        done"""
    offered = output_of("bash", "-c", script, "bash", *FOLKMOOT, cwd=project).splitlines()
    assert offered == [
        "fork",
        "--priority",
        "trip",
        "teams/trip.yaml",
        "debate",
        "high",
        "parked",
        "judge",
        "numeric",
        "teams/trip.yaml",
    ]


@pytest.mark.skipif(not shutil.which("fish"), reason="needs fish")
def test_fish_shows_a_description_whole(project):
    script = "set -p PATH $argv[1]; folkmoot completion fish | source; complete -C 'folkmoot ru'"
    offered = output_of("fish", "--no-config", "-c", script, Path(FOLKMOOT[0]).parent, cwd=project)
    assert offered == "run\tRun a task, and show it live.\n"


def test_schema_prints_what_init_wrote(project, tmp_path):
    assert (
        output_of(*FOLKMOOT, "schema", "operator", cwd=tmp_path)
        == (project / "schemas/operator.json").read_text()
    )


def test_a_json_file_may_name_its_schema(tmp_path):
    (file := tmp_path / "team.json").write_text('{"$schema": "schemas/team.json", "pattern": "vote"}')
    assert "is valid: vote" in cli("validate", str(file)).stdout
