import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.console.acting import answer_of, choose, press, send, status_of
from tests.support.gateway import finish, http_client, start_gateway
from tests.support.model_server import Reply
from tests.support.stack import Stack

pytestmark = pytest.mark.console

SIX_TURNS = [f"Reply number {number}." for number in range(1, 7)]


def test_a_debate_runs_from_a_suggested_prompt_to_its_verdict(page, model):
    page.goto("/")
    page.get_by_role("button", name="Should a city make its buses free?").click()
    page.keyboard.press("Enter")
    expect(answer_of(page)).to_have_text("Reply number 7.")
    expect(page.locator(".two-sided [data-side='0'] .prose")).to_have_text(SIX_TURNS[::2])
    expect(page.locator(".two-sided [data-side='1'] .prose")).to_have_text(SIX_TURNS[1::2])
    expect(page.locator(".verdict")).to_contain_text("Winner")
    expect(page.locator(".turn footer").first).to_have_text(re.compile(r"\d+ in, 4 out · \$0\.\d{4}"))
    run = page.request.get(f"/v1/runs/{page.url.rpartition('/')[2]}").json()
    usage = run["usage"]
    total = f"7 calls{usage['input_tokens'] + usage['output_tokens']:,} tokens${usage['cost_usd']:.4f}"
    expect(page.locator(".spent")).to_contain_text(total)
    trace = page.get_by_role("link", name="Trace")
    expect(trace).to_have_attribute("href", f"http://jaeger.test/trace/{run['trace_id']}")


def test_a_reload_in_mid_run_misses_nothing_and_repeats_nothing(page, model, gate, submit, http):
    model.respond = lambda _: Reply(gate=gate) if len(model.requests) == 4 else None
    page.goto(place := submit("debate"))
    expect(page.locator(".turn")).to_have_count(4)
    page.reload()
    expect(page.locator(".turn .prose")).to_have_text(SIX_TURNS[:3])
    expect(page.locator(".turn.speaking")).to_contain_text("Challenger")
    gate.set()
    expect(status_of(page)).to_have_text("Completed")
    expect(page.locator(".two-sided :is([data-side='0'], [data-side='1']) .prose")).to_have_text(SIX_TURNS)
    choose(page, "More", "Raw events")
    recorded = http.get(f"/v1/runs/{place.rpartition('/')[2]}/journal").json()["events"]
    expect(page.locator(".events code")).to_have_text([event["type"] for event in recorded])


def test_a_page_outlives_its_gateway(open_page, stack, model, gate, submit, tolerated):
    tolerated.append("net::ERR_")
    model.respond = lambda _: Reply(gate=gate) if len(model.requests) == 2 else None
    first = start_gateway(stack)
    page = open_page(first.url)
    page.goto(submit("debate"))
    expect(page.locator(".turn")).to_have_count(2)
    first.kill()
    expect(page.locator(".exchange .notice")).to_contain_text("The gateway cannot be reached")
    gate.set()
    second = start_gateway(stack, FOLKMOOT_HTTP_PORT=str(urlsplit(first.url).port))
    expect(answer_of(page)).to_have_text("Reply number 7.")
    expect(page.locator(".turn")).to_have_count(7)
    expect(page.locator(".exchange .notice")).to_have_count(0)
    second.kill()


def test_text_and_reasoning_show_as_they_stream_and_a_cancelled_run_can_be_retried(page, model, gate):
    model.respond = lambda _: Reply("Half a thought", reasoning="Let me see.", gate=gate, stall=True)
    page.goto("/")
    with page.expect_response(re.compile(r"/events\?")):
        send(page, "Think.", "single")
    gate.set()
    expect(page.locator(".streaming")).to_have_text("Half a thought")
    expect(page.locator(".reasoning p")).to_have_text("Let me see.")
    press(page, "Cancel")
    expect(page.locator(".answer .notice")).to_contain_text("The run was cancelled")
    model.respond = lambda _: "A whole thought"
    press(page, "Retry")
    expect(answer_of(page)).to_have_text("A whole thought")
    expect(page.locator(".summary .badge")).to_have_text(["Cancelled", "Completed"])


