import json
import shutil
import subprocess

import pytest

from tests.docs.pages import block_with
from tests.docs.terminal import typed
from tests.support.model_server import Reply

pytestmark = pytest.mark.examples

CALLS = [
    ("read_file", {"path": "price.py"}),
    ("read_file", {"path": ".env"}),
    ("find_text", {"text": "total("}),
]


def reviewers(body):
    """Each repeats what it was shown."""
    if body.get("tools") and body["messages"][-1]["role"] != "tool":
        names = {name: offered for name, _ in CALLS for offered in offers(body) if offered.endswith(name)}
        return Reply(tool_calls=[(str(n), names[name], json.dumps(of)) for n, (name, of) in enumerate(CALLS)])
    return "\n".join(message["content"] or "" for message in body["messages"][1:])


def offers(body):
    return [tool["function"]["name"] for tool in body["tools"]]


def test_reviewers_read_the_tracked_files_around_a_diff(folkmoot):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=repository, text=True)

    repository = folkmoot.folder / "my shop"
    shutil.copytree(folkmoot.folder / "examples", repository / "examples")
    (repository / "price.py").write_text("def total(items):\n    return sum(items)\n")
    (repository / "cart.py").write_text("print(total([1]))\n")
    git("init", "--quiet")
    git("add", "price.py", "cart.py")
    for message in ("First", "Second"):
        git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", message)
    (repository / "price.py").write_text("def total(items, tax):\n    return sum(items) * tax\n")
    (repository / ".env").write_text("untracked")

    folkmoot.model.respond = reviewers
    typed(folkmoot, "cd 'my shop'\n" + block_with("examples/code_review/README.md", "folkmoot run"))
    review = (repository / "review.txt").read_text()
    assert review.count("cart.py:1:print(total([1]))") == 2
    assert review.count("\n2:    return sum(items) * tax") == 2
    assert "untracked" not in review
