"""Makes the exporter that the standard OTEL_* settings name."""

from contextlib import suppress
from importlib.metadata import entry_points
from typing import Any
from urllib.parse import urlsplit

from folkmoot.config.settings import env
from folkmoot.errors import InvalidInput
from folkmoot.telemetry.switches import SignalName, otlp_endpoint
from folkmoot.validation import unknown

_OTLP = {"grpc": "otlp_proto_grpc", "http/protobuf": "otlp_proto_http"}


def configured_exporter(signal: SignalName) -> Any:
    setting = f"OTEL_{signal.upper()}_EXPORTER"
    name = env(setting) or "otlp"
    if name == "otlp":
        name = _OTLP[_protocol(signal)]
    installed = entry_points(group=f"opentelemetry_{signal}_exporter")
    if name not in installed.names:
        raise InvalidInput(unknown(setting, name, installed.names))
    return installed[name].load()()


def _protocol(signal: SignalName) -> str:
    """The SDK takes any text for an endpoint, and then fails at each export."""
    chosen = env(f"OTEL_EXPORTER_OTLP_{signal.upper()}_PROTOCOL") or env("OTEL_EXPORTER_OTLP_PROTOCOL")
    if chosen and chosen not in _OTLP:
        raise InvalidInput(unknown("OTEL_EXPORTER_OTLP_PROTOCOL", chosen, _OTLP))
    if chosen == "grpc" or not (endpoint := otlp_endpoint(signal)):  # gRPC also takes a bare host and port
        return chosen or "http/protobuf"
    with suppress(ValueError):
        url = urlsplit(endpoint)
        usual = "grpc" if url.port == 4317 else "http/protobuf"
        if url.scheme in ("http", "https") and url.hostname:
            return chosen or usual
    own = f"OTEL_EXPORTER_OTLP_{signal.upper()}_ENDPOINT"
    setting, path = (own, f"/v1/{signal}") if env(own) else ("OTEL_EXPORTER_OTLP_ENDPOINT", "")
    raise InvalidInput(
        f"{setting} must be a URL, such as http://localhost:4318{path}. "
        "A bare host and port needs OTEL_EXPORTER_OTLP_PROTOCOL=grpc"
    )
