import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.console.acting import answer_of, press, send, status_of
from tests.support.gateway import secret_of, start_gateway
from tests.support.model_server import Reply

pytestmark = pytest.mark.console

KEY = "sk-a-key-for-tests-only-1234"


def calling(tool, **arguments):
    """A model that calls the tool, and then repeats what came of it."""
    call = Reply(tool_calls=[("call-1", tool, json.dumps(arguments))])
    return lambda body: said["content"] if (said := body["messages"][-1])["role"] == "tool" else call


def test_a_tool_is_approved_with_edited_arguments(page, model):
    model.respond = calling("refund", order="A-1")
    page.goto("/")
    send(page, "Refund it.", "refunds")
    card = page.get_by_role("form", name="Clerk wants to call refund")
    expect(status_of(page)).to_have_text("Waiting")
    card.get_by_label("Arguments").fill("{order")
    press(card, "Approve")
    expect(card.get_by_role("alert")).to_contain_text("not JSON")
    card.get_by_label("Arguments").fill('{"order": "B-2"}')
    press(card, "Approve")
    expect(answer_of(page)).to_contain_text("refunded B-2")
    expect(page.locator(".turn .call .badge")).to_have_text(["Approved", "Done"])
    expect(card).to_have_count(0)


def test_the_inbox_denies_a_call_and_answers_a_question(page, model, submit):
    refund, ask = calling("refund", order="A-1"), calling("ask_user", question="Which city?")
    model.respond = lambda body: (refund if "refund" in json.dumps(body["tools"]) else ask)(body)
    denied, asked = submit("refunds"), submit("travel")
    page.goto("/#/inbox")
    expect(page.locator(".count")).to_have_text("2")
    page.get_by_label("Your answer").fill("Oslo")
    page.get_by_label("Reason").fill("Too late")
    press(page, "Deny")
    expect(page.locator(".count")).to_have_text("1")
    press(page, "Answer")  # what was typed has outlived the list's change
    expect(page.get_by_role("heading", name="Nothing is waiting for you")).to_be_visible()
    for place, text in ((denied, "Too late"), (asked, "Oslo")):
        page.goto(place)
        expect(answer_of(page)).to_contain_text(text)


def test_a_question_whose_choices_are_none_takes_text(page, submit):
    page.goto(submit("waiter"))
    page.get_by_label("Your answer").fill("Soup")
    press(page, "Answer")
    expect(answer_of(page)).to_contain_text("Soup")


def test_feedback_reopens_a_task_of_a_conversation(page, model, submit):
    tasks = [{"id": "draft", "description": "Draft it."}]
    page.goto(submit({"pattern": "conversation", "options": {"tasks": tasks, "hold_open": True}}))
    page.locator(".box", has_text="Completed").click()
    press(page, "Give feedback")
    page.get_by_label("What should change?").fill("Shorter, please.")
    press(page.get_by_role("dialog", name="Feedback on draft"), "Send")
    expect(page.locator(".turn .name", has_text="Architect")).to_have_count(2)
    model.wait_for(2)
    assert "Shorter, please." in json.dumps(model.requests[-1])
    page.request.post(f"/v1/runs/{page.url.rpartition('/')[2]}/cancel")


def test_a_key_stays_in_the_browser_and_is_asked_for_again_when_lost(
    open_page, stack, model, gate, tolerated
):
    tolerated.append("net::ERR_")
    model.respond = lambda _: Reply(gate=gate)
    first = start_gateway(stack)
    page, carrying = open_page(first.url), []
    page.on("request", lambda sent: KEY in f"{sent.headers}{sent.post_data}" and carrying.append(sent.url))
    page.goto("/#/settings")
    press(page, "Add a key")
    page.get_by_label("Provider").select_option("house")
    page.get_by_role("dialog").get_by_label("Key", exact=True).fill(f" {KEY} ")
    press(page, "Save")
    expect(page.get_by_role("cell", name="…1234")).to_be_visible()
    assert KEY not in page.evaluate("JSON.stringify(localStorage)") + page.content()

    page.goto("/#/")
    send(page, "Write it.", "pipeline")
    expect(page.locator(".turn.speaking")).to_be_visible()
    model.wait_for(1)
    first.kill()
    gate.set()
    second = start_gateway(stack, FOLKMOOT_HTTP_PORT=str(urlsplit(first.url).port))
    press(page, "Send my saved key")
    expect(status_of(page)).to_have_text("Completed")
    assert {headers["Authorization"] for headers in model.headers} == {f"Bearer {KEY}"}
    assert [url.rpartition("/")[2] for url in carrying] == ["runs", "keys"]
    second.kill()