def test_a_follow_up_has_the_history_and_the_documents_even_after_a_reload(page, model):
    page.goto("/")
    file = {
        "name": "menu.txt",
        "mimeType": "text/plain",
        "buffer": "\ufeffCre\u0300me\r\n\x1b[32mbrûlée".encode(),
    }
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator(".composer .chip")).to_have_text("menu.txt")
    page.get_by_label("Model").select_option("other")
    send(page, "What is on it?", "single")
    expect(answer_of(page)).to_have_text("Reply number 1.")
    page.reload()
    send(page, "And to drink?")
    expect(answer_of(page)).to_have_text("Reply number 2.")
    system, *said = [message["content"] for message in model.requests[-1]["messages"]]
    assert said == ["What is on it?", "Reply number 1.", "And to drink?"]
    assert system.endswith("\nCrème\nbrûlée") and model.requests[-1]["model"] == "second"
    page.reload()
    expect(page.locator(".bubble")).to_have_text(["What is on it?", "And to drink?"])
    expect(page.locator(".answer > .prose")).to_have_text(["Reply number 1.", "Reply number 2."])
    expect(page.locator(".history a", has_text="What is on it?")).to_have_count(1)


@pytest.mark.parametrize(
    ("content", "problem"),
    [("é".encode("latin-1"), "not UTF-8"), ("ab".encode("utf-16-le"), "not UTF-8"), (b"", "is empty")],
)
def test_a_file_that_is_no_text_is_refused_by_name(page, content, problem):
    page.goto("/")
    page.locator("input[type=file]").set_input_files({"name": "a.txt", "mimeType": "", "buffer": content})
    expect(page.get_by_role("alert")).to_have_text(re.compile(f"a.txt: .*{problem}"))
    expect(page.locator(".composer .chip")).to_have_count(0)


def test_a_refused_task_says_why_and_keeps_what_was_typed(page, tolerated):
    tolerated.append("422")
    page.goto("/")
    page.get_by_label("Model").select_option(label="Another model…")
    page.get_by_role("dialog").get_by_role("textbox").fill("nonesuch")
    press(page, "Use it")
    send(page, "A long brief.")
    expect(page.get_by_role("alert")).to_contain_text("nonesuch")
    page.reload()
    expect(page.locator(".composer textarea")).to_have_value("A long brief.")


def test_options_and_limits_hold_and_a_retry_can_raise_a_limit(page, model):
    page.goto("/")
    press(page, "Options")
    page.get_by_label("Rounds").fill("1")
    page.get_by_label("Calls").fill("2")
    press(page, "Apply")
    send(page, "Tabs or spaces?")
    expect(page.locator(".answer .notice")).to_contain_text("max_calls of 2")
    press(page, "Retry")
    page.get_by_label("Calls").fill("9")
    press(page.get_by_role("dialog"), "Retry")
    expect(status_of(page)).to_have_text("Completed")
    assert len(model.requests) == 3


def test_a_retry_offers_no_limits_where_only_the_operators_teams_run(page, submit):
    page.route(
        lambda url: "/v1/teams" in url,
        lambda route: route.fulfill(json=route.fetch().json() | {"inline_teams": False}),
    )
    page.goto(submit({"pattern": "debate", "limits": {"max_calls": 1}}, wait=True))
    with page.expect_request("**/retry") as sent:
        press(page, "Retry")
    assert list(sent.value.post_data_json) == ["new_id"]


def test_a_fork_keeps_what_came_before_its_step(page, model, submit):
    page.goto(submit("pipeline", wait=True))
    press(page, "Fork from this turn of Editor")
    page.get_by_label("New instructions for Editor").fill("Be brief.")
    press(page, "Fork")
    expect(answer_of(page)).to_have_text("Reply number 4.")
    expect(page.locator(".turn footer", has_text="Taken over")).to_have_count(2)
    assert "Be brief." in json.dumps(model.requests[-1])


