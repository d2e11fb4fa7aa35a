"""Watches a run live and opens it again, at two lengths, so that work which grows too fast shows."""

import argparse
import json
import threading
import time
from collections.abc import Callable
from typing import Any

from benchmarks.stacks import quiet_stack
from tests.support.browser import chromium
from tests.support.gateway import start_gateway
from tests.support.model_server import ModelServer, Reply

PATIENCE_MS = 600_000
REPLY = "Here is **one** more point, with `code` and a list:\n\n- " + "\n- ".join(["word " * 12] * 4)
SHAPES: dict[str, Callable[[int], dict[str, Any]]] = {
    "in turn": lambda steps: {
        "team": {
            "pattern": "group_chat",
            "options": {"max_turns": steps, "stop_on_stall": False},
            "context": {"policy": "window"},
            "limits": {"max_calls": steps},
        },
        "input": "Talk.",
    },
    "side by side": lambda steps: {
        "team": {"pattern": "map", "limits": {"max_calls": steps}},
        "input": [f"Item {number}" for number in range(steps)],
    },
}


class Meter:
    """The page's main thread in CPU time, which a busy machine does not stretch, task by task."""

    def __init__(self, browser: Any, page: Any) -> None:
        self._browser, self._page = browser, page

    def during(self, work: Callable[[], Any]) -> dict[str, float]:
        self._browser.start_tracing(page=self._page, categories=["toplevel", "__metadata"])
        began = time.perf_counter()
        work()
        wall_s = time.perf_counter() - began
        events = json.loads(self._browser.stop_tracing())["traceEvents"]
        mains = {(e["pid"], e["tid"]) for e in events if e.get("args", {}).get("name") == "CrRendererMain"}
        tasks = [
            event.get("tdur", 0) / 1000
            for event in events
            if event["name"] == "ThreadControllerImpl::RunTask" and (event["pid"], event["tid"]) in mains
        ]
        return {"wall_s": wall_s, "cpu_ms": sum(tasks), "longest_ms": max(tasks)}


def measure(browser: Any, url: str, model: ModelServer, task: dict[str, Any], steps: int) -> dict[str, Any]:
    gate = threading.Event()
    model.respond = lambda _: Reply(REPLY, gate=gate, chunk_chars=32)
    page = browser.new_page(base_url=url)
    page.set_default_timeout(PATIENCE_MS)
    meter, id = Meter(browser, page), page.request.post("/v1/runs", data=task).json()["id"]
    page.goto(f"/#/run/{id}")
    page.wait_for_selector(".turn")

    def until_all_is_shown() -> None:
        # Playwright's own selectors would be a good part of the page's work.
        shown = (
            f"document.querySelectorAll('.turn').length === {steps} && !!document.querySelector('.answer')"
        )
        while not page.evaluate(shown):
            time.sleep(0.1)

    found = {"live": meter.during(lambda: (gate.set(), until_all_is_shown()))}
    page.goto("/")
    page.wait_for_selector(".welcome")
    found["opened"] = meter.during(lambda: (page.goto(f"/#/run/{id}"), until_all_is_shown()))
    show_timeline = "document.querySelectorAll('[role=tab]')[1].click(); new Promise(requestAnimationFrame)"
    found["timeline"] = meter.during(lambda: page.evaluate(show_timeline))
    page.close()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.console", description=__doc__)
    parser.add_argument("--steps", type=int, nargs="+", default=[250, 1000])
    lengths = parser.parse_args().steps
    print(f"{'':<24}{'steps':>7}{'wall s':>9}{'CPU ms':>9}{'a step':>9}{'longest task ms':>17}")
    with ModelServer() as model, chromium() as browser, quiet_stack(model.url, {}) as stack:
        stack.start("orchestrator agent-worker")
        url = start_gateway(stack).url
        for shape, task in SHAPES.items():
            for steps in lengths:
                for what, one in measure(browser, url, model, task(steps), steps).items():
                    figures = f"{one['wall_s']:>9.1f}{one['cpu_ms']:>9.0f}{one['cpu_ms'] / steps:>9.2f}"
                    label = f"{shape}, {what}"
                    print(f"{label:<24}{steps:>7}{figures}{one['longest_ms']:>17.0f}", flush=True)


if __name__ == "__main__":
    main()
