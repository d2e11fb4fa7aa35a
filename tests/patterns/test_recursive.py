import pytest

from folkmoot import codec
from folkmoot.config.operator import Config
from folkmoot.errors import InvalidInput
from folkmoot.journal.entries import Finished, Started, to_record
from folkmoot.models.types import ModelError
from folkmoot.programs import sandbox
from folkmoot.programs.states import States
from folkmoot.teamwork.execution import Execution
from folkmoot.teamwork.programs.leads import code_in
from folkmoot.testing import Calls, ScriptedModel, rehearse
from tests.patterns.built_in import BUILT_IN
from tests.patterns.scripts import BROKEN, prompts, team

CHAIN = "said = 'a'\nfor _ in range(3):\n    said = await ask(said)\nprint(said)"


def block(code):
    return f"I will try this.\n```python\n{code}\n```"


def echo(asked):
    return f"<{asked.call.messages[-1].text}>"


def led(*codes, input="Go.", asked=None, otherwise=echo, last=("Done.",), options=None, **directions):
    model = ScriptedModel(by_agent={"Lead": [*map(block, codes), *last]}, otherwise=otherwise)
    return rehearse(asked or team("recursive", **options or {}), input, model, **directions), model


def programs(*codes, **more):
    return led(*codes, **more)[0].result.details["programs"]


def states(rehearsal):
    ends = (entry for entry in rehearsal.journal if isinstance(entry, Finished) and entry.kind == "tool")
    return [entry.output["data"]["state"] for entry in ends]


@pytest.fixture
def forgetful(monkeypatch):
    """Every step meets a worker that has never seen the sandbox."""
    monkeypatch.setattr(sandbox, "_states", States())
    monkeypatch.setattr(States, "keep", lambda *_: None)


def test_code_creates_agents_and_wires_them_together():
    code = """
poet, critic = Agent("Poet", "You rhyme."), Agent("Critic")
drafts = await asyncio.gather(*[poet.ask("On", topic) for topic in INPUT])
finish({"drafts": drafts, "best": await critic.ask(drafts, schema={"type": "integer"})})"""
    rehearsal, model = led(
        code, input=["sea", "sky"], last=(), otherwise=lambda a: "1" if a.call.json_schema else echo(a)
    )
    result = rehearsal.result
    assert (result.stop_reason, result.output) == (
        "finished",
        {"drafts": ["<On\n\nsea>", "<On\n\nsky>"], "best": 1},
    )
    assert (result.details["agents"], result.usage.calls) == ({"Poet": 2, "Critic": 1}, 4)
    assert prompts(model, "Poet")[0].startswith("You rhyme.")
    poets = [type(entry) for entry in rehearsal.journal if getattr(entry, "agent", None) == "Poet"]
    assert poets == [Started, Started, Finished, Finished]


def test_ten_megabytes_are_sliced_in_code_and_stored_once_more():
    lines = [
        f"{number:07} nothing to report in this line of the log, as usual\n" for number in range(170_000)
    ]
    lines[123_456] = "the vault code is 7391\n"
    input = "What is the vault code?\n" + "".join(lines)
    code = (
        "notes = await asyncio.gather(*[ask(INPUT[at:at + 100_000]) for at in range(0, len(INPUT), 100_000)])"
    )
    asked = team("recursive") | {"output_schema": {"type": "integer"}}

    def reader(asked):
        return "7391" if "7391" in asked.prompt else "No."

    rehearsal, model = led(
        code,
        "finish(max(notes, key=len) + '!')",
        input=input,
        asked=asked,
        last=(),
        otherwise=reader,
        replay=False,
    )
    assert (len(input) > 10**7, rehearsal.result.output) == (True, 7391)
    assert "".join(prompts(model, "Helper")) == input
    assert max(len(prompt) for agent in ("Lead", "Formatter") for prompt in prompts(model, agent)) < 8000
    assert "What is the vault code?" in prompts(model, "Lead")[0]
    assert sum(len(codec.pack(to_record(entry))) for entry in rehearsal.journal) < 2.05 * len(input)


