import pytest

from folkmoot.config.operator import Config
from folkmoot.errors import InvalidInput
from folkmoot.models.types import ModelError
from folkmoot.task import SPACE_LABEL
from folkmoot.testing import Calls, ScriptedModel, rehearse
from folkmoot.testing.stage import World
from folkmoot.validation import parse
from tests.embeddings.senses import DOCUMENTS, meaning


def team(embedding="near", limits=None, board=None, **agent):
    agents = [{"name": "Ann", **(agent or {"tools": ["documents"]})}]
    return {
        "pattern": "single",
        "embedding": embedding,
        "agents": agents,
        "limits": limits or {},
        "board": board,
    }


def scripted(*lines):
    model = ScriptedModel(*lines, otherwise=lambda asked: asked.call.messages[-1].text)
    model.meaning = meaning
    return model


def search(*queries):
    return scripted(Calls(*(("search", {"query": query}) for query in queries)))


def play(team, model, input="Go.", **directions):
    return rehearse(team, input, model, {"documents": DOCUMENTS}, **directions)


def test_a_document_is_found_by_meaning_and_still_by_word():
    assert play(team(None), search("car")).result.output == "No passage has any of those words."
    assert play(team(), search("car")).result.output == "[garage, page 1]\nOne vehicle fits."
    assert play(team(), search("sleeping")).result.output == "[kennel, page 1]\nA dog sleeps."


@pytest.mark.parametrize("directions", [{}, {"shuffle": 3}, {"lose": {2, 4}}])
def test_each_text_is_embedded_once_and_only_requests_are_counted(directions):
    world, model = World(), search("car", "pet", "car")
    assert play(team(), model, world=world, **directions).result.usage.calls == 2 + 1 + 2
    assert len(model.embedded) == len(set(model.embedded)) == 3 + 2
    again = play(team(limits={"max_calls": 2}), search("car"), world=world).result
    assert (again.status, again.usage.calls) == ("completed", 2)


@pytest.mark.parametrize("limits", [{"max_calls": 2}, {"max_tokens": 5000}, {"max_cost_usd": 0.005}])
def test_embedding_stops_at_the_teams_limits(limits):
    model, long = search("car"), {"long": "".join(f"Vehicle {n}. " for n in range(10_000))}
    result = rehearse(team(limits=limits), "Go.", model, {"documents": long}).result
    assert (result.status, result.stop_reason) == ("exhausted", *limits)
    assert len(model.asked) == 1 and len(model.embedded) == (64 if "max_calls" in limits else 0)


def test_a_gateways_spaces_share_no_vector():
    def embedded(space):
        model, task = search("car"), {"documents": DOCUMENTS, "labels": {SPACE_LABEL: space}}
        assert "garage" in rehearse(team(), "Go.", model, task, world=world).result.output
        return len(model.embedded)

    world = World()
    assert [embedded(space) for space in ("shop", "bank", "shop")] == [4, 4, 0]


def test_a_fork_pays_for_no_stored_vector_and_makes_those_that_are_gone():
    world = World()
    parent = play(team(), search("car"), world=world)
    step = next(event["step"] for event in parent.events if event.get("kind") == "tool")
    for stored, calls in [(world, 1), (World(), 3)]:
        result = parent.fork(scripted(), {"step": step}, world=stored).result
        assert result.output == parent.result.output
        assert result.usage.calls == calls


@pytest.mark.parametrize(("pattern", "input"), [("single", "Go."), ("map", ["Go."])])
def test_a_failed_embedding_is_told_to_the_agent_and_stands_in_the_result(pattern, input):
    async def refuse(call):
        raise ModelError("auth", "Bad key.")

    model = search("car")
    model.embed = refuse
    result = play(team() | {"pattern": pattern}, model, input).result
    assert result.status == "completed" and "Error: Embedder: Bad key." in result.output
    assert [failure["code"] for failure in result.details["failures"]] == ["auth"]


def test_a_nested_team_shares_the_vectors():
    outer = {"pattern": "single", "embedding": "near", "agents": [{"name": "Inner", "team": team(None)}]}
    assert "garage" in play(outer, search("car")).result.output


@pytest.mark.parametrize(("embedding", "query"), [("near", "car"), (None, "vehicles")])
def test_a_board_is_searched_as_it_stands_and_only_where_the_agent_may_read(embedding, query):
    def write(section, text):
        return Calls(("board_write", {"section": section, "text": text}))

    look = Calls(("board_read", {"query": query}))
    lines = [
        write("a", "A vehicle."),
        look,
        write("a", "Tea."),
        write("b", "My vehicle."),
        write("c", "Its vehicle."),
        look,
    ]
    output = play(team(embedding, tools=["board"], reads=["a", "b"]), scripted(*lines)).result.output
    assert output == '[{"section":"b","version":1,"author":"Ann","text":"My vehicle."}]'


def test_a_long_memory_shows_what_bears_on_the_turn_and_the_rest_can_be_recalled():
    world, keeper = World(), team(memory="ann")
    notes = {"likes": "Tea.", "owns": "A dog.", **{f"note {n}": "Filler. " * 200 for n in range(6)}}
    remember = Calls(*(("remember", {"topic": topic, "text": text}) for topic, text in notes.items()))
    rehearse(keeper, "Go.", scripted(remember), world=world, replay=False)
    model = scripted(Calls(("recall", {"query": "pet"})))
    assert "A dog." in rehearse(keeper, "Which drink?", model, world=world).result.output
    assert "likes: Tea." in model.asked[0].prompt and len(model.asked[0].prompt) < 200


def test_the_operator_says_which_models_embed():
    models = {"near": {"model": "local/a/b", "embedding": True}, "chat": {"model": "local/c/d"}}
    config = parse(Config, {"models": models, "default_model": "chat"})
    for asked, problem in [
        (team("chat"), "has no `embedding: true`"),
        (team("local/c/d"), "has no `embedding: true`"),
        (team() | {"model": "near"}, "makes only embeddings"),
    ]:
        with pytest.raises(InvalidInput, match=problem):
            play(asked, scripted(), config=config)
    with pytest.raises(InvalidInput, match="near"):
        play(team(), scripted(), config=config.model_copy(update={"allow_models": ["chat"]}))
    config.models["near"].fallback = "chat"
    with pytest.raises(InvalidInput, match="fallback"):
        config.fallbacks("near")
