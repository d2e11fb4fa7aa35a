import json

import pytest
from playwright.sync_api import expect

from tests.console.acting import answer_of, choose, press, send, status_of
from tests.patterns.built_in import BUILT_IN
from tests.support.model_server import Reply

pytestmark = pytest.mark.console

PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}
VIEWS = {
    "blackboard": "[data-view=board] article",
    "choreographed": "[data-view=messages] li",
    "conversation": "[data-view=plan] .box",
    "debate": ".two-sided",
    "evaluator_optimizer": "[data-view=ladder] li",
    "graph": "[data-view=flow] .edge",
    "handoff": "[data-view=route] .chip",
    "hierarchical": "[data-view=tree] li li",
    "market": "[data-view=auction] .bid",
    "orchestrated": "[data-view=plan] .edge",
    "self_consistency": ".fanned .turn:has-text('Sampler 4')",
    "swarm": "[data-view=notes] article",
    "task_list": "[data-view=plan] .box",
    "vote": "[data-view=tally] li",
}
OVERFLOW = (
    "Math.max(...[...document.querySelectorAll('html, .page')].map(e => e.scrollWidth - e.clientWidth))"
)


@pytest.mark.parametrize("name", VIEWS)
def test_a_pattern_gets_the_view_that_suits_it_and_fits_a_phone(open_page, submit, name):
    page = open_page(**PHONE)
    page.goto(submit(name, wait=True))
    expect(page.locator(VIEWS[name]).first).to_be_attached()
    assert page.evaluate(OVERFLOW) == 0


def test_ones_own_pattern_gets_live_views_from_what_it_notes(page, model, gate, submit):
    model.respond = lambda _: Reply("Boiled.", gate=gate) if len(model.requests) == 2 else "Chopped."
    page.goto(submit("kitchen"))
    expect(page.locator(".box .badge")).to_have_text(["Done", "Running"])
    expect(page.locator(".ladder li", has_text="Best")).to_contain_text("Salted")
    gate.set()
    expect(page.locator(".box .badge")).to_have_text(["Done", "Done"])
    page.locator(".box", has_text="chop").click()
    expect(page.get_by_role("dialog")).to_contain_text("Chopped.")


def test_the_tabs_work_by_keyboard_and_a_long_timeline_draws_only_what_is_in_view(page, submit):
    page.goto(submit("map", [f"Item {number}" for number in range(150)], wait=True))
    expect(page.locator(".turn")).to_have_count(150)
    page.get_by_role("tab", name="Team").press("ArrowRight")
    expect(page.locator("button.row").first).to_be_visible()
    assert page.locator("button.row").count() < 60
    page.locator(".timeline").evaluate("element => element.scrollTop = element.scrollHeight")
    page.locator(f"button.row[style*='--top: {149 * 30}px']").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Reply number")
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Timeline").press("ArrowRight")
    expect(page.get_by_role("row", name="Worker").get_by_role("cell").nth(1)).to_have_text("150")


def test_an_answer_has_highlighted_code_a_chart_and_exports(page, model, submit):
    text = "```python\nreturn 1\n```\n\n| Fruit | Price |\n|---|---|\n| Fig | $1,200 |\n| Plum | $300 |"
    model.respond = lambda _: text
    page.goto(submit("single", wait=True))
    answer = answer_of(page)
    expect(answer.locator("pre .k")).to_have_text("return")
    press(answer, "Copy")
    expect(page.locator(".toast")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "return 1\n"
    press(answer, "Show as a chart")
    expect(answer.locator("figure text.value")).to_have_text(["300", "1,200"])

    def exported(item):
        with page.expect_download() as download:
            choose(page, "Export", item)
        return download.value.path().read_text()

    assert exported("Answer as Markdown") == text
    assert '<td class="number">$300</td>' in exported("Report as HTML")
    assert json.loads(exported("Whole run as JSON"))["result"]["output"] == text


def test_structured_output_is_a_report(page, model, submit):
    output = {"revenue": 1284000, "regions": [{"name": "North", "sold": 5}, {"name": "South", "sold": 3}]}
    model.respond = lambda _: json.dumps(output)
    page.goto(submit({"pattern": "single", "output_schema": {"type": "object"}}, wait=True))
    expect(answer_of(page).locator(".figures dd")).to_have_text("1,284,000")
    expect(answer_of(page).locator("td")).to_have_text(["North", "5", "South", "3"])
    expect(answer_of(page).locator("figure svg")).to_be_visible()


def test_the_gallery_shows_what_the_patterns_declare_and_leads_to_a_chat(page):
    page.goto("/#/patterns")
    expect(page.locator(".gallery .card")).to_have_count(len(BUILT_IN) + 2)
    for name, pattern in BUILT_IN.items():
        page.goto(f"/#/patterns/{name}")
        expect(page.locator(".pair p")).to_have_text([pattern.best_for, pattern.trade_off])
        assert page.locator(".picture .edge").count() >= page.locator(".picture .node").count() - 1 > 0
    page.goto("/#/patterns/debate")
    expect(page.locator(".picture .node")).to_have_text(["Task", "Proposer", "Challenger", "Judge", "Output"])
    expect(page.locator(".picture .edge")).to_have_count(5)
    page.goto("/#/patterns/kitchen")
    page.get_by_role("link", name="Soup?").click()
    expect(page.get_by_label("Pattern or team")).to_have_value("kitchen")
    expect(page.locator(".composer textarea")).to_have_value("Soup?")


def test_the_fleet_shows_workers_queues_and_spend(page, submit):
    submit("single", budget="small", wait=True)
    submit({"pattern": "debate", "limits": {"max_calls": 1}}, wait=True)
    page.goto("/#/fleet")
    tiles = page.locator(".figures > div")
    expect(tiles.filter(has_text="Exhausted").locator("dd")).not_to_have_text("0")
    expect(tiles.filter(has_text="Cancelled")).to_be_visible()
    expect(page.get_by_role("cell", name="agent-worker", exact=True)).to_be_visible()
    expect(page.get_by_role("row", name="model 1 0 0 0 0 0")).to_be_visible()
    expect(page.get_by_role("row", name="small month")).to_contain_text("1 call9,999 calls")
    expect(page.get_by_role("row", name="Single")).to_contain_text("$0.")


def test_a_phone_can_reach_every_page_and_send_a_task(open_page):
    page = open_page(**PHONE)
    page.goto("/")
    send(page, "Is 221 prime?", "vote")
    expect(status_of(page)).to_have_text("Completed")
    for name in ("Inbox", "Patterns", "Fleet", "Settings"):
        press(page, "Menu")
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_in_viewport()
        assert page.evaluate(OVERFLOW) == 0


def test_the_theme_follows_the_system_until_one_is_chosen(open_page):
    page = open_page(color_scheme="dark")
    page.goto("/#/settings")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 22)")
    page.get_by_label("Light").check()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(252, 252, 250)")
