"""Holds the promises against what the provider and the tools saw. Each check yields what is wrong."""

from collections import Counter

from tests.chaos.workload import POSTS, SHARED_CALLS, USD_PER_MTOK

DEFAULT_LIMITS = {"max_calls": 200}
UNSAFE = ("pay", "refund")


def breaches(stories):
    """Gives (promise, run, what happened) for each."""
    found = [
        (promise, story.wish.id, problem)
        for story in stories
        for promise, check in PROMISES.items()
        if story.result or check is run_lost
        for problem in check(story)
    ]
    shared = sum(len(story.calls) for story in stories if "budget" in story.wish.task)
    if shared > SHARED_CALLS:
        found.append(("no overspend", "all", f"{shared} calls on a budget of {SHARED_CALLS}"))
    return found


def events(story, type):
    return [event for event in story.journal if event["type"] == type]


def attempt_of(record):
    return record["step"], record["attempt"]


def run_lost(story):
    if not (result := story.result):
        yield f"it has no result; last seen as {story.last_seen}"
        return
    if not story.published:
        yield "its result was never published"
    task, losses = story.wish.task, Counter(event["step"] for event in events(story, "step_lost"))
    has_cause = {
        "completed": task["team"]["pattern"] != "tour" or result["output"] == POSTS,
        "cancelled": story.wish.cancel_after_s is not None,
        "exhausted": result["stop_reason"] in task["team"].get("limits", ()) or "budget" in task,
        "failed": 5 in losses.values(),  # a step that takes down five workers is given up
    }
    if story.told_cancelled and result["status"] != "cancelled":
        yield f"its cancel took hold, and yet it ended as {result['status']}"
    if not has_cause.get(result["status"]):
        yield f"it ended without cause as {result['status']}: {result['error'] or result['output']}"


def second_result(story):
    if [event["result"] for event in events(story, "run_ended")] != [story.result]:
        yield "its journal does not hold that one result"
    elif story.journal[-1]["type"] != "run_ended":
        yield f"its journal goes on after the result, with {story.journal[-1]['type']}"
    if any(result != story.result for result in story.published if not result.get("truncated")):
        yield "another result was published"


def step_repeated(story):
    started, lost, recorded = set(), set(), set()
    for event in story.journal:
        if event["type"] == "step_started":
            step, attempt = attempt_of(event)
            if step in recorded or (step, attempt) in started:
                yield f"step {step} was started again"
            elif attempt > 1 and (step, attempt - 1) not in lost:
                yield f"step {step} was tried again though its worker was not lost"
            started.add((step, attempt))
        elif event["type"] == "step_lost":
            lost.add(attempt_of(event))
        elif event["type"] == "step_finished" and not (event["error"] and attempt_of(event) in lost):
            recorded.add(event["step"])
    for attempt, times in Counter(map(attempt_of, story.calls + story.effects)).items():
        if times > 1 or attempt not in started:
            yield f"{attempt} was called {times} times, and claimed {int(attempt in started)} times"


def tool_rerun(story):
    for tool in UNSAFE:  # the mock model asks for each once in a run
        if (times := sum(effect["tool"] == tool for effect in story.effects)) > 1:
            yield f"{tool} ran {times} times"
    if not story.wish.approves and any(effect["tool"] == "refund" for effect in story.effects):
        yield "a denied call ran"
    if len({effect["key"] for effect in story.effects if effect["tool"] == "reserve"}) > 1:
        yield "a safe tool ran again under another idempotency key"


def overspend(story):
    bills = {attempt_of(call): call["billed"] for call in story.calls if call["billed"]}
    read, written = _totals(bills.values())
    spent = {
        "max_calls": len(story.calls),
        "max_tokens": read + written,
        "max_cost_usd": (read * USD_PER_MTOK["input"] + written * USD_PER_MTOK["output"]) / 1e6,
    }
    for limit, most in (DEFAULT_LIMITS | story.wish.task["team"].get("limits", {})).items():
        if spent.get(limit, 0) > most:
            yield f"it spent {spent[limit]} under a {limit} of {most}"

    usage = story.result["usage"]
    reported = {attempt_of(event) for event in events(story, "step_finished") if event["usage"]}
    confirmed = [bill for attempt, bill in bills.items() if attempt in reported]
    if (usage["calls"], usage["input_tokens"], usage["output_tokens"]) != (
        len(confirmed),
        *_totals(confirmed),
    ):
        yield f"its usage is {usage}, and the provider reported {confirmed}"
    unlisted = Counter(step for step, _ in bills.keys() - reported)
    if unlisted := unlisted - Counter((usage["unconfirmed"] or {}).get("steps")):
        yield f"the provider billed steps {list(unlisted)}, which are neither counted nor unconfirmed"


def _totals(bills):
    return sum(bill[0] for bill in bills), sum(bill[1] for bill in bills)


PROMISES = {
    "no run lost": run_lost,
    "no second result": second_result,
    "no recorded step repeated": step_repeated,
    "no unsafe tool rerun": tool_rerun,
    "no overspend": overspend,
}
