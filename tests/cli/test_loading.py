import subprocess

from folkmoot_services.local.servers import free_port
from tests.support.servers import Nats
from tests.support.stack import FOLKMOOT, clean_environment


def test_aiohttp_is_loaded_for_a_websocket_and_not_otherwise(tmp_path):
    at = f"127.0.0.1:{free_port()}"
    server = Nats(tmp_path, f'websocket {{listen: "{at}", no_tls: true}}')
    server.start()
    try:
        for url, is_loaded in ((f"nats://{server.at}", False), (f"ws://{at}", True)):
            env = clean_environment() | {"FOLKMOOT_NATS_URL": url, "PYTHONPROFILEIMPORTTIME": "1"}
            said = subprocess.run([*FOLKMOOT, "ls"], env=env, capture_output=True, text=True).stderr
            assert ("no orchestrator is up" in said, "aiohttp.client" in said) == (True, is_loaded)
    finally:
        server.stop()
