"""The compose stack as a world for a storm: a project of its own, with Docker as the saboteur."""

import asyncio
import json
import shutil
import subprocess
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from folkmoot_services.local.servers import free_port
from tests.chaos.workload import operators_file
from tests.chaos.world import kept_results
from tests.compose.deployment import Deployment, eventually, output_of
from tests.support.stack import SERVICES

ROUND = (*["cut"] * 4, *["kill", "freeze"] * 2, "kill_redis", "wipe_nats")


@contextmanager
def deployed(folder, lease_s):
    images = dict(setting.split("=") for setting in output_of("tests/compose/stand_ins/build").split())
    deployment = Deployment(images | {"FOLKMOOT_CONFIG_DIR": str(folder), "FOLKMOOT_LEASE_S": str(lease_s)})
    deployment.files += ["infra/compose.operator.yml", "tests/chaos/compose.yml"]
    config = operators_file(deployment.env["FOLKMOOT_MODEL_URL"]) | {"modules": ["operated"]}
    (folder / "folkmoot.yaml").write_text(json.dumps(config))
    shutil.copy(Path(__file__).with_name("operated.py"), folder)
    for path in (folder, *folder.iterdir()):
        path.chmod(0o755)  # the containers have a user of their own
    try:
        deployment.build()
        deployment.compose("up", "--detach", *(f"--scale={service}=2" for service in SERVICES))
        _wait_until_healthy(deployment)
        yield Containers(deployment, lease_s)
    finally:
        (folder / "compose.log").write_text(deployment.compose("logs", "--no-log-prefix"))
        deployment.remove()


def _wait_until_healthy(deployment):
    """Compose's own --wait gives up at the first container that is unhealthy for a moment."""

    def healthy():
        checked = [each["State"].get("Health") for each in deployment.containers()]  # a one-shot has none
        return all(health["Status"] == "healthy" for health in checked if health)

    eventually(healthy, "every container to be healthy", 300)


class Containers:
    def __init__(self, deployment, lease_s):
        self._deployment = deployment
        self.lease_s = lease_s
        self.nats_url = deployment.service_url()
        self.seats = sorted(deployment.containers(*SERVICES), key=lambda container: container["Name"])
        (self._redis,) = deployment.containers("redis")
        (self._nats,) = deployment.containers("nats")
        self.wipes = 0  # goes up before and after each
        self._wiped_results = []

    async def ready(self):
        await asyncio.to_thread(_wait_until_healthy, self._deployment)

    async def ledger(self):
        ledger = await asyncio.to_thread(self._deployment.get, "model", 8000, "/ledger")
        return ledger["calls"], ledger["effects"]

    async def published(self):
        return self._wiped_results + await kept_results(self.nats_url)

    def errors(self):
        lines = self._deployment.compose("logs", "--no-log-prefix", *SERVICES).splitlines()
        return [json.loads(line) for line in lines if '"level": "error"' in line]

    def kill(self, seat):
        return _between(["kill"], ["start"], seat)

    def freeze(self, seat):
        return _between(["pause"], ["unpause"], seat)

    def cut(self, seat, _):
        (network,) = seat["NetworkSettings"]["Networks"]
        return _between(["network", "disconnect", network], ["network", "connect", network], seat)

    def kill_redis(self):
        return self.kill(self._redis)

    @asynccontextmanager
    async def wipe_nats(self):
        self.wipes += 1
        async with self.kill(self._nats):
            self._wiped_results += await self._results_on_disk()
            await _docker("run", "--rm", "--entrypoint=rm", *self._like_nats, "-r", "/data/jetstream")
            yield
        self.wipes += 1

    @property
    def _like_nats(self):
        return "--volumes-from", self._nats["Id"], self._nats["Image"]

    async def _results_on_disk(self):
        """From a second server on the same store, outside the project's network."""
        address = f"127.0.0.1:{free_port()}"
        archive = await _docker("run", "--detach", f"--publish={address}:4222", *self._like_nats)
        try:
            is_ready = ["docker", "exec", archive, *self._nats["Config"]["Healthcheck"]["Test"][1:]]
            await asyncio.to_thread(eventually, lambda: _succeeds(is_ready), "the second NATS")
            return await kept_results(f"{self.nats_url.partition('@')[0]}@{address}")
        finally:
            await _docker("rm", "--force", archive)


def _succeeds(command):
    return subprocess.run(command, capture_output=True).returncode == 0


async def _docker(*arguments):
    return (await asyncio.to_thread(output_of, "docker", *arguments)).strip()


@asynccontextmanager
async def _between(harm, mend, container):
    await _docker(*harm, container["Id"])
    yield
    await _docker(*mend, container["Id"])
