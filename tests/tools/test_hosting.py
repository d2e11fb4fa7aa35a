import asyncio
import json
import subprocess
import sys

import pytest
from pydantic import BaseModel

import folkmoot
from folkmoot.client import waiting
from folkmoot.client.api import encode
from tests.support.outsider import until
from tests.tools.scenes import calling, marks_in

SCRIPT = """
import sys, time
from pathlib import Path
import folkmoot

id, name, gate = sys.argv[1:]

@folkmoot.tool(safe=True)
def whose() -> str:
    with open(f"{id}.marks", "a") as marks:
        print(name, file=marks)
    while not Path(gate).exists():
        time.sleep(0.01)
    return name

@folkmoot.agent
def opener(prompt: str) -> str:
    return f"opened by {name},"

class Uses(folkmoot.Options):
    def tools(self):
        return ["whose"]

@folkmoot.pattern(agents=[folkmoot.Agent(name="Opener", function=opener)])
async def relay(run: folkmoot.Run, options: Uses):
    opening = await run.ask(run.agents[0], run.task)
    return f"{opening.text} closed by {(await run.use('whose', {})).text}"

print(folkmoot.run(relay, "Go", id=id).output)
"""


@pytest.fixture(scope="module")
def stack(new_stack, collector):
    rules = {"wire": {"approval": "required"}, "idle": {"timeout_s": 0.1}}
    with new_stack({"tools": rules, "redact": "tests.security.operators_code:redact"}) as stack:
        (stack.folder / "script.py").write_text(SCRIPT)
        stack.start("orchestrator agent-worker", **collector.env("http/protobuf"))
        yield stack


@pytest.fixture
def here(stack, monkeypatch):
    """This process is the user's program, and what it declares is forgotten afterwards."""
    from folkmoot.teamwork import pattern
    from folkmoot.tools import declaring

    monkeypatch.setattr(declaring, "_declared", {})
    monkeypatch.setattr(pattern, "_declared", pattern.known_patterns())
    for name in ("FOLKMOOT_NATS_URL", "FOLKMOOT_REDIS_URL", "FOLKMOOT_LEASE_S"):
        monkeypatch.setenv(name, stack.env[name])


