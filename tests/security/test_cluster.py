"""Three NATS nodes on the shipped configuration, of which any one may be killed."""

import json
import threading
from contextlib import suppress

import nats
import pytest

from folkmoot.bus.subjects import RESULTS_STREAM, TASKS_STREAM, WORK_STREAM
from folkmoot_services.local.servers import free_port
from tests.support.model_server import Reply
from tests.support.outsider import Outsider, task, until
from tests.support.servers import ShippedNats
from tests.support.stack import Stack

# Each election takes NATS several seconds.
pytestmark = [pytest.mark.cluster, pytest.mark.timeout(300)]

STREAMS = (TASKS_STREAM, RESULTS_STREAM, WORK_STREAM)


class Cluster:
    def __init__(self, folder):
        ports = {name: free_port() for name in "abc"}
        routes = [f"nats://127.0.0.1:{port}" for port in ports.values()]
        self.nodes = {
            name: ShippedNats(
                folder / name,
                f"server_name: {name}\ncluster "
                + json.dumps({"name": "folkmoot", "listen": f"127.0.0.1:{port}", "routes": routes}),
            )
            for name, port in ports.items()
        }

    def start(self):
        for node in self.nodes.values():
            node.start()

    def stop(self):
        for name in self.nodes:
            self.kill(name)

    def kill(self, name):
        self.nodes[name].process.kill()
        self.nodes[name].process.wait()


@pytest.fixture
def clustered(tmp_path, model):
    stack = Stack(tmp_path, model.url, FOLKMOOT_LEASE_S="2")
    stack.nats = Cluster(tmp_path)
    stack.env["FOLKMOOT_NATS_URL"] = ",".join(node.url for node in stack.nats.nodes.values())
    with stack:
        stack.start("orchestrator", "agent-worker judge")  # while the nodes still elect their leaders
        yield stack


def leaders(stack):
    """Of each stream and consumer, once all three nodes have its latest state."""

    async def look():
        async with await nats.connect(stack.nats.nodes["a"].url) as connection:
            jetstream, found = connection.jetstream(timeout=1), []
            for stream in STREAMS:
                found += [await jetstream.stream_info(stream), *await jetstream.consumers_info(stream)]
            assert (await jetstream.stream_info(WORK_STREAM)).config.storage == "file"
            return found

    def settled():
        with suppress(nats.errors.Error, TimeoutError), Outsider(stack.nats.nodes["a"].url) as insider:
            groups = [info.cluster for info in insider.do(look())]
            if all(g and g.leader and [r.current for r in g.replicas or ()] == [True, True] for g in groups):
                return [group.leader for group in groups]
        return None

    return until(settled, "three current replicas of each stream and consumer")


def lose(name, stack, model):
    cluster, gate = stack.nats, threading.Event()
    with Outsider(cluster.nodes[name].url_for("client")) as client:  # it learns of the others from that node
        kept = client.kept_result(client.run()["id"])
        model.respond, calls = lambda _: Reply(gate=gate), len(model.requests)
        live = client.submit({"pattern": "debate", "options": {"rounds": 1}})
        model.wait_for(calls + 1)
        (orchestrator,) = stack.replicas("orchestrator")
        orchestrator.stop()  # so that only NATS has the next task
        client.do(client.jetstream.publish("folkmoot.submit", json.dumps(published := task()).encode()))

        cluster.kill(name)
        gate.set()
        stack.start("orchestrator")

        assert client.kept_result(published["id"])["status"] == "completed"
        assert client.kept_result(live)["status"] == "completed"
        assert client.kept_result(kept["id"]) == kept
        assert len(model.requests) == calls + 4


def test_a_run_a_published_task_and_a_kept_result_outlive_each_node_the_leader_first(clustered, model):
    nodes, first = clustered.nats.nodes, leaders(clustered)[0]
    for name in (first, *nodes.keys() - {first}):
        leaders(clustered)
        lose(name, clustered, model)
        nodes[name].start()
