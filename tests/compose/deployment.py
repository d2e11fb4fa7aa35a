"""The real compose file as a project of its own, driven from the host."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import nats

from folkmoot_services.local.servers import free_port
from tests.support.stack import SERVICES, clean_environment

ROOT = Path(__file__).parents[2]
KEY = "key-of-the-mock-model"
PORTS = ("HTTP", "JAEGER", "OTLP_GRPC", "OTLP_HTTP")
COMPOSE = ("scripts/compose", "--env-file", "/dev/null")  # no .env: it may hold real keys
# Compose may be no plugin here, and neither Debian nor conda-forge has the `nats` command.
STAND_INS = f"""
docker() {{ [ "$1" = compose ] && shift && {" ".join(COMPOSE)} "$@"; }}
nats() {{ python -m tests.compose.stand_ins.nats_command "$@"; }}
"""


def output_of(*command, env=None):
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def eventually(look, what, seconds=90):
    """For Docker and Jaeger, which can only be asked again."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return found


class Deployment:
    def __init__(self, images):
        self.project = f"folkmoot-test-{secrets.token_hex(3)}"
        self.files = ["docker-compose.yml", "tests/compose/mock.yml"]
        self.env = images | {f"FOLKMOOT_{port}_PORT": "0" for port in PORTS}
        self.env["FOLKMOOT_NATS_PORT"] = str(
            free_port(0)
        )  # `credentials url` prints it, and it outlasts a restart
        self.env |= {
            "FOLKMOOT_MODEL": "mock",
            "FOLKMOOT_MODEL_URL": "http://model:8000/v1",
            "FOLKMOOT_MODEL_KEY": KEY,
        }

    def environment(self):
        return clean_environment() | {
            "COMPOSE_PROJECT_NAME": self.project,
            "COMPOSE_FILE": ":".join(self.files),
            **self.env,
        }

    def compose(self, *arguments):
        return output_of(*COMPOSE, *arguments, env=self.environment())

    def typed(self, commands):
        """As a reader of the manual would type them."""
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return output_of("bash", "-ec", STAND_INS + commands, env=self.environment() | {"PATH": path})

    def build(self):
        # The services share one build, which Docker would do four times over without BuildKit.
        self.compose("build", "orchestrator", "nats", "credentials")
        # The last tag outlives the project, and keeps the layers for the next run.
        for tag in (
            *(f"{self.project}-{service}" for service in (*SERVICES, "gateway")),
            "folkmoot-test/services",
        ):
            output_of("docker", "tag", f"{self.project}-orchestrator", tag)

    def up(self, *arguments):
        self.compose("up", "--detach", "--wait", *arguments)

    def remove(self):
        self.compose("down", "--volumes", "--timeout", "1")
        # Compose's own --rmi takes several tags off one image at once, and Docker then fails now and again.
        listing = ["--format={{.Repository}}", f"--filter=reference={self.project}-*"]
        for tag in output_of("docker", "images", *listing).split():
            output_of("docker", "rmi", "--no-prune", tag)

    def containers(self, *services):
        return json.loads(output_of("docker", "inspect", *self.compose("ps", "-aq", *services).split()))

    def address(self, service, port):
        return self.compose("port", service, str(port)).strip()

    def get(self, service, port, path):
        with urlopen(f"http://{self.address(service, port)}{path}", timeout=90) as response:
            return json.load(response)

    def model(self, verb):
        return self.get("model", 8000, f"/{verb}")

    def spans(self, trace_id):
        """As Jaeger has them so far."""
        try:
            [trace] = self.get("jaeger", 16686, f"/api/traces/{trace_id}")["data"]
        except HTTPError as error:
            if error.code != 404:
                raise
            return []
        return [
            {
                "id": span["spanID"],
                "parent": next((reference["spanID"] for reference in span["references"]), None),
                "name": span["operationName"],
                "service": trace["processes"][span["processID"]]["serviceName"],
                "tags": {tag["key"]: tag["value"] for tag in span["tags"]},
            }
            for span in trace["spans"]
        ]

    @cached_property
    def client_url(self):
        return self.compose("run", "--rm", "credentials", "url").strip()

    def service_url(self):
        password = self.compose("exec", "-T", "nats", "cat", "/credentials/service").strip()
        return f"nats://service:{password}@{self.address('nats', 4222)}"

    @asynccontextmanager
    async def _jetstream(self):
        async with await nats.connect(self.client_url, allow_reconnect=False) as connection:
            yield connection.jetstream()

    def publish(self, team):
        """As any NATS client would, with no Folkmoot code. Gives the run's id."""
        task = {"id": secrets.token_hex(4), "team": team, "input": "Monolith or microservices?"}

        async def send():
            async with self._jetstream() as jetstream:
                await jetstream.publish("folkmoot.submit", json.dumps(task).encode())

        asyncio.run(send())
        return task["id"]

    def result(self, run):
        async def receive():
            async with self._jetstream() as jetstream:
                results = await jetstream.pull_subscribe(f"folkmoot.result.{run}", run)
                [message] = await results.fetch(timeout=90)
                return json.loads(message.data)

        return asyncio.run(receive())
