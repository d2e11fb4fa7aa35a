import json
import re

import httpx2
import nats
import pytest

from folkmoot.bus.connection import settle
from tests.compose.deployment import KEY, eventually, output_of
from tests.docs.pages import block_with
from tests.support.stack import SERVICES

# The first test also builds the images.
pytestmark = [pytest.mark.compose, pytest.mark.timeout(2400)]

EVERY_SERVICE = {
    "pattern": "blackboard",
    "agents": [{"name": "Panel", "team": {"pattern": "debate", "options": {"rounds": 1}}}],
    "options": {"max_rounds": 1},
}


def service_of(container):
    return container["Config"]["Labels"]["com.docker.compose.service"]


def whole_trace(deployment, result):
    def look():
        spans = deployment.spans(result["trace_id"])
        calls = [span for span in spans if "gen_ai.usage.input_tokens" in span["tags"]]
        parents = {span["parent"] for span in spans}
        is_tree = None in parents and parents <= {None, *(span["id"] for span in spans)}
        return is_tree and len(calls) == result["usage"]["calls"] and spans

    return eventually(look, "a root, every span's parent and every model call in Jaeger")


def test_a_task_published_from_the_host_is_one_readable_trace_across_all_four_services(deployment):
    result = deployment.result(deployment.publish(EVERY_SERVICE))
    assert (result["status"], result["usage"]["calls"]) == ("completed", 3)
    assert "Reply number" in result["output"]

    spans = whole_trace(deployment, result)
    assert [span["name"] for span in spans if not span["parent"]] == ["invoke_workflow blackboard"]
    assert {span["service"] for span in spans} == set(SERVICES)
    [turn] = [span for span in spans if span["name"] == "invoke_agent Proposer"]
    assert turn["tags"]["folkmoot.said"].startswith("Reply number")


def test_the_readmes_commands_give_a_result_and_its_trace(deployment):
    deployment.typed(block_with("README.md", "docker compose up"))
    result = deployment.result("order-42")
    assert result["status"] == "completed"
    assert "invoke_workflow debate" in {span["name"] for span in whole_trace(deployment, result)}


def test_the_command_line_on_the_host_ends_with_a_link_to_the_trace(deployment):
    # The images are built already, and Docker without BuildKit would build them again for each service.
    commands = block_with("docs/deploying.md", "docker compose up --build").replace("--build", "")
    shown = deployment.typed(f"exec 2>&1\n{commands}")
    [trace_id] = re.findall(r"http://localhost:16686/trace/(\w+)", shown)
    assert "Reply number" in shown
    eventually(lambda: deployment.spans(trace_id), "the trace")


def test_the_manuals_override_passes_another_key_on(deployment, tmp_path):
    (override := tmp_path / "override.yml").write_text(block_with("docs/deploying.md", "TEAM_KEY"))
    deployment.files.append(str(override))
    deployment.env["TEAM_KEY"] = "the-teams-key"
    services = json.loads(deployment.compose("config", "--format", "json"))["services"]
    holders = {name for name, service in services.items() if "the-teams-key" in json.dumps(service)}
    assert holders == {"agent-worker", "judge"}
    assert services["judge"]["environment"]["FOLKMOOT_MODEL_KEY"] == KEY


def test_a_key_reaches_the_model_and_only_the_containers_that_call_it(deployment):
    result = deployment.result(deployment.publish("debate"))
    assert deployment.model("key") == f"Bearer {KEY}"
    holders = {service_of(container) for container in deployment.containers() if KEY in json.dumps(container)}
    assert holders == {"agent-worker", "judge"}
    assert KEY not in json.dumps(whole_trace(deployment, result)) + deployment.compose("logs")


async def test_both_servers_want_a_password_that_no_log_or_container_setting_shows(deployment):
    with pytest.raises(nats.errors.Error, match="Authorization Violation"):
        await nats.connect(deployment.address("nats", 4222), allow_reconnect=False)
    assert "NOAUTH" in deployment.compose("exec", "-T", "redis", "redis-cli", "ping")
    async with await nats.connect(deployment.client_url) as client:
        await client.subscribe("folkmoot.bus.>")
        await settle(client)
        assert "permissions violation" in str(client.last_error)

    files = [f"/credentials/{name}" for name in ("service", "client", "redis")]
    passwords = set(deployment.compose("exec", "-T", "nats", "cat", *files).split())
    shown = json.dumps(deployment.containers()) + deployment.compose("logs")
    assert len(passwords) == 3 and not any(password in shown for password in passwords)


