import asyncio
import contextlib
import json
import os
import pty
import signal
import threading
from pathlib import Path

from folkmoot.config.operator import Config
from folkmoot.journal.opening import accept
from folkmoot.models.types import ModelInfo
from folkmoot.resolving.resolver import Resolver
from folkmoot.task import Task
from folkmoot.teamwork.pattern import known_patterns
from folkmoot.tools.a2a_spec import remote_agents
from folkmoot.tools.info import ToolInfo
from folkmoot.tools.mcp_spec import source_of
from folkmoot_services.orchestrator.verbs.reuse import essence_of
from tests.support.model_server import Reply
from tests.support.shell import Shell


def write(*rows, name="rows.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "--batch", name


def results():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def on_second_step(reply):
    return lambda body: reply if "Check: " in body["messages"][-1]["content"] else "Draft"


def test_results_come_in_row_order_and_a_second_time_cost_nothing(cli, model, word):
    inputs = [f"{word} {n}" for n in (*range(40), 7)]
    Path("a.csv").write_text("n;Question\n" + "".join(f"{n};{text}\n" for n, text in enumerate(inputs)))
    command = ("submit", "single", "--batch", "a.csv", "--input", "question", "-o", "out.jsonl")
    first = cli(*command, "--label", f"{word}=monday", "--json")
    assert (first["statuses"], first["new"], first["repeated"]) == ({"completed": 41}, 40, 1)
    assert [(r["row"], r["output"]) for r in results()] == [(n, f"Re: {x}") for n, x in enumerate(inputs, 2)]
    assert first["cost_usd"] == round(sum(r["usage"]["cost_usd"] for r in results()[:40]), 10) > 0

    again = cli(*command, "--label", f"{word}=tuesday", "--priority", "high", "--budget", "month")
    assert again.stdout == "41 rows: 41 completed · 40 reused, 1 the same as another row · $0.00\n"
    assert len(model.requests) == 40
    for day in ("monday", "tuesday"):
        assert {run["id"] for run in cli("ls", "--label", f"{word}={day}", "--json")} == set(first["ids"])


def test_a_task_is_not_reused_for_its_id_or_for_a_part_of_it(cli, model, word):
    task = {"id": word, "team": "single", "input": word}
    changes = [
        {},
        {"input": f"{word}!"},
        {"history": [{"role": "user", "content": "Before"}]},
        {"documents": {"a": "one"}},
        {"documents": {"a": "two"}},
        {"team": {"pattern": "single", "limits": {"max_calls": 3}}},
    ]
    summaries = [cli("submit", *write(task | change), "--json") for change in changes]
    assert [summary["new"] for summary in summaries] == [1] * len(changes)
    assert summaries[0]["ids"] == [word]
    assert cli("submit", *write(task | {"id": "other", "team": "desk"}), "--json")["ids"] == [word]


def test_work_changes_with_a_named_team_and_with_what_an_alias_points_to():
    def essence(instructions="Be brief.", spare="b", **spec):
        config = Config.model_validate(
            {
                "default_model": "fast",
                "models": {"fast": {"model": "a", "fallback": "spare"} | spec, "spare": {"model": spare}},
                "teams": {
                    "desk": {"pattern": "single", "agents": [{"name": "A", "instructions": instructions}]}
                },
            }
        )
        resolver, task = Resolver(known_patterns(), config), Task(team="desk", input="Hi")
        team = resolver.resolve(task.team)
        models = dict.fromkeys(resolver.models, ModelInfo())
        return essence_of(accept(task, "id", team, {"single": 1}, models, {}, 0), config)

    changed = [essence("Be long."), essence(model="c"), essence(spare="c"), essence(params={"seed": 1})]
    assert len({essence(), *changed}) == 5
    assert essence(rpm=5, usd_per_mtok={"input": 1, "output": 1}) == essence()


def test_work_changes_with_the_server_behind_a_remote_agent_or_a_tool():
    def essence(legal="https://a.example", crm="https://b.example", headers=None):
        servers = {"a2a_agents": {"legal": {"url": legal, "headers": headers or {}}}}
        config = Config.model_validate(servers | {"mcp_servers": {"crm": {"url": crm}}})
        find = ToolInfo(name="crm.find", source=source_of("crm"), queue="crm")
        tools, task = remote_agents(config.a2a_agents) | {find.name: find}, Task(team="single", input="Hi")
        team = Resolver(known_patterns(), Config(default_model="m")).resolve(task.team)
        return essence_of(accept(task, "id", team, {"single": 1}, {}, tools, 0), config)

    assert len({essence(), essence(legal="https://c.example"), essence(crm="https://c.example")}) == 3
    assert essence(headers={"Authorization": "Bearer renewed"}) == essence()


def test_one_bad_row_stops_the_whole_file(cli, word):
    good = {"team": "single", "input": word}
    for bad, cause in [
        ({"input": " "}, "row 2: input: is empty"),
        ({"team": "debat"}, "row 2: team: unknown"),
    ]:
        assert cause in cli("submit", *write(good, good | bad), "--label", f"a={word}", status=2).stderr
    assert "overwrite" in cli("submit", *write(good), "-o", "rows.jsonl", status=2).stderr
    assert cli("ls", "--label", f"a={word}", "--json") == []


def test_a_failed_row_has_no_output_and_is_retried_without_its_paid_steps(cli, model, word):
    command = ("submit", "two_steps", *write(word, word), "-o", "out.jsonl", "--json")
    model.respond = on_second_step(Reply(status=400))
    assert cli(*command, status=1)["statuses"] == {"failed": 2}
    assert [(r["output"], r["partial_output"]) for r in results()] == [(None, "Draft")] * 2
    model.respond = on_second_step("Done")
    assert cli(*command)["retried"] == 1
    assert cli(*command)["reused"] == 1
    assert ([r["output"] for r in results()], len(model.requests)) == (["Done"] * 2, 3)


def test_only_a_person_takes_a_row_past_its_limit_and_that_retry_is_then_reused(cli, client, model, word):
    task = {"team": {"pattern": "two_steps", "limits": {"max_calls": 1}}, "input": word}
    cli("submit", *write(task), status=1)
    summary = cli("submit", *write(task), "--label", f"late={word}", "--json", status=1)
    assert (summary["statuses"], summary["reused"]) == ({"exhausted": 1}, 1)
    [retry] = cli("retry", "--label", f"late={word}", "--max-calls", "5", "--json")
    assert cli("submit", *write(task), "--json")["ids"] == [retry["id"]]
    assert [run["id"] for run in cli("ls", "--label", f"late={word}", "--json")] == [
        retry["id"],
        *summary["ids"],
    ]
    assert len(model.requests) == 2


def test_a_row_that_ran_out_of_a_budget_goes_on_once_there_is_more(cli, model, word):
    command = ("submit", "two_steps", *write(word), "-o", "out.jsonl", "--json", "--budget")
    for _ in range(2):
        assert cli(*command, "scant", status=1)["statuses"] == {"exhausted": 1}
        assert (results()[0]["stop_reason"], len(model.requests)) == ("budget", 1)
    assert cli(*command, "month")["retried"] == 1
    assert (results()[0]["output"], len(model.requests)) == (f"Re: Check: Re: {word}", 2)


def test_requests_for_the_same_work_at_once_share_one_run(client, word):
    async def race():
        body = json.dumps({"team": "single", "input": word}).encode()
        return await asyncio.gather(
            *(client.nats.request("folkmoot.api.ensure", body, 30) for _ in range(10))
        )

    replies = [json.loads(message.data) for message in client.do(race())]
    assert sorted(reply["how"] for reply in replies) == ["new"] + ["reused"] * 9
    assert len({reply["id"] for reply in replies}) == 1


def test_the_bar_shows_what_live_runs_cost_and_ctrl_c_leaves_them_going(cli, stack, model, word, tmp_path):
    model.respond = on_second_step(Reply("Done", gate=threading.Event()))
    terminal, its_end = pty.openpty()
    with contextlib.closing(Shell(tmp_path, model, FOLKMOOT_NATS_URL=stack.nats.url, TERM="xterm")) as shell:
        process = shell.start("submit", "two_steps", *write(word, f"{word}!"), stderr=its_end)
        os.close(its_end)
        shown = b""
        while b"$0.0" not in shown.replace(b"$0.00 ", b""):
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        while not shown.partition(b"To stop them: folkmoot ")[2].count(b"\n"):
            shown += os.read(terminal, 4096)
        assert process.wait() == 130
    os.close(terminal)
    command = shown.partition(b"To stop them: folkmoot ")[2].decode().split()[:3]
    assert [reply["status"] for reply in cli(*command, "--json")] == ["cancelled"] * 2


def test_bulk_commands_touch_only_what_is_selected_and_retry_each_run_once(cli, client, model, word):
    model.respond = lambda _: Reply("Done", gate=gate)
    gate, mine = threading.Event(), ("--label", f"mine={word}")
    cli("submit", "single", *write(*(f"{word} {n}" for n in range(5))), *mine, "--no-wait")
    other = client.submit(labels={"mine": f"{word}x"})
    for command in ("cancel", "retry"):
        for wrong in [
            (),
            ("--status", ""),
            (other, *mine),
            (*mine, "--label", "mine=2"),
            ("--status", "completed"),
        ]:
            cli(command, *wrong, status=2)
    assert cli("cancel", "--label", "mine=", "--json") == []
    assert cli("cancel", *mine).stdout == "Cancelled 5 runs.\n"
    gate.set()
    assert client.result(other)["status"] == "completed"
    assert cli("retry", *mine, "--status", "failed", "--json") == []
    retries = cli("retry", *mine, "--json")
    assert [client.result(retry["id"])["status"] for retry in retries] == ["completed"] * 5
    assert "Retried 0 runs. 5 had been retried before." in cli("retry", *mine).stderr
    assert client.ask("retry", {"id": retries[0]["forked_from"], "once": True})["error"]["code"] == "conflict"
