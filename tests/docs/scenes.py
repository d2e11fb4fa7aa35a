"""What an example takes to have happened already. A scene may give words to replace in it."""

import json
import threading

import httpx2

from tests.docs.conftest import KEYS, respond
from tests.operating.scenes import ASKING, wake
from tests.operating.test_recovery import aside
from tests.support.gateway import start_gateway
from tests.support.model_server import Reply
from tests.support.outsider import task, until

ID = "order-42"


def a_question(reader):
    reader.client.submit(ASKING, id=ID)
    reader.client.status(ID, "waiting")


def a_refund_that_waits(reader):
    reader.client.submit("support", id=ID)
    reader.client.status(ID, "waiting")


def a_debate(reader):
    reader.client.status(reader.client.submit("debate", id=ID), "completed")


def a_debate_that_ran_out_of_calls(reader):
    reader.client.submit({"pattern": "debate", "limits": {"max_calls": 4}}, id=ID)
    reader.client.status(ID, "exhausted")


def a_batch(reader):
    short = {"pattern": "pipeline", "limits": {"max_calls": 1}}
    reader.client.status(reader.client.submit(short, labels={"job": "may"}), "exhausted")
    reader.client.status(reader.client.submit(ASKING, labels={"job": "may"}), "waiting")


def made_up_problems(reader):
    """In the form of GSM8K's files, which are not in the repository."""
    problems, solved = [], []
    for n in range(3):
        question, solution = f"What is {n} plus 2?", f"{n} + 2 = {n + 2}\nA: {n + 2}"
        problems.append({"question": question, "answer": f"Add them.\n#### {n + 2}"})
        right, wrong = {"is_correct": True, "solution": solution}, {"is_correct": False, "solution": "A: 9"}
        solved.append({"question": question, "ground_truth": solution, "a": wrong, "b": right, "c": right})
    for name, rows in {"gsm8k-questions": problems, "example_model_solutions": solved}.items():
        (reader.folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))


def a_parked_run(reader):
    a_question(reader)
    with reader.stack.store() as store:
        until(lambda: store.hget(f"fm:run:{ID}", "state") == b"waiting", "the run to rest")
        store.hset(f"fm:run:{ID}", "crashes", 3)
        wake(store, ID)
    reader.client.status(ID, "parked")


def a_message_set_aside(reader):
    first = reader.client.run()["id"]
    message = aside(reader.client, json.dumps(task(input="Another way?", id=first)).encode())
    reader.forget(first)
    return {"5f1c0a9e77b2": message}


def a_run_that_has_lost_its_key(reader):
    gate, doomed, calls = threading.Event(), start_gateway(reader.stack), len(reader.model.requests)
    reader.model.respond = lambda _: Reply(gate=gate)
    body = task({"pattern": "pipeline", "model": "openai/gpt-5.4-mini"}, id=ID)
    keys = {"X-Folkmoot-Keys": f"openai={KEYS['OPENAI_API_KEY']}"}
    httpx2.post(f"{doomed.url}/v1/runs", json=body, headers=keys, timeout=30).raise_for_status()
    reader.model.wait_for(calls + 1)
    doomed.kill()
    reader.model.respond = respond
    gate.set()
    reader.client.status(ID, "waiting")