def test_documents_are_there_for_a_lead_that_may_see_them():
    task = {"documents": {"memo": "The butler."}}
    assert programs("print(DOCUMENTS)", task=task)[0]["printed"] == "{'memo': 'The butler.'}\n"
    kept_from_it = team("recursive", "Lead", {"name": "Archivist", "tools": ["documents"]})
    assert programs("print(DOCUMENTS)", task=task, asked=kept_from_it)[0]["printed"] == "{}\n"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("print(1 +", "SyntaxError"),
        ("print('so far')\n1 / 0", "ZeroDivisionError"),
        ("nobody()", "NameError"),
        ("open('notes.txt').read()", "PermissionError"),
        ("import socket", "ModuleNotFoundError"),
        ("import os\nos.environ", "not supported"),
        ("import time\ntime.time()", "not supported"),
        ("import time\ntime.sleep(1)", "not supported"),
        ("import datetime\ndatetime.datetime.now()", "not supported"),
        ("def deeper():\n    deeper()\ndeeper()", "RecursionError"),
        ("await ask('')", "prompt"),
        ("await Agent('').ask('Hi')", "name"),
        ("await ask('Hi', schema={'$ref': 'other.json'})", "must point into the schema"),
        ("finish(ask)", "TypeError"),
        ("finish(float('nan'))", "ValueError"),
        ("kept = 0\nwhile True:\n    pass", "time limit"),
        ("kept = 0\nawait ask('Hi')\nwhile True:\n    print('x' * 1000)", "time limit"),
        ("kept = 'x' * 10**9", "memory limit"),
        ("kept = 0\nawait asyncio.gather(*[ask('x' * 2**22) for _ in range(9)])", "32 MiB"),
        (
            "kept = 0\nwhile True:\n try:\n  await recurse('Why?', 1)\n except Exception:\n  pass",
            "more often",
        ),
    ],
)
def test_an_error_goes_back_to_the_lead_and_its_earlier_variables_stay(code, error):
    seconds = 0.2 if error == "time limit" else 10
    asked = team("recursive", max_seconds=seconds, max_depth=0) | {"limits": {"max_calls": 8}}
    rehearsal, model = led("kept = 42", code, "finish(kept)", asked=asked, last=(), replay=False)
    assert rehearsal.result.output == 42
    told = [a for a in model.asked if a.agent == "Lead"][2].call.messages[-1].text
    assert error in told and len(told) < 8500


def test_the_time_limit_covers_a_whole_program_across_its_calls():
    code = "while True:\n    sum(n for n in range(200_000))\n    await ask('Again')"
    assert "time limit" in programs(code, options={"max_seconds": 0.1}, replay=False)[0]["error"]


def test_replay_runs_no_code(monkeypatch):
    rehearsal, _ = led("while True: pass", CHAIN, options={"max_seconds": 0.1})
    monkeypatch.delattr(sandbox, "make_move")
    execution = Execution(rehearsal.journal[0], BUILT_IN)
    for entry in rehearsal.journal[1:-1]:
        execution.apply(entry)
    assert execution.result().details == rehearsal.result.details


def test_a_worker_without_the_sandbox_makes_its_moves_again_and_asks_nobody(forgetful):
    rehearsal, model = led("import random\nluck = random.random()\nprint(luck)", CHAIN, "print(luck)")
    first, chain, last = (program["printed"] for program in rehearsal.result.details["programs"])
    assert (chain, last, len(prompts(model, "Helper"))) == ("<<<a>>>\n", first, 3)
    assert states(rehearsal).count("cold") == 5


def test_a_sandbox_that_comes_out_differently_is_given_up_and_gets_no_wrong_answer(forgetful, monkeypatch):
    def changing(asked):
        monkeypatch.setattr(sandbox, "_PRELUDE", sandbox._PRELUDE + "\nINPUT = 'Another.'")
        return "An answer."

    (program,) = programs("print(await ask(INPUT))", otherwise=changing)
    assert (program["printed"], "could not be restored" in program["error"]) == ("", True)


def test_a_long_program_stores_no_more_than_its_length():
    def size(calls):
        rehearsal, _ = led(f"for n in range({calls}):\n    await ask(n)", replay=False)
        assert "cold" not in states(rehearsal)
        return sum(len(codec.pack(to_record(entry))) for entry in rehearsal.journal)

    assert size(80) < 2.3 * size(40)


def test_a_failed_call_raises_in_the_code_and_is_reported():
    code = "try:\n    await ask('Hi')\nexcept RuntimeError as error:\n    print(error)"
    details = led(code, otherwise=BROKEN)[0].result.details
    assert str(BROKEN) in details["programs"][0]["printed"]
    assert details["failures"][0]["agent"] == "Helper"


def test_code_goes_on_after_one_call_of_a_gather_has_failed():
    first = "await asyncio.gather(ask('good'), ask('bad'), ask('good'))"
    ran = programs(first, CHAIN, otherwise=lambda asked: BROKEN if asked.prompt == "bad" else echo(asked))
    assert (str(BROKEN) in ran[0]["error"], ran[1]["printed"]) == (True, "<<<a>>>\n")


def test_a_slice_that_overflows_the_context_is_an_error_and_is_never_cut():
    rehearsal, model = led("await ask('word ' * 1000)", otherwise=ModelError("context_overflow", "too long"))
    assert "context_overflow" in rehearsal.result.details["programs"][0]["error"]
    assert {len(prompt) for prompt in prompts(model, "Helper")} == {5000}


