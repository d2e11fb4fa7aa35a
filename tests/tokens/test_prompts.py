"""Five agents and ten rounds: how much is sent, and how much of it a provider can cache."""

from functools import cache

import pytest

from benchmarks.tokens import facts
from benchmarks.tokens.bill import billed
from benchmarks.tokens.talk import CHAT, TEAMS, Talker, board_reads, repeated, sent, team
from folkmoot.teamwork.boards.view import BoardView
from folkmoot.testing import Calls, anything_valid
from folkmoot.work.changes import Post

GROWING = ["group_chat", "group_chat, with a moderator", "debate, five to a consensus", "handoff", "swarm"]


@cache
def chat_size(policy, chars):
    return repeated(sent(CHAT | {"context": policy}, Talker(chars)))[1]


@pytest.mark.parametrize("name", GROWING)
def test_prompts_grow_at_the_end_and_markers_let_a_cache_use_that(name):
    again, total = repeated(calls := sent(TEAMS[name]))
    assert again / total >= 0.78
    assert billed(calls) / total < 0.4
    assert max(len(asked.call.cache_marks or ()) for asked in calls) <= 4  # Anthropic's limit


@pytest.mark.parametrize("name", ["single", "pipeline", "vote"])
def test_a_prompt_that_nothing_will_follow_is_not_written_to_a_cache(name):
    assert not any(asked.call.cache_marks for asked in sent({"pattern": name}, anything_valid))


def test_a_sliding_window_pays_for_markers_only_while_it_fills():
    calls = sent(CHAT | {"context": "window"})
    assert billed(calls) <= 1.02 * repeated(calls)[1]


@pytest.mark.parametrize(("policy", "chars"), [("summary", 400), ("summary", 1200), ("structured", 1200)])
def test_a_policy_sends_at_most_half_with_its_summaries_and_schemas(policy, chars):
    assert chat_size(policy, chars) <= chat_size("full", chars) / 2


def test_early_facts_reach_the_end_unless_a_window_or_their_writer_drops_them():
    def copying_facts(call):
        prompt = " ".join(message.text for message in call.messages)
        found = [sentence for sentence in facts.FACTS.values() if sentence in prompt]
        return (
            {"text": "Prose.", "points": found, "intent": "suggest"} if call.json_schema else " ".join(found)
        )

    kept = {
        policy: len(facts.kept(policy, copying_facts))
        for policy in ("full", "window", "summary", "structured")
    }
    assert kept == {"full": 10, "window": 0, "summary": 10, "structured": 10}
    assert facts.kept("summary", lambda _: "They talked.") == []


def test_a_view_puts_what_changed_last_and_shows_no_old_version():
    def board(**versions):
        return {s: Post(section=s, version=v, author="Ada", text=f"{s}{v}") for s, v in versions.items()}

    view = BoardView()
    assert view.of(board(a=1, b=1, c=1))[1::2] == ["a1", "b1", "c1"]
    assert view.of(board(a=2, b=1, c=1))[1::2] == ["b1", "c1", "a2"]
    assert view.of(board(a=3, b=1, c=1, d=1))[1::2] == ["b1", "c1", "a3", "d1"]


def test_a_second_read_in_a_turn_gives_only_the_changes():
    first, second = board_reads()
    assert second < first / 4


def test_a_new_turn_and_a_named_section_are_given_whole():
    write, look = Calls(("board_write", {"section": "plan", "text": "Go north."})), Calls(("board_read", {}))
    named = Calls(("board_read", {"section": "plan"}))
    lines = iter([write, look, look, named, "Done.", look, "Done again."])
    calls = sent(
        team("group_chat", [{"name": "Ada", "tools": ["board"]}], max_turns=2), lambda _: next(lines)
    )
    assert ["Go north." in calls[at].call.messages[-1].text for at in (2, 3, 4, 6)] == [
        True,
        False,
        True,
        True,
    ]
