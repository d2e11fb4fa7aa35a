"""Today's code reads, and carries on, the journals that earlier code wrote. docs/formats.md has the rule."""

from collections import Counter
from functools import cache
from typing import get_args

import pytest
from pydantic_core import from_json, to_json

from folkmoot import codec
from folkmoot.journal.entries import (
    Answered,
    Asked,
    Cancelled,
    Entry,
    Finished,
    Lost,
    Signal,
    Started,
    to_entry,
)
from folkmoot.journal.events import to_event
from folkmoot.journal.ledger import Ledger
from folkmoot.journal.texts import Requests
from folkmoot.teamwork.execution import Execution
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.telemetry import conventions
from folkmoot.telemetry.spans import SpanFold
from folkmoot.testing import ScriptedModel, anything_valid
from folkmoot.testing.stage import Stage
from folkmoot.tools.declaring import known_tools
from tests.journals.recordings import CURRENT, RECORDED, packed_entries
from tests.patterns.built_in import BUILT_IN

PATTERNS = known_patterns()

MOST_PREFIXES = 12


@cache
def opened(path):
    return [to_entry(codec.unpack(packed)) for packed in packed_entries(path)]


def is_current(path):
    """An older version of a pattern is parked, and not replayed."""
    versions = opened(path)[0].versions.items()
    return path.parent == CURRENT and all(PATTERNS[name].version == version for name, version in versions)


every_journal = pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
every_current_journal = pytest.mark.parametrize(
    "path", list(filter(is_current, RECORDED)), ids=lambda p: p.stem
)


class Adopted(Stage):
    """Takes up a run in the middle. Workers still report the steps that they had claimed."""

    def __init__(self, prefix, rest, model):
        super().__init__(
            prefix[0], PATTERNS, known_tools(), model, {"replay": False, "person": lambda _: "yes"}
        )
        requests, unfinished, questions = Requests(), {}, {}
        for entry in prefix:
            requests.read(entry)
        for entry in prefix[1:]:
            self._now = entry.at
            self.journal.append(entry)
            self._execution.apply(entry)
            match entry:
                case Started():
                    unfinished[entry.step] = entry
                case Finished(kind="board" | "embed"):
                    self._perform(unfinished.pop(entry.step), requests.sent(entry.step))
                case Finished() | Lost():
                    del unfinished[entry.step]
                case Asked():
                    questions[entry.step] = entry
                case Answered():
                    del questions[entry.step]
        for claim in unfinished.values():
            self._later(1, lambda c=claim: self._perform(c, requests.sent(c.step)).entry(c, self._now))
        for asked in questions.values():
            self._later(1, lambda asked=asked: self._answer(asked))
        for signal in (entry for entry in rest if isinstance(entry, Signal)):
            self._signal(max(signal.at - self._now, 0), signal.name, signal.data)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_pattern_has_a_journal(name):
    recorded = [opened(path)[0].versions for path in RECORDED if path.parent == CURRENT]
    assert {name: BUILT_IN[name].version} in recorded, "run `python -m tests.journals.record`"


def test_every_kind_of_entry_is_in_a_journal():
    assert {type(entry) for path in RECORDED for entry in opened(path)} == set(get_args(Entry))


@every_journal
def test_it_opens_as_events_usage_and_one_trace(path):
    entries = opened(path)
    result, ledger, fold = entries[-1].result, Ledger(entries[0]), SpanFold(entries[0], with_content=True)
    events = from_json(to_json([to_event(result.id, seq, entry) for seq, entry in enumerate(entries)]))
    assert (events[0]["type"], events[-1]["result"]["output"]) == ("run_started", result.output)
    spans = []
    for entry in entries:
        ledger.read(entry)
        spans += fold.read(entry)
    assert ledger.usage == result.usage and result.usage.calls
    ids = {span.id for span in spans}
    assert len(ids) == len(spans) and [span.parent for span in spans if span.parent not in ids] == [None]
    assert all(span.is_call == span.name.startswith(("chat ", "embeddings ")) for span in spans)
    assert (
        sum(span.attributes.get("gen_ai.usage.input_tokens", 0) for span in spans)
        == result.usage.input_tokens
    )


@pytest.mark.parametrize(("provider", "named"), [("gemini", "gcp.gemini"), ("openai", "openai")])
def test_a_span_names_its_provider_as_the_conventions_do(provider, named):
    entries = opened(next(path for path in RECORDED if path.stem == "single-v1"))
    started, finished = (
        next(one for one in entries if isinstance(one, kind)) for kind in (Started, Finished)
    )
    spend = finished.spend.model_copy(update={"provider": provider})
    _, attributes = conventions.attempt(entries[0], started, finished.model_copy(update={"spend": spend}))
    assert attributes["gen_ai.provider.name"] == named


@every_current_journal
def test_it_replays_to_the_result_that_it_recorded(path):
    accepted, *entries, ended = opened(path)
    execution = Execution(accepted, PATTERNS)
    for entry in entries:
        execution.apply(entry)
    assert execution.done
    essence = {"status", "stop_reason", "output", "usage"}
    assert execution.result().model_dump(include=essence) == ended.result.model_dump(include=essence)


@every_current_journal
def test_a_cancel_that_is_journaled_after_its_last_step_holds_and_loses_no_work(path):
    accepted, *entries, ended = opened(path)
    execution = Execution(accepted, PATTERNS)
    for entry in (*entries, Cancelled(at=ended.at)):
        execution.apply(entry)
    result = execution.result()
    assert (result.status, result.stop_reason) == ("cancelled", "cancelled")
    assert (result.output, result.error) == (ended.result.output, ended.result.error)


@every_current_journal
def test_cut_short_it_goes_on_to_its_end_and_repeats_no_recorded_step(path):
    entries = opened(path)
    for length in range(1, len(entries), len(entries) // MOST_PREFIXES + 1):
        prefix = entries[:length]
        stage = Adopted(prefix, entries[length:], ScriptedModel(otherwise=anything_valid))
        result = stage.play()
        # A run whose cancellation was cut off completes.
        cut_off = any(entry.type == "cancelled" for entry in entries[length:])
        assert result.status == ("completed" if cut_off else entries[-1].result.status), (
            length,
            result.error,
        )
        finished = Counter(entry.step for entry in stage.journal if isinstance(entry, Finished))
        assert max(finished.values()) == 1
