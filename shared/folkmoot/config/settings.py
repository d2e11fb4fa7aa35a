"""What the environment says. An empty variable counts as unset."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from folkmoot.config.credentials import FILES, SECRETS, Access, Server
from folkmoot.errors import InvalidInput


def env(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def secret(name: str) -> str | None:
    """The variable, or the text of the file that `<name>_FILE` names."""
    if not (path := env(f"{name}_FILE")):
        return env(name)
    if env(name):
        raise InvalidInput(f"set {name} or {name}_FILE, not both")
    try:
        text = Path(path).expanduser().read_text("utf-8-sig").strip()
    except (OSError, ValueError) as error:  # without the value, which may be the secret itself
        raise InvalidInput(f"cannot read {name}_FILE: {getattr(error, 'strerror', 'not UTF-8')}") from None
    if not text:
        raise InvalidInput(f"{name}_FILE names an empty file")
    return text


def server_url(server: Server, url: str | None = None) -> str | None:
    """With the environment's credentials and TLS files. They are never sent to a second `url`."""
    prefix = f"FOLKMOOT_{server}"
    own = secret(f"{prefix}_URL")
    if not (url := url or own) or own not in (None, url):
        return url
    secrets = {name: value for name in SECRETS[server] if (value := secret(f"{prefix}_{name}"))}
    paths = {name: env(f"{prefix}_{name}_FILE") for name in FILES[server]}
    files = {name: str(Path(path).expanduser().absolute()) for name, path in paths.items() if path}
    return Access.parse(server, url).with_settings(secrets, files).url


def number(name: str, default: float, least: float) -> float:
    try:
        value = float(env(name) or default)
    except ValueError:
        value = math.nan
    if not least <= value < math.inf:
        raise InvalidInput(f"{name} must be a number of at least {least:g}, not {env(name)!r}")
    return value


@dataclass(frozen=True)
class Settings:
    nats_url: str | None = field(default=None, repr=False)
    redis_url: str | None = field(default=None, repr=False)
    model: str | None = None
    model_url: str | None = field(default=None, repr=False)
    config: Path | None = None
    data_dir: Path = field(default_factory=lambda: user_data_path("folkmoot"))
    lease_s: float = 4
    concurrency: int = 1024
    max_runs: int = 1000
    grace_s: float = 25
    health_port: int | None = None
    nats_replicas: int | None = None

    @classmethod
    def from_env(cls) -> "Settings":
        config, data_dir = env("FOLKMOOT_CONFIG"), env("FOLKMOOT_DATA_DIR")
        return cls(
            nats_url=server_url("NATS"),
            redis_url=server_url("REDIS"),
            model=env("FOLKMOOT_MODEL"),
            model_url=env("FOLKMOOT_MODEL_URL"),
            config=Path(config).expanduser() if config else None,
            data_dir=Path(data_dir).expanduser().absolute() if data_dir else user_data_path("folkmoot"),
            lease_s=number("FOLKMOOT_LEASE_S", cls.lease_s, 0.2),
            concurrency=int(number("FOLKMOOT_CONCURRENCY", cls.concurrency, 1)),
            max_runs=int(number("FOLKMOOT_MAX_RUNS", cls.max_runs, 1)),
            grace_s=number("FOLKMOOT_GRACE_S", cls.grace_s, 0),
            health_port=int(number("FOLKMOOT_HEALTH_PORT", 0, 0)) or None,
            nats_replicas=int(number("FOLKMOOT_NATS_REPLICAS", 0, 0)) or None,
        )
