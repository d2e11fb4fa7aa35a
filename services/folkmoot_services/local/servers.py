"""Starts `nats-server` and `redis-server` on loopback, each behind a secret that only this user can read."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from pathlib import Path

from folkmoot.errors import Unavailable
from folkmoot_services.local.children import spawn

START_S = 60  # Redis reads its whole file first


def free_port(preferred: int = 0) -> int:
    """Leaves it in TIME_WAIT: a server can bind it, and meanwhile the kernel gives it to nobody else."""
    try:
        listener = socket.create_server(("127.0.0.1", preferred))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])


class Server(ABC):
    """Keeps its port and secret across restarts, so that its clients find it again."""

    program: str
    process: subprocess.Popen[bytes]

    def __init__(self, folder: Path, port: int = 0, secret: str | None = None) -> None:
        self.folder = folder.absolute()
        self.port = free_port(port)
        # Whatever has taken the old port may have heard the old secret.
        self.secret = secret if secret and self.port == port else secrets.token_hex(16)

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def _arguments(self) -> list[str]:
        """Writes the configuration file too: a secret on the command line would show in `ps`."""

    @abstractmethod
    def _answers(self, connection: socket.socket) -> bool: ...

    @classmethod
    def find_program(cls) -> str:
        program = shutil.which(cls.program, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
        if program is None:
            how = (
                "brew install nats-server redis"
                if sys.platform == "darwin"
                else "sudo apt-get install nats-server redis-server"
            )
            raise Unavailable(f"the local stack needs {cls.program}. Install it with: {how}")
        return program

    def start(self) -> None:
        program = self.find_program()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        log = self.folder / "server.log"
        self.process = spawn(self.folder / "server.pid", [program, *self._arguments()], log, cwd=self.folder)
        deadline = time.monotonic() + START_S
        while not self._is_up():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                last_words = " ".join(log.read_text(errors="replace").splitlines()[-2:])
                raise Unavailable(f"{self.program} did not start: {last_words} (more in {log})")
            time.sleep(0.01)

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _is_up(self) -> bool:
        try:
            with socket.create_connection(("127.0.0.1", self.port), 1) as connection:
                return self._answers(connection)
        except OSError:
            return False

    def _configuration(self, text: str) -> str:
        file = self.folder / "server.conf"
        file.touch(0o600)
        file.write_text(text)
        return str(file)


class NatsServer(Server):
    program = "nats-server"

    @property
    def url(self) -> str:
        return f"nats://folkmoot:{self.secret}@127.0.0.1:{self.port}"

    def _arguments(self) -> list[str]:
        text = (
            f'listen: "127.0.0.1:{self.port}"\nauthorization {{user: folkmoot, password: "{self.secret}"}}\n'
        )
        return ["--config", self._configuration(text), "--jetstream", "--store_dir", str(self.folder)]

    def _answers(self, connection: socket.socket) -> bool:
        return connection.recv(4) == b"INFO"


class RedisServer(Server):
    program = "redis-server"

    @property
    def url(self) -> str:
        return f"redis://:{self.secret}@127.0.0.1:{self.port}"

    def _arguments(self) -> list[str]:
        durable = 'appendonly yes\nappendfsync always\nsave ""\n'
        return [
            self._configuration(f"bind 127.0.0.1\nport {self.port}\nrequirepass {self.secret}\n{durable}")
        ]

    def _answers(self, connection: socket.socket) -> bool:
        connection.sendall(f"AUTH {self.secret}\r\nPING\r\n".encode())
        with connection.makefile("rb") as replies:
            return [replies.readline(), replies.readline()] == [b"+OK\r\n", b"+PONG\r\n"]