@pytest.fixture
def script(stack):
    started = []

    def start(*arguments):
        command = [sys.executable, "script.py", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen(command, env=stack.env, cwd=stack.folder, **pipes))
        until(
            lambda: arguments[1] in marks_in(stack.folder / f"{arguments[0]}.marks") or started[-1].poll(),
            "its tool",
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_scripts_with_code_of_one_name_never_cross_and_a_killed_one_goes_on(script, client, tmp_path):
    gate = tmp_path / "gate"
    first, second = script("one", "Ash", gate), script("two", "Birch", gate)
    first.kill()
    assert "relay" in client.status("one", "parked")["reason"]
    gate.touch()
    assert second.communicate(timeout=30)[0] == "opened by Birch, closed by Birch\n"  # and no logs
    assert script("one", "Cedar", gate).communicate(timeout=30)[0] == "opened by Ash, closed by Cedar\n"


def test_a_hosted_patterns_spans_pass_the_operators_redaction_hook(here, collector, monkeypatch):
    @folkmoot.pattern
    async def pay(run: folkmoot.Run):
        return "Paid."

    for name, value in collector.env("http/protobuf").items():
        monkeypatch.setenv(name, value)
    result = folkmoot.run(pay, "Go", labels={"with": "card-12345678"})
    spans = repr(collector.tree(result.trace_id))
    assert "[card]" in spans and "12345678" not in spans


async def test_an_async_tool_runs_on_the_callers_loop_and_its_queue_expires(here, client):
    loop = asyncio.get_running_loop()

    @folkmoot.tool
    async def where() -> bool:
        return asyncio.get_running_loop() is loop

    assert (await folkmoot.arun(*calling(where))).output == "true"
    consumers = client.do(client.jetstream.consumers_info("FOLKMOOT_WORK"))
    assert {one.config.inactive_threshold for one in consumers if one.name.startswith("where-")} == {60}
    assert "unknown tool 'where'" in client.run(*calling("where"))["error"]["message"]


def test_a_custom_agent_that_returns_nothing_fails(here):
    @folkmoot.agent
    def mute(prompt: str):
        pass

    result = folkmoot.run(mute, "Go")
    assert (result.status, result.stop_reason) == ("failed", "bad_output")
    assert "mute returned None" in result.error.message


def test_the_operators_rules_bind_hosted_tools_and_a_person_answers(here):
    @folkmoot.tool
    def wire(amount: int) -> str:
        return f"sent {amount}"

    @folkmoot.tool(safe=True)
    async def idle() -> None:
        await asyncio.Future()

    async def halve(question):
        return {"answer": True, "arguments": {"amount": question["arguments"]["amount"] // 2}}

    assert folkmoot.run(*calling(wire, amount=10), person=halve).output.endswith("sent 5")
    assert "denied" in folkmoot.run(*calling(wire, amount=10), person=lambda question: False).output
    assert folkmoot.run(*calling(idle)).output == "Error: idle: it did not finish in 0.1 s"


def test_a_person_that_fails_cancels_the_run(here, client):
    def absent(question):
        raise EOFError

    with pytest.raises(EOFError):
        folkmoot.run(*calling("ask_user", question="Which?"), person=absent, id="absent")
    client.status("absent", "cancelled")


def test_a_refused_answer_is_traced_to_the_person(here):
    with pytest.raises(folkmoot.InvalidInput, match=r"`person` returned .* did you mean 'reason'"):
        folkmoot.run(*calling("ask_user", question="Which?"), person=lambda _: {"answer": "A", "reson": "B"})


def test_a_graphs_nodes_may_be_given_a_tool_and_a_model_themselves(here):
    @folkmoot.tool
    def count_up() -> int:
        return 1

    class Plan(BaseModel):
        title: str

    assert json.loads(encode({"tool": count_up, "schema": Plan})) == {
        "tool": "count_up",
        "schema": Plan.model_json_schema(),
    }
    with pytest.raises(folkmoot.InvalidInput, match="cannot be sent as JSON"):
        encode({"schema": int})


@pytest.mark.parametrize(
    ("queues", "words"), [("model, tool-add", "under `modules`"), ("mcp-crm", "that MCP server")]
)
def test_a_wait_for_a_tool_comes_with_advice(queues, words):
    assert words in waiting.on_a_missing_tool(f"no worker is up for: {queues}")
    assert waiting.on_a_missing_tool("no worker is up for: model") is None


async def test_a_script_with_no_person_is_told_once_that_its_run_waits_for_one(here, monkeypatch, caplog):
    @folkmoot.tool
    def wire() -> str:
        return "sent"

    monkeypatch.setattr(waiting, "WATCH_S", 0.01)
    script = asyncio.create_task(folkmoot.arun(*calling(wire), id="unattended"))
    await asyncio.to_thread(until, lambda: "`folkmoot answer unattended`" in caplog.text, "the warning")
    async with folkmoot.connect() as client:
        handle = client.handle("unattended")
        [question] = (await handle.get())["questions"]
        await handle.answer(question["id"], True)
    assert (await script).output == "sent"
    assert caplog.text.count("unattended is waiting") == 1


async def test_a_later_connection_retries_a_hosted_run(here):
    @folkmoot.agent
    def moody(prompt: str) -> str:
        raise ValueError("not today")

    assert (await folkmoot.arun(moody, "Well?", id="moody")).status == "failed"
    folkmoot.agent(name="moody")(lambda prompt: "Very well.")  # as when a notebook's cell is run again
    async with folkmoot.connect() as client:
        assert (await (await client.handle("moody").retry()).result()).output == "Very well."


def test_ones_own_search_is_refused_only_beside_documents(here):
    @folkmoot.tool
    def search(query: str) -> str:
        return "mine"

    assert folkmoot.run(*calling(search, query="x")).output == "mine"
    with pytest.raises(folkmoot.InvalidInput, match=r"both Folkmoot, .* and .*test_hosting offer"):
        folkmoot.run(*calling(search, query="x"), documents={"note": "Text."})


def test_redis_is_needed_only_for_code_that_the_team_mentions(here, monkeypatch):
    class Laps(folkmoot.Options):
        laps: int = 1

    @folkmoot.pattern
    async def circuit(run: folkmoot.Run, options: Laps):
        return options.laps

    monkeypatch.delenv("FOLKMOOT_REDIS_URL")
    assert folkmoot.run("single", "Hello").status == "completed"
    with pytest.raises(folkmoot.InvalidInput, match=r"team.options.lap: .* did you mean 'laps'"):
        folkmoot.run({"pattern": circuit, "options": {"lap": 2}}, "Go")
    with pytest.raises(
        folkmoot.InvalidInput, match="to host circuit in this program, set FOLKMOOT_REDIS_URL"
    ):
        folkmoot.run(circuit, "Go")


def test_no_pattern_that_comes_with_folkmoot_is_taken_for_a_programs_own():
    code = """
from folkmoot.teamwork.pattern import known_patterns
from folkmoot_services.local.mentions import is_own
print([name for name, pattern in known_patterns().items() if is_own(pattern)])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
