"""Makes the exporter that the standard OTEL_* settings name."""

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
        usual = "grpc" if urlsplit(otlp_endpoint(signal) or "").port == 4317 else "http/protobuf"
        own = env(f"OTEL_EXPORTER_OTLP_{signal.upper()}_PROTOCOL")
        protocol = own or env("OTEL_EXPORTER_OTLP_PROTOCOL") or usual
        if protocol not in _OTLP:
            raise InvalidInput(unknown("OTEL_EXPORTER_OTLP_PROTOCOL", protocol, _OTLP))
        name = _OTLP[protocol]
    installed = entry_points(group=f"opentelemetry_{signal}_exporter")
    if name not in installed.names:
        raise InvalidInput(unknown(setting, name, installed.names))
    return installed[name].load()()
