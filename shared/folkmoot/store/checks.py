"""Whether Redis is there, takes writes, and keeps what it has acknowledged."""

import asyncio
from contextlib import suppress

from redis.exceptions import ResponseError

from folkmoot.contract.health import Finding, fault, fine, unchecked, warning
from folkmoot.store.pipe import Pipe

PATIENCE_S = 2
NEARLY_FULL = 0.9
DURABLE = {
    "appendonly": ("yes", "a restart loses the runs since the last snapshot"),
    "appendfsync": ("always", "a power cut can lose recorded steps, which then run again"),
    "maxmemory-policy": ("noeviction", "a full Redis drops journals or leases"),
}


async def check_redis(pipe: Pipe) -> list[Finding]:
    try:
        async with asyncio.timeout(PATIENCE_S):
            info, settings = await asyncio.gather(_info(pipe), _settings(pipe))
    except TimeoutError:
        found = f"{pipe.where} does not answer: {pipe.trouble or 'no reply'}"
        return [fault("redis", found, "Start Redis. Runs wait for it, and then go on.")]
    return [_reachable(pipe, info), *_durability(info, settings), *_writes(info), *_room(info)]


async def check_durability(pipe: Pipe) -> list[Finding]:
    return _durability(await _info(pipe), await _settings(pipe))


async def _info(pipe: Pipe) -> dict[str, str]:
    with suppress(ResponseError):
        lines = (await pipe.call("INFO")).decode(errors="replace").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)
    return {}


async def _settings(pipe: Pipe) -> dict[str, str]:
    """Empty if CONFIG is refused, as most managed servers do."""
    found = {}
    with suppress(ResponseError):
        for name in DURABLE:
            if reply := await pipe.call("CONFIG", "GET", name):
                found[name] = reply[1].decode()
    return found


def _reachable(pipe: Pipe, info: dict[str, str]) -> Finding:
    if info.get("role") == "slave":
        return fault("redis", f"{pipe.where} is a replica", "Point FOLKMOOT_REDIS_URL at the primary.")
    if pipe.trouble:
        return fault("redis", f"{pipe.where}: {pipe.trouble}", "Read Redis's log. Runs wait meanwhile.")
    return fine("redis", f"{pipe.where}, version {info.get('redis_version', 'not told')}")


def _durability(info: dict[str, str], settings: dict[str, str]) -> list[Finding]:
    told = {
        "appendonly": {"0": "no", "1": "yes"}.get(info.get("aof_enabled", "")),
        "maxmemory-policy": info.get("maxmemory_policy"),
    }
    findings = []
    for name, (wanted, risk) in DURABLE.items():
        check, value = f"redis {name}", settings.get(name) or told.get(name)
        if value is None:
            remedy = f"Check with whoever runs Redis that it is `{wanted}`."
            findings.append(unchecked(check, "Redis refuses CONFIG GET, so this cannot be seen", remedy))
        elif value == wanted:
            findings.append(fine(check, value))
        else:
            remedy = f"Run `CONFIG SET {name} {wanted}`, and put `{name} {wanted}` in redis.conf."
            findings.append(fault(check, f"it is {value}, so {risk}", remedy))
    return findings


def _writes(info: dict[str, str]) -> list[Finding]:
    check, remedy = (
        "redis disk",
        "Free space on Redis's disk, or mend its permissions. Its log has the cause.",
    )
    if "aof_last_write_status" not in info:
        return [unchecked(check, "Redis does not tell how its last write went")]
    statuses = ("aof_last_write_status", "aof_last_bgrewrite_status", "rdb_last_bgsave_status")
    failed = [f"{name} is {info[name]}" for name in statuses if info.get(name, "ok") != "ok"]
    return [fault(check, ", ".join(failed), remedy) if failed else fine(check, "the last write succeeded")]


def _room(info: dict[str, str]) -> list[Finding]:
    used, most = int(info.get("used_memory", 0)), int(info.get("maxmemory", 0))
    if not most or used < NEARLY_FULL * most:
        return []
    found = f"{used / 2**20:,.0f} of {most / 2**20:,.0f} MiB is used; when it is full, new work waits"
    remedy = "Raise `maxmemory`, or lower `retention_days`."
    return [(fault if used >= most else warning)("redis memory", found, remedy)]
