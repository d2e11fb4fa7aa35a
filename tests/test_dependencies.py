"""The tests run with the `dev` extra, and so would never miss what a plain install lacks."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
# Each is looked for first, and its extra is named if it is missing.
OF_AN_EXTRA = {"huggingface_hub", "mistralrs", "onnxruntime", "tokenizers", "torch", "transformers"}


def installed_with(lines):
    seen, wanted = set(), [(line, "") for line in lines]
    while wanted:
        line, within = wanted.pop()
        needed = Requirement(line)
        if not needed.marker or needed.marker.evaluate({"extra": within}):
            for extra in ("", *needed.extras):
                if (found := (canonicalize_name(needed.name), extra)) not in seen:
                    seen.add(found)
                    wanted += [(further, extra) for further in requires(needed.name) or ()]
    return {name for name, _ in seen}


def imported():
    for path in [*ROOT.glob("shared/**/*.py"), *ROOT.glob("services/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_a_plain_install_has_all_that_the_source_imports():
    plain = installed_with(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    givers = packages_distributions()
    outside = set(imported()) - sys.stdlib_module_names - OF_AN_EXTRA - {"folkmoot", "folkmoot_services"}
    assert [name for name in outside if plain.isdisjoint(map(canonicalize_name, givers[name]))] == []