def test_the_gateway_serves_whoever_has_the_printed_link_and_no_log_has_it(deployment):
    link = deployment.typed(block_with("docs/deploying.md", "credentials link")).strip()
    page, _, token = link.partition("#")
    assert page.endswith("/signin") and link in deployment.compose("up", "credentials")
    with httpx2.Client(
        base_url=f"http://{deployment.address('gateway', 8700)}", trust_env=False, timeout=90
    ) as http:
        assert "<form>" in http.get("/signin").text
        assert http.get("/v1/runs").status_code == 401
        assert http.post("/signin", headers={"Authorization": f"Bearer {token}"}).is_success
        stream = http.post("/v1/runs?stream=true", json={"team": "debate", "input": "Tabs or spaces?"})
        assert '"status":"completed"' in stream.text and '"type":"text"' in stream.text
        assert http.get("/v1/runs", headers={"Host": "elsewhere.example"}).status_code == 403
    assert token not in json.dumps(deployment.containers()) + deployment.compose("logs")
    [gateway] = deployment.containers("gateway")
    assert [mount["Destination"] for mount in gateway["Mounts"]] == ["/gateway"]


def test_no_process_runs_as_root(deployment):
    for container in deployment.containers(*SERVICES, "gateway", "nats", "redis", "jaeger"):
        users = output_of("docker", "top", container["Id"], "-o", "pid,uid").split()[3::2]
        assert users and "0" not in users, service_of(container)


def test_only_the_gateway_nats_and_jaeger_are_published_and_only_on_loopback(deployment):
    published = {
        (service_of(container), port, binding["HostIp"])
        for container in deployment.containers(*SERVICES, "gateway", "nats", "redis", "jaeger")
        for port, bindings in container["NetworkSettings"]["Ports"].items()
        for binding in bindings or ()
    }
    ports = [("gateway", 8700), ("nats", 4222), ("jaeger", 16686), ("jaeger", 4317), ("jaeger", 4318)]
    assert published == {(service, f"{port}/tcp", "127.0.0.1") for service, port in ports}


def test_redis_syncs_every_write_and_evicts_nothing(deployment):
    wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
    login = "REDISCLI_AUTH=$(cat /credentials/redis)"
    found = deployment.compose(
        "exec", "-T", "redis", "sh", "-c", f"{login} redis-cli --json config get {' '.join(wanted)}"
    )
    assert json.loads(found) == wanted


def test_three_workers_share_the_work(deployment):
    deployment.typed(block_with("docs/deploying.md", "--scale"))
    workers = set()

    def all_have_worked():
        result = deployment.result(deployment.publish({"pattern": "debate", "options": {"rounds": 10}}))
        assert result["status"] == "completed"
        spans = [span for span in whole_trace(deployment, result) if span["service"] == "agent-worker"]
        workers.update(span["tags"]["folkmoot.worker"] for span in spans if span["name"] == "chat mock")
        return len(workers) == 3

    eventually(all_have_worked, "a call by each worker")


def start_and_hold(deployment):
    deployment.model("hold")
    run = deployment.publish(EVERY_SERVICE)
    deployment.model("called")
    return run


@pytest.mark.parametrize(
    "killed", [["agent-worker"], ["orchestrator"], [*SERVICES, "gateway", "nats", "redis"]], ids="+".join
)
def test_a_run_outlives_killed_containers(deployment, killed):
    run = start_and_hold(deployment)
    deployment.compose("kill", *killed)
    deployment.compose("rm", "--force", *killed)  # so that only the volumes remain
    deployment.model("release")
    deployment.up()

    result = deployment.result(run)
    assert result["status"] == "completed"
    assert sum(not span["parent"] for span in whole_trace(deployment, result)) == 1


