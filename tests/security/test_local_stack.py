"""Another user of the machine can reach loopback, list processes, and read what the modes allow."""

import os
import stat

import nats
import psutil
import pytest
import redis

from folkmoot.config.settings import Settings
from folkmoot.errors import InvalidInput
from folkmoot_services.local.home import Home
from folkmoot_services.local.joining import joined


async def test_the_local_stack_lets_no_other_user_in(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").touch()  # so that the folder keeps its open mode
    tmp_path.chmod(0o755)
    monkeypatch.setenv("FOLKMOOT_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("FOLKMOOT_NATS_PASSWORD_FILE", "/meant/for/another/server")
    async with joined(Settings.from_env(), None, "read") as stack:
        supervisor = psutil.Process(int(Home(tmp_path).supervisor.read_text()))
        processes = [supervisor, *supervisor.children(recursive=True)]
        listening = {
            f"{socket.laddr.ip}:{socket.laddr.port}"
            for process in processes
            for socket in process.net_connections()
            if socket.status == "LISTEN"
        }
        (nats_login, nats_at), (redis_login, redis_at) = (
            url.split("@") for url in (stack.nats_url, stack.redis_url)
        )
        assert listening == {nats_at, redis_at} and all(at.startswith("127.0.0.1:") for at in listening)

        with pytest.raises(nats.errors.Error, match="Authorization Violation"):
            await nats.connect(nats_at, allow_reconnect=False)
        with pytest.raises(redis.AuthenticationError), redis.Redis.from_url(f"redis://{redis_at}") as store:
            store.ping()

        commands = repr([process.cmdline() for process in processes])
        assert not any(login.rpartition(":")[2] in commands for login in (nats_login, redis_login))
        assert [path.name for path in tmp_path.iterdir() if stat.S_IMODE(path.stat().st_mode) & 0o077] == [
            "notes.txt"
        ]


@pytest.mark.parametrize("how", ["open", "theirs"])
def test_a_data_folder_that_another_user_can_write_to_is_refused(tmp_path, how):
    (tmp_path / "stack.json").touch()
    if how == "open":
        tmp_path.chmod(0o1777)
    elif os.getuid() == 0:
        os.chown(tmp_path, 10001, 10001)
    else:
        pytest.skip("only root can give a folder away")
    with pytest.raises(InvalidInput, match="another user can write"):
        Home(tmp_path).create()
