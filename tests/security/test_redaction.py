import json

import pytest

from folkmoot.config.operator import load_config
from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot.telemetry.conventions import LONGEST_TEXT
from folkmoot.telemetry.redaction import Redactor
from tests.support.model_server import Reply
from tests.support.outsider import until
from tests.tools.scenes import calling, obey

CARD = "card-12345678"


@pytest.fixture
def observed(stack, client, collector):
    """A run's result, and its spans and log as text."""
    (service,) = stack.services

    def run(*arguments, **fields):
        before, result = len(service.lines), client.run(*arguments, **fields)
        spans = repr(collector.tree(result["trace_id"]))
        until(lambda: any("run ended" in line for line in service.lines[before:]), "the log")
        return result, spans, "".join(service.lines[before:])

    return run


def test_the_hook_rewrites_traces_and_logs_and_leaves_the_run_alone(model, observed):
    model.respond = obey
    team, input = calling("note", text=f"Mine is {CARD}")
    team["agents"][0]["name"] = f"Clerk {CARD}"
    result, spans, log = observed(team, f"Pay with\n{CARD}\n{input}", labels={CARD: CARD})
    assert result["output"] == f"Noted Mine is {CARD}"
    assert "12345678" not in spans + log
    assert "invoke_agent Clerk [card]" in spans and "Noted Mine is [card]" in spans
    assert "a library saw Mine is [card]" in log and "ValueError: Mine is [card]" in log


def test_the_hook_sees_an_errors_message(model, observed):
    model.respond = lambda _: Reply(f"Cannot take {CARD} here", status=400)
    result, spans, log = observed()
    assert CARD in result["error"]["message"] and "Cannot take [card]" in spans
    assert "12345678" not in spans + log


def test_a_secret_that_the_cut_of_a_long_text_halves_does_not_get_past(observed):
    _, spans, _ = observed(input="a" * (LONGEST_TEXT - len(CARD)) + f" {CARD}")
    assert "aaaa" in spans and "card-1" not in spans


def test_what_the_hook_fails_on_is_withheld(model, observed):
    model.respond = obey
    result, spans, log = observed(*calling("note", text="poison"))
    assert result["output"] == "Noted poison" and "poison" not in spans + log
    assert all("[withheld: the redaction hook failed with ValueError]" in text for text in (spans, log))


def test_a_hook_that_gives_no_text_withholds_it():
    assert Redactor("builtins:len").text(CARD).startswith("[withheld")


@pytest.mark.parametrize("name", ["nowhere:redact", "json:nothing", "math:pi", "asyncio:sleep", "os:getcwd"])
def test_a_hook_that_cannot_be_used_stops_the_start(tmp_path, monkeypatch, name):
    monkeypatch.syspath_prepend(tmp_path)  # so that the path is put back
    (file := tmp_path / "folkmoot.yaml").write_text(json.dumps({"redact": name}))
    with pytest.raises(InvalidInput, match=f"folkmoot.yaml.*redact.*{name}"):
        load_config(Settings(config=file))