def test_runs_go_on_in_the_background_and_many_leave_the_browser_its_connections(page, model, gate, submit):
    model.respond = lambda _: Reply("Late.", gate=gate)
    first = submit("single", id="many")
    for _ in range(7):
        submit("single", labels={"console.chat": "many"})
    page.goto(first)
    expect(page.locator(".turn.speaking")).to_have_count(8)
    page.get_by_role("link", name="Fleet").click()
    expect(page.get_by_role("heading", name="Queues")).to_be_visible()
    page.go_back()
    expect(page.locator(".turn.speaking")).to_have_count(8)
    gate.set()
    expect(page.locator(".answer > .prose")).to_have_text(["Late."] * 8)


def test_a_run_is_found_by_search_shared_by_link_and_deleted(page, open_page, submit, word, tolerated):
    tolerated.append("404")
    submit("single", f"About {word}", wait=True)
    submit("single", "About something else", wait=True)
    page.goto("/")
    page.keyboard.press("Control+k")
    page.keyboard.type(word.upper())
    expect(page.locator(".history .title")).to_have_text([f"About {word}"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    choose(page, "More", "Copy link")
    expect(page.locator(".toast")).to_have_text("Link copied")
    other = open_page()
    other.goto(page.evaluate("navigator.clipboard.readText()"))
    expect(answer_of(other)).to_have_text("Reply number 1.")
    choose(page, "More", "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.locator(".welcome")).to_be_visible()
    other.reload()
    expect(other.get_by_role("heading", name="No such run")).to_be_visible()


def test_a_tab_out_of_view_gives_up_its_stream_and_catches_up_on_return(page, model, gate, submit, http):
    def show(visible):
        page.evaluate(
            """hidden => {
                Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            not visible,
        )

    model.respond = lambda _: Reply(gate=gate)
    with page.expect_response(re.compile(r"/events\?")):
        page.goto(submit("pipeline", id="unseen"))
    with page.expect_event("requestfailed", lambda request: "/events?" in request.url):
        show(False)
    gate.set()
    assert "run_ended" in http.get("/v1/runs/unseen/events").text
    expect(status_of(page)).to_have_text("Running")
    show(True)
    expect(answer_of(page)).to_have_text("Reply number 3.")
    expect(page.locator(".turn")).to_have_count(3)


def test_a_shipped_team_checks_a_text_against_an_attached_document(page, model):
    page.goto("/")
    file = {"name": "facts.txt", "mimeType": "text/plain", "buffer": b"The ferry leaves at nine."}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator(".composer .chip")).to_have_text("facts.txt")
    send(page, "The ferry leaves at ten.", "fact_check")
    expect(page.locator(".summary h2")).to_have_text("Fact check")
    expect(page.locator(".answer")).to_be_visible()
    assert "facts.txt" in json.dumps(model.requests)


def test_the_same_team_follows_up_a_run_from_outside_where_only_the_operators_teams_run(
    open_page, tmp_path, model_server, model
):
    config = {"teams": {"desk": {"pattern": "single"}}, "inline_teams": False}
    (tmp_path / "folkmoot.yaml").write_text(json.dumps(config))
    with Stack(tmp_path, model_server.url) as closed:
        closed.start("orchestrator agent-worker")
        url = start_gateway(closed).url
        with http_client(url) as http:
            first = finish(http, "desk")["id"]
            events = http.get(f"/v1/runs/{first}/journal").json()["events"]
            fork = {"step": events[1]["step"], "answer": "Forked.", "new_id": "forked"}
            http.post(f"/v1/runs/{first}/fork", json=fork).raise_for_status()
        for id, answer, number in ((first, "Reply number 1.", 2), ("forked", "Forked.", 3)):
            page = open_page(url)
            page.goto(f"/#/run/{id}")
            expect(answer_of(page)).to_have_text(answer)
            with page.expect_response(
                lambda reply: reply.request.post_data and "/v1/runs" in reply.url
            ) as sent:
                send(page, "And then?")
            assert sent.value.ok, sent.value.text()
            expect(answer_of(page)).to_have_text(f"Reply number {number}.")
            page.close()