def test_leads_recurse_down_to_their_depth():
    code = "finish(await recurse('Halve it.', INPUT[:len(INPUT) // 2]))"
    model = ScriptedModel(*[block(code)] * 3, block("finish(INPUT)"))
    result = rehearse("recursive", "abcdefgh", model).result
    assert (result.output, [asked.agent for asked in model.asked][-1]) == ("ab", "Lead, depth 2")
    assert "max_depth" in model.asked[-1].prompt and "`await recurse" not in model.asked[-1].prompt


def test_the_roster_and_the_worker_lend_their_settings():
    worker = {"name": "Any", "role": "worker", "temperature": 0.5, "instructions": "Be brief."}
    asked = team("recursive", "Lead", {"name": "Lawyer", "instructions": "You know the law."}, worker)
    _, model = led(
        "await Agent('Lawyer').ask('Legal?')\nawait Agent('Cook', 'You cook.').ask('Soup?')", asked=asked
    )
    lawyer, cook = model.asked[1:3]
    assert (lawyer.prompt, lawyer.call.temperature) == ("You know the law.\n\nLegal?", None)
    assert (cook.prompt, cook.call.temperature) == ("Be brief.\n\nYou cook.\n\nSoup?", 0.5)


def test_the_budget_stops_a_program_and_a_retry_carries_it_on(forgetful):
    stopped, model = led(CHAIN, asked=team("recursive") | {"limits": {"max_calls": 3}})
    assert (stopped.result.status, stopped.result.stop_reason, len(model.asked)) == (
        "exhausted",
        "max_calls",
        3,
    )
    rest = ScriptedModel(echo, "Done.")
    result = stopped.retry(rest, {"limits": {"max_calls": 50}}).result
    assert (result.details["programs"][0]["printed"], result.usage.calls) == ("<<<a>>>\n", 2)


def test_a_fork_carries_another_answer_through_the_rest_of_the_program():
    rehearsal, _ = led(CHAIN)
    step = [e.step for e in rehearsal.journal if isinstance(e, Started) and e.agent == "Helper"][1]
    fork = rehearsal.fork(ScriptedModel(echo, "Done."), {"step": step, "answer": "b"})
    assert fork.result.details["programs"][0]["printed"] == "<b>\n"


def test_a_fork_cannot_answer_for_a_program():
    rehearsal, _ = led(CHAIN)
    first, *_, last = [e.step for e in rehearsal.journal if isinstance(e, Started) and e.kind == "tool"]
    for run in (rehearsal, rehearsal.fork(ScriptedModel("Done."), {"step": last})):
        with pytest.raises(InvalidInput, match="a program's step has no answer to change"):
            run.fork(ScriptedModel(), {"step": first, "answer": {"state": "waiting", "calls": [{}]}})


def test_the_operator_can_have_each_program_approved_once(forgetful):
    questions = []

    def person(question):
        questions.append(question)
        return {"answer": True, "arguments": {"code": CHAIN}} if len(questions) == 1 else False

    config = Config(tools={"program": {"approval": "required"}})
    changed, denied = programs("print('as written')", "print(said)", config=config, person=person)
    assert (changed["code"], changed["printed"], len(questions)) == (CHAIN, "<<<a>>>\n", 2)
    assert "denied" in denied["error"]


def test_after_its_rounds_the_lead_must_answer():
    assert led("1", options={"max_rounds": 1})[0].result.stop_reason == "max_rounds"
    result = led("print('half')", "2", last=(), options={"max_rounds": 1})[0].result
    assert (result.status, result.stop_reason, result.output) == ("exhausted", "no_answer", "half\n")


def test_code_that_was_cut_off_is_not_run():
    asked = team("recursive", {"name": "Lead", "max_output_tokens": 12})
    assert "cut off" in programs("await ask('a')\nawait ask('and much more')", asked=asked)[0]["error"]


def test_an_agent_cannot_call_the_tool():
    model = ScriptedModel(Calls(("program", {"code": "1"})), "Oh.")
    rehearse(team("single", {"name": "Ada", "tools": ["program"]}), "Go.", model)
    assert "only the pattern" in model.asked[1].prompt


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("```Python\r\na = 1\r\n```\r\nThen:\n```py\nb = 2```", "a = 1\nb = 2"),
        ("1. First:\n   ```python\n   if a:\n       b()\n   ```", "if a:\n    b()"),
        ("Here: ```python\na = 1", "a = 1"),
        ("````python\nfinish('''\n```\n''')\n````", "finish('''\n```\n''')"),
        ("```\nprint(len(INPUT))\n```", "print(len(INPUT))"),
        ("```repl\nfinish(1)\n```", "finish(1)"),
        ("It gave:\n```\n42\n```\n```python\na = 1\n```", "a = 1"),
        ("```\nThe INPUT was a list.\n```", None),
        ("The answer is `python`.\n```text\n42\n```", None),
    ],
)
def test_code_is_found_as_models_write_it(reply, code):
    assert code_in(reply) == code
