"""The manual's YAML and JSON, read by the code that would read a user's."""

import json

import pytest
from pydantic import TypeAdapter
from pydantic_core import to_json
from ruamel.yaml import YAML

from folkmoot import codec
from folkmoot.config.operator import Config, load_config, load_team, load_tokens
from folkmoot.config.settings import Settings
from folkmoot.contract.events import Asked, Event
from folkmoot.factcheck.evidence import Evidence
from folkmoot.journal.entries import to_entry
from folkmoot.journal.events import to_event
from folkmoot.resolving.resolver import Resolver
from folkmoot.task import Result, Task
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.validation import parse
from tests.docs.pages import examples
from tests.journals.recordings import RECORDED, packed_entries


@pytest.mark.parametrize("block", examples("yaml"), ids=str)
def test_a_team_or_an_operators_file_is_valid(block, tmp_path):
    (file := tmp_path / "example.yaml").write_text(block.text)
    content = YAML(typ="safe").load(block.text)
    if "pattern" in content:
        assert Resolver(known_patterns(), Config(default_model="m")).resolve(load_team(file)).agents
    elif "modules" in content:  # which are the reader's own, and cannot be imported
        assert parse(Config, content).modules
    else:
        assert load_config(Settings(config=file)).model_fields_set >= set(content)
        assert set(load_tokens(Settings(config=file))) == set(content.get("tokens", ()))


@pytest.mark.parametrize("block", examples("json"), ids=str)
def test_json_is_of_a_kind_that_the_product_reads_or_writes(block):
    match value := json.loads(block.text):
        case {"team": _}:
            assert parse(Task, value).input
        case {"stop_reason": _}:
            assert Result.model_validate(value).model_dump() == value
        case {"payload": _}:
            assert json.loads(codec.to_json(codec.from_json(block.text))) == value
        case {"type": "question"}:
            assert Asked.model_validate(value).kind
        case {"verdict": _, "other_evidence": [other]}:
            assert Evidence(**other) and set(Evidence._fields) - set(value) == {"supports"}
        case _:
            pytest.fail("no check knows this kind of JSON")


def test_the_models_that_the_table_of_events_comes_from_have_every_field_of_real_events():
    read = TypeAdapter(Event).validate_json
    entries = [to_entry(codec.unpack(packed)) for path in RECORDED for packed in packed_entries(path)]
    events = [to_event("run", 0, entry) for entry in entries]
    missing = {(event["type"], *event.keys() - read(to_json(event)).model_fields_set) for event in events}
    assert missing == {(event["type"],) for event in events} != set()
