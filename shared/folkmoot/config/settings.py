"""What the environment says. An empty variable counts as unset."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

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
    """Each field is the variable `FOLKMOOT_<NAME>`, with the words that the manual's table gives it."""

    nats_url: Annotated[str | None, "One server, or several with commas."] = field(default=None, repr=False)
    redis_url: Annotated[str | None, "For all services but the gateway."] = field(default=None, repr=False)
    model: Annotated[str | None, "The default model, in place of the file's `default_model`."] = None
    model_url: Annotated[str | None, "Its OpenAI-compatible server."] = field(default=None, repr=False)
    config: Annotated[Path | None, "The operator's file. Default: `folkmoot.yaml`, if it exists."] = None
    data_dir: Annotated[Path, "The local stack's data and logs. Default: the user's data folder."] = field(
        default_factory=lambda: user_data_path("folkmoot")
    )
    lease_s: Annotated[float, "How long a silent process keeps its work."] = 4
    concurrency: Annotated[int, "Steps at once in each worker, judge or blackboard."] = 1024
    max_runs: Annotated[int, "Runs at once in each orchestrator. Others wait, by priority."] = 1000
    grace_s: Annotated[float, "How long a stopping process may take to finish its steps."] = 25
    health_port: Annotated[int | None, "Serves the health checks."] = None
    health_host: Annotated[str, "Their address. `0.0.0.0` lets a probe in from outside."] = "127.0.0.1"
    nats_replicas: Annotated[int | None, "Of streams not yet made. Default: 3 on a cluster, else 1."] = None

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
            health_host=env("FOLKMOOT_HEALTH_HOST") or cls.health_host,
            nats_replicas=int(number("FOLKMOOT_NATS_REPLICAS", 0, 0)) or None,
        )