def test_a_worker_told_to_stop_finishes_its_call_and_is_started_again(deployment):
    run = start_and_hold(deployment)
    deployment.compose("exec", "-T", "agent-worker", "sh", "-c", "kill -TERM 1")
    eventually(lambda: "finishing the steps" in deployment.compose("logs", "agent-worker"), "the stop")
    deployment.model("release")

    result = deployment.result(run)
    assert (result["status"], result["usage"]["unconfirmed"]) == ("completed", None)
    [worker] = deployment.containers("agent-worker")
    assert worker["RestartCount"] == 1


def test_a_service_is_unhealthy_while_nats_is_away(deployment):
    deployment.compose("stop", "nats")

    def health():
        [container] = deployment.containers("blackboard")
        return container["State"]["Health"]

    eventually(lambda: health()["Status"] == "unhealthy", "an unhealthy blackboard")
    assert "NATS at" in health()["Log"][-1]["Output"]
    deployment.up("nats")
    eventually(
        lambda: all(c["State"]["Health"]["Status"] == "healthy" for c in deployment.containers(*SERVICES)),
        "health",
    )


def test_an_operators_folder_gives_the_default_model_and_named_teams(deployment, tmp_path):
    (tmp_path / "duel.yaml").write_text("pattern: debate\noptions: {rounds: 1}\n")
    (tmp_path / "folkmoot.yaml").write_text(
        "models: {house: {model: large, url: 'http://model:8000/v1'}}\n"
        "default_model: house\n"
        "teams: {duel: duel.yaml}\n"
    )
    for path in (tmp_path, *tmp_path.iterdir()):
        path.chmod(0o755)
    dot_env = block_with("docs/deploying.md", "COMPOSE_FILE=").replace("./my-teams", str(tmp_path))
    deployment.env |= dict(line.split("=") for line in dot_env.split())
    deployment.env["COMPOSE_FILE"] += ":tests/compose/mock.yml"
    deployment.env |= {"FOLKMOOT_MODEL": "", "FOLKMOOT_MODEL_URL": ""}
    deployment.up()

    result = deployment.result(deployment.publish("duel"))
    assert (result["status"], result["usage"]["calls"]) == ("completed", 3)
    assert {span["name"] for span in whole_trace(deployment, result)} >= {"chat house"}


def test_the_support_desk_runs_with_its_secret_in_the_agent_worker_alone(deployment):
    commands = re.sub(r"export FOLKMOOT_MODEL=.*", "", block_with("docs/tools.md", "docker compose"))
    shown = deployment.typed(commands.replace(" up ", " -f tests/compose/mock.yml up "))
    assert "Reply number" in shown
    holders = {service_of(one) for one in deployment.containers() if "SHOP_SECRET=" in json.dumps(one)}
    assert holders == {"agent-worker"}


def test_a_backup_brings_back_ended_and_unfinished_runs_and_a_bad_one_replaces_nothing(deployment, tmp_path):
    backup, restore = (
        block_with("docs/operating.md", words).replace("folkmoot.rdb", str(tmp_path / "folkmoot.rdb"))
        for words in ("redis-cli --rdb snapshot", "redis-check-rdb")
    )

    def listed():
        runs = json.loads(deployment.compose("exec", "-T", "orchestrator", "folkmoot", "ls", "--json"))
        return {run["id"]: run["status"] for run in runs}

    ended = deployment.result(deployment.publish("debate"))["id"]
    unfinished = start_and_hold(deployment)
    deployment.typed(backup)
    deployment.model("release")
    later = deployment.result(deployment.publish("debate"))["id"]

    snapshot = (tmp_path / "folkmoot.rdb").read_bytes()
    (tmp_path / "folkmoot.rdb").write_bytes(snapshot[: len(snapshot) // 2])
    with pytest.raises(AssertionError, match="RDB ERROR"):
        deployment.typed(restore)
    deployment.up()
    assert listed()[later] == "completed"

    (tmp_path / "folkmoot.rdb").write_bytes(snapshot)
    deployment.typed(restore)
    eventually(lambda: listed()[unfinished] == "completed", "the restored run to end")
    runs = listed()
    assert runs[ended] == "completed" and later not in runs
