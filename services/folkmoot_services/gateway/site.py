"""Where the gateway listens, and the names by which it may be reached."""

import errno
import ipaddress
import socket
from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import urlsplit

from folkmoot.config.settings import env, number
from folkmoot.errors import InvalidInput

DEFAULT_PORT = 8700
BACKLOG = 2048


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Site:
    host: Annotated[str, "The address to listen on."] = "127.0.0.1"
    port: Annotated[int | None, f"Default: {DEFAULT_PORT}, or on loopback a free one if that is taken."] = (
        None
    )
    urls: Annotated[tuple[str, ...], "The addresses by which callers reach it."] = ()  # each as an origin
    trace_url: Annotated[str | None, "The console's link to a trace, with `{trace_id}` in it."] = None

    @classmethod
    def from_env(cls) -> Self:
        port = number("FOLKMOOT_HTTP_PORT", 0, 0) if env("FOLKMOOT_HTTP_PORT") else None
        if port is not None and (port > 65535 or port % 1):
            raise InvalidInput(f"FOLKMOOT_HTTP_PORT must be a port, not {env('FOLKMOOT_HTTP_PORT')!r}")
        urls = tuple(map(_origin, (env("FOLKMOOT_HTTP_URL") or "").replace(",", " ").split()))
        trace_url = env("FOLKMOOT_TRACE_URL")
        if trace_url and not (trace_url.startswith(("http://", "https://")) and "{trace_id}" in trace_url):
            raise InvalidInput("FOLKMOOT_TRACE_URL must be like http://localhost:16686/trace/{trace_id}")
        host = (env("FOLKMOOT_HTTP_HOST") or cls.host).strip("[]")
        return cls(host, None if port is None else int(port), urls, trace_url)

    @property
    def names(self) -> set[str]:
        return {urlsplit(url).hostname or "" for url in self.urls}

    @property
    def exposed_as(self) -> str | None:
        """A name by which another machine may reach it, if there is one."""
        return next((name for name in (self.host, *sorted(self.names)) if not is_loopback(name)), None)

    def listen(self) -> socket.socket:
        try:
            try:
                return self._listen(DEFAULT_PORT if self.port is None else self.port)
            except OSError as error:
                if error.errno != errno.EADDRINUSE or self.port is not None or self.exposed_as:
                    raise
                return self._listen(0)
        except OSError as error:
            advice = "Choose another FOLKMOOT_HTTP_PORT (0 takes a free one) or FOLKMOOT_HTTP_HOST"
            raise InvalidInput(f"the gateway cannot listen: {error.strerror}. {advice}") from None

    def url_at(self, port: int) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def _listen(self, port: int) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        return socket.create_server((self.host, port), family=family, backlog=BACKLOG)


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url.lower().rstrip("/"))
        usual_port = {"http": 80, "https": 443}[parts.scheme]
        if parts.hostname and not (parts.path or parts.query or parts.fragment or parts.username):
            return parts.geturl().removesuffix(f":{usual_port}") if parts.port else parts.geturl()
    except (KeyError, ValueError):
        pass
    raise InvalidInput("FOLKMOOT_HTTP_URL takes addresses such as https://teams.example.com, with no path")
