"""Credentials and TLS for NATS and Redis. The settings are folded into the URL, which then says it all."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from folkmoot.errors import InvalidInput

Server = Literal["NATS", "REDIS"]

SECRETS: dict[Server, tuple[str, ...]] = {
    "NATS": ("USER", "PASSWORD", "TOKEN"),
    "REDIS": ("USER", "PASSWORD"),
}
# FOLKMOOT_<server>_<name>_FILE, and its name in the URL's query.
FILES: dict[Server, dict[str, str]] = {
    "NATS": {"CA": "ca", "CERT": "cert", "KEY": "key", "CREDS": "creds", "NKEY": "nkey"},
    "REDIS": {"CA": "ssl_ca_certs", "CERT": "ssl_certfile", "KEY": "ssl_keyfile"},
}
_SCHEMES = {"NATS": ("nats", "tls", "ws", "wss"), "REDIS": ("redis", "rediss", "unix")}
_EXAMPLES = {"NATS": "nats://host:4222", "REDIS": "redis://host:6379"}
_ENCRYPTED = {"nats": "tls", "ws": "wss", "redis": "rediss"}


def without_credentials(url: str) -> str:
    """Also where the URL is broken, as by a password with a bare `/`, `,` or `?`."""
    shown = []
    for one in re.split(r",\s*(?=\w+://)", url):
        scheme, rest = re.fullmatch(r"(\w+://|)(.*)", one, re.DOTALL).groups()  # type: ignore[union-attr]
        before, _, place = rest.rpartition("@")
        shown.append(scheme + ("..." if "?" in before else place.partition("?")[0]))
    return ",".join(shown)


@dataclass(frozen=True, repr=False)
class Access:
    server: Server
    places: tuple[tuple[str, str], ...]  # the scheme, and the host with its port and path
    user: str | None = None  # for NATS, one without a password is a token
    password: str | None = None
    query: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, server: Server, url: str) -> "Access":
        """Of several NATS servers, any may carry the credentials and the query for all."""
        places, logins, query = [], set(), dict[str, str]()
        try:
            for one in map(str.strip, url.split(",") if server == "NATS" else [url]):
                parts = urlsplit(one if "://" in one or server == "REDIS" else f"nats://{one}")
                _ = parts.port  # raises if it is no number
                if parts.scheme not in _SCHEMES[server] or "@" in parts.path + parts.fragment:
                    raise ValueError
                places.append((parts.scheme, parts.netloc.rpartition("@")[2] + parts.path))
                if parts.username or parts.password:
                    logins.add((parts.username, parts.password))
                query |= dict(parse_qsl(parts.query, strict_parsing=True))
            if len(logins) > 1 or (server == "NATS" and query.keys() - FILES[server].values()):
                raise ValueError
        except ValueError:
            raise InvalidInput(
                f"FOLKMOOT_{server}_URL must look like {_EXAMPLES[server]}, not {without_credentials(url)}. "
                f"A password in it must be percent-encoded, and its query may name "
                f"{', '.join(FILES[server].values())}"
            ) from None
        user, password = (unquote(part) if part else None for part in next(iter(logins), (None, None)))
        return cls(server, tuple(places), user, password, query)

    def with_settings(self, secrets: Mapping[str, str], files: Mapping[str, str]) -> "Access":
        user, password, token = (secrets.get(name) for name in ("USER", "PASSWORD", "TOKEN"))
        prefix = f"FOLKMOOT_{self.server}"
        if (self.user and (user or token)) or (self.password and (password or token)):
            raise InvalidInput(f"{prefix}_URL has credentials, and so have other {prefix}_* settings")
        if token and (user or password):
            raise InvalidInput(f"set {prefix}_TOKEN or a user and a password, not both")
        if (
            self.server == "NATS"
            and (user or password)
            and not ((user or self.user) and (password or self.password))
        ):
            raise InvalidInput(f"{prefix}_USER and {prefix}_PASSWORD go together")
        query = self.query | {FILES[self.server][name]: path for name, path in files.items()}
        merged = replace(
            self, user=user or token or self.user, password=password or self.password, query=query
        )
        if any(map(merged.file, ("CA", "CERT", "KEY"))):  # so that a password never goes in the clear
            return replace(merged, places=tuple((_ENCRYPTED.get(s, s), at) for s, at in self.places))
        return merged

    @property
    def url(self) -> str:
        login = quote(self.user or "", "") + (f":{quote(self.password, '')}" if self.password else "")
        servers = ",".join(f"{scheme}://{login and login + '@'}{at}" for scheme, at in self.places)
        return f"{servers}?{urlencode(self.query, safe='/')}" if self.query else servers

    def file(self, name: str) -> str | None:
        path = self.query.get(FILES[self.server][name])
        if path:
            try:
                Path(path).open("rb").close()
            except OSError as error:  # without the value, which may be a key that was pasted in
                raise InvalidInput(
                    f"cannot read FOLKMOOT_{self.server}_{name}_FILE: {error.strerror}"
                ) from None
        return path

    def tls(self) -> ssl.SSLContext | None:
        """For one's own authority or certificate. Raises, naming the setting, if a file is not right."""
        ca, cert, key = map(self.file, ("CA", "CERT", "KEY"))
        if not (ca or cert or key):
            return None
        prefix = f"FOLKMOOT_{self.server}"
        try:
            context = ssl.create_default_context(cafile=ca)
        except ssl.SSLError:
            raise InvalidInput(f"{prefix}_CA_FILE holds no certificate in PEM form") from None
        if cert or key:
            try:
                context.load_cert_chain(cert or "", key, password="")  # or OpenSSL would prompt for one
            except OSError:
                raise InvalidInput(
                    f"{prefix}_CERT_FILE and {prefix}_KEY_FILE must be a certificate and its own key, "
                    "in PEM form and with no passphrase"
                ) from None
        return context

    def advice(self, cause: str) -> str:
        """The cause of a failed connection, with the settings to look at."""
        prefix, said = f"FOLKMOOT_{self.server}", cause.lower()
        if "certificate verify failed" in said:
            return f"{cause}. Check the host's name, and {prefix}_CA_FILE"
        if re.search("authoriz|authenticat|password|wrongpass|noauth", said):
            given = self.user or self.password or self.query.keys() & {"creds", "nkey"}
            problem = "it refused the password or key" if given else "it wants a password or key"
            return f"{problem} ({cause}). Check {prefix}_URL, or {prefix}_USER and {prefix}_PASSWORD"
        if re.search("alert|reset|closed|eof|broken pipe|connection lost", said):
            if self.places[0][0] == "redis":
                return f"{cause}. If it wants TLS, use rediss://"
            return f"{cause}. It may want another client certificate: {prefix}_CERT_FILE, {prefix}_KEY_FILE"
        if re.search("connect call failed|refused|no answer|timed? ?out|not known|name resolution", said):
            return f"{cause}. Start the server, or check {prefix}_URL"
        return cause
