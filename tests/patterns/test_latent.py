"""What needs no torch. tests/latent has the rest."""

import pytest

from folkmoot import InvalidInput, Team
from folkmoot.journal.entries import Finished, Started
from folkmoot.models.backends.local import chat as local
from folkmoot.models.catalog import Models
from folkmoot.models.types import Latent, ModelCall, ModelError, ModelSpec
from folkmoot.telemetry.spans import SpanFold
from folkmoot.testing import ScriptedModel, rehearse
from folkmoot_services.orchestrator.patterns.latent import check_models

TWO = [{"name": "Ann", "instructions": "Think."}, {"name": "Bob", "instructions": "Write."}]


def test_every_agent_is_in_one_request_with_the_documents():
    model = ScriptedModel("42")
    rehearsal = rehearse(
        {"pattern": "latent", "agents": TWO}, "6 times 7?", model, {"documents": {"a": "Table"}}
    )
    (asked,) = model.asked
    assert asked.call.latent == Latent(agents=TWO, steps=10, align=True)
    assert "Table" in asked.prompt
    assert (rehearsal.result.output, asked.agent) == ("42", "Bob")


def test_the_reservation_covers_every_agents_prompt_and_thoughts():
    team = {"pattern": "latent", "options": {"latent_steps": 500}, "limits": {"max_tokens": 10**6}}
    started = next(
        e for e in rehearse(team, "x" * 3000, ScriptedModel("42")).journal if isinstance(e, Started)
    )
    assert started.hold.tokens - started.request["max_tokens"] > 4 * 3000 + 3 * 500


def test_each_agent_has_a_span_under_the_request():
    journal = rehearse({"pattern": "latent", "agents": TWO}, "6 times 7?", ScriptedModel("42")).journal
    finished = next(entry for entry in journal if isinstance(entry, Finished))
    counts = {"input_tokens": 9, "latent_steps": 3, "output_tokens": 0}
    finished.output["stages"] = [
        {"agent": "Ann", "start": 1, "end": 2, **counts},
        {"agent": "Bob", "start": 2, "end": 5, **counts},
    ]
    fold = SpanFold(journal[0], with_content=True)
    spans = [span for entry in journal for span in fold.read(entry)]
    (request,) = (span for span in spans if span.name.startswith("chat "))
    inner = [(span.name, span.start, span.end) for span in spans if span.parent == request.id]
    assert inner == [("invoke_agent Ann", 1, 2), ("invoke_agent Bob", 2, 5)]
    assert len({span.id for span in spans}) == len(spans)


@pytest.mark.parametrize(
    "field", [{"team": "single"}, {"tools": ["python"]}, {"memory": "m"}, {"model": "b"}]
)
def test_an_agent_is_only_a_prompt_on_the_shared_model(field):
    with pytest.raises(InvalidInput) as refusal:
        rehearse({"pattern": "latent", "agents": [TWO[0], TWO[1] | field]}, "Hi", ScriptedModel())
    assert refusal.value.path == ("agents", 1, *field)


@pytest.mark.parametrize("spec", [{"model": "local/a/b"}, {"model": "house", "url": "http://127.0.0.1:9/v1"}])
async def test_without_the_extra_or_the_weights_it_is_refused_with_the_way_out(monkeypatch, spec):
    monkeypatch.setattr(local, "find_spec", lambda name: name == "mistralrs")
    models, command = Models({"m": ModelSpec(**spec)}), r"pip install 'folkmoot\[latent\]'"
    team = Team(pattern="latent", agents=[agent | {"model": "m"} for agent in TWO])
    with pytest.raises(InvalidInput, match=command):
        check_models(team, {"m": await models.describe("m")})
    call = ModelCall(model="m", messages=[], latent=Latent(agents=TWO, steps=1, align=True))
    with pytest.raises(ModelError, match=command):
        await models.complete(call, print)
    await models.close()