def test_a_shared_link_leads_through_signing_in_and_roles_hold(open_page, stack, model, tolerated):
    tolerated.append("401")
    model.respond = calling("refund", order="A-1")
    guarded = start_gateway(stack, FOLKMOOT_CONFIG="guarded.yaml")
    bot, boss = open_page(guarded.url), open_page(guarded.url)
    bot.goto(f"/signin#{secret_of('bot')}")
    send(bot, "Refund it.", "refunds")
    expect(bot.locator(".question")).to_contain_text("waits for a token with the role approve")

    boss.goto(bot.url)
    boss.get_by_label("Token").fill(secret_of("boss"))
    press(boss, "Sign in")
    press(boss, "Approve")
    expect(boss.locator(".dock")).to_contain_text("cannot start runs")
    expect(bot.locator(".turn .call .badge").first).to_have_text("Approved by boss")
    bot.goto("/#/fleet")
    expect(bot.get_by_role("heading", name="The fleet is for admins")).to_be_visible()
    bot.goto("/#/settings")
    press(bot, "Sign out")
    expect(bot.get_by_label("Token")).to_be_visible()
    assert bot.request.get("/v1/runs").status == 401


def test_an_approval_shows_and_sends_exactly_what_will_be_called(page, model, submit, http):
    model.respond = calling("wire", account=2**53 + 1, note="pay \u202e001\u200b")
    place = submit({"pattern": "single", "agents": [{"name": "Teller", "tools": ["wire"]}]})
    page.goto(place)
    shown = '{\n  "account": 9007199254740993,\n  "note": "pay \\u202e001\\u200b"\n}'
    expect(page.get_by_label("Arguments")).to_have_value(shown)
    page.get_by_label("Arguments").fill(shown.replace("pay", "send"))
    press(page, "Approve")
    expect(answer_of(page)).to_contain_text("wired to 9007199254740993: send")


def test_the_operator_can_open_a_tokens_link_and_sees_each_spaces_chats_apart(open_page, stack, model, word):
    guarded = start_gateway(stack, FOLKMOOT_CONFIG="guarded.yaml", FOLKMOOT_HTTP_TOKEN=secret_of("operator"))
    pages = {name: open_page(guarded.url) for name in ("alice", "bob", "operator")}
    for name, page in pages.items():
        task = {"id": word, "team": "single", "input": f"First of {name}"}
        page.request.post(
            "/v1/runs?wait=true", data=task, headers={"Authorization": f"Bearer {secret_of(name)}"}
        )
        page.goto(f"/signin?next=/%23/run/{word}#{secret_of(name)}")
        expect(status_of(page)).to_have_text("Completed")
        send(page, f"Second of {name}")
        expect(page.locator(".answer")).to_have_count(2)

    operator = pages["operator"]
    for name, link in {name: page.url for name, page in pages.items()}.items():
        for page in {operator, pages[name]}:
            page.goto(link)
            page.reload()
            expect(page.locator(".thread")).to_contain_text(
                re.compile(f"First of {name}.*Second of {name}", re.S)
            )
            expect(page.locator(".answer")).to_have_count(2)
    expect(operator.locator(".history a", has_text="First of bob")).to_contain_text("bob · Single")
