"""Which proxy the environment names for a model's URL."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from folkmoot.models.types import ModelError


def proxy_for(url: URL) -> str | None:
    """Looked up once for a model: aiohttp's `trust_env` would spend a thread on every request."""
    proxies = getproxies()
    given = proxies.get(url.scheme, "").strip()
    if not given or _is_exempt(url, proxies.get("no", "")):
        return None
    with suppress(ValueError):
        proxy = URL(given if "://" in given else f"http://{given}")
        if proxy.scheme in ("http", "https") and proxy.host:
            return str(proxy)
    # The value is not quoted, as it may hold a password.
    raise ModelError(
        "unknown_model",
        f"{url.scheme.upper()}_PROXY must look like http://host:3128, or NO_PROXY must name the server.",
    )


def _is_exempt(url: URL, no_proxy: str) -> bool:
    host = url.host or ""
    if host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(f"{host}:{url.port}"):
        return True
    for entry in no_proxy.split(","):
        with suppress(ValueError):  # one of the two is a name
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
