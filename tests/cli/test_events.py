import folkmoot
from folkmoot.client.ordering import Ordering
from folkmoot.client.tasks import make_task
from folkmoot_services.cli.live.screen import Screen
from folkmoot_services.cli.live.transcript import Transcript
from tests.support.model_server import Reply


def event(type, step=None, **fields):
    return {"type": type, "run": "r", "step": step, "agent": step and f"Agent {step}", **fields}


def test_text_waits_for_its_step_and_a_gap_is_noticed():
    order = Ordering(0)
    text, started = event("text", "a", attempt=1), event("step_started", "a", attempt=1, seq=1)
    assert order.add(text) == []
    assert order.add(started) == [started, text]
    assert order.add(started) == [] and not order.has_gap
    assert order.add(event("run_ended", seq=3)) == [] and order.has_gap


async def test_a_reader_gets_all_the_text_and_ends_wherever_it_begins(remote):
    remote.model.respond = lambda body: Reply("word " * 50)
    async with folkmoot.connect(remote.env["FOLKMOOT_NATS_URL"]) as client:
        handle = client.handle("read-whole")
        events = [event async for event in handle.events(submitting=make_task("single", "Hi"))]
        assert "".join(event["text"] for event in events if event["type"] == "text") == "word " * 50
        assert [event["seq"] for event in events if "seq" in event] == [0, 1, 2, 3]
        assert [event["type"] async for event in handle.events(after=2)] == ["run_ended"]
        assert [event async for event in handle.events(after=3)] == []


def test_speakers_stay_apart_and_half_written_json_is_readable():
    transcript = Transcript()
    for each in (
        event("step_started", "a", structured=True),
        event("step_started", "b"),
        event("text", "a", text='{"reason": "It is'),
        event("text", "b", text="Hello"),
        event("text", "a", text=" sim"),
    ):
        assert list(transcript.read(each)) == []
    said = {speaker.name: speaker.so_far().texts[0][0] for speaker in transcript.speakers.values()}
    assert said == {"Agent a": "reason: It is sim", "Agent b": "Hello"}


async def test_a_speaker_who_has_finished_is_not_drawn_again(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    screen = Screen()
    screen.read(event("step_started", "a"))
    with screen.live():
        screen.read(event("step_finished", "b", kind="model", output={"text": "First"}))
        assert "Agent a" in capsys.readouterr().out
        screen.read(event("step_finished", "a", kind="model", output={"text": "Second"}))
        screen.read(event("step_finished", "c", kind="model", output={"text": "Third"}))
        assert capsys.readouterr().out.count("Agent a") == 1


def test_kinds_of_event_and_step_from_a_newer_stack_are_shown():
    transcript = Transcript()
    [question] = transcript.read(event("question_asked", "a", prompt="Refund?"))
    [tool] = transcript.read(event("step_finished", "a", kind="tool", output={"rows": [1]}))
    assert (question.heading, question.texts[0][0]) == ("Question asked", "prompt: Refund?")
    assert (tool.remark, tool.texts[0][0]) == ("tool · step a", "rows:\n  - 1")
