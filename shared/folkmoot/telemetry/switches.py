"""What the environment says about traces and metrics, without importing OpenTelemetry."""

from typing import Literal
from urllib.parse import urlsplit

from folkmoot.config.settings import env, number

SignalName = Literal["traces", "metrics"]


def otlp_endpoint(signal: SignalName = "traces") -> str | None:
    return env(f"OTEL_EXPORTER_OTLP_{signal.upper()}_ENDPOINT") or env("OTEL_EXPORTER_OTLP_ENDPOINT")


def tracing_is_on() -> bool:
    exporter = env("OTEL_TRACES_EXPORTER") or "otlp"
    if exporter == "none" or _is_disabled():
        return False
    return exporter != "otlp" or otlp_endpoint() is not None


def metrics_are_on() -> bool:
    """The general endpoint alone is not enough: it is often a Jaeger, which takes no metrics."""
    exporter = env("OTEL_METRICS_EXPORTER")
    return (
        exporter != "none"
        and not _is_disabled()
        and bool(exporter or env("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"))
    )


def metric_interval_s() -> float:
    return number("OTEL_METRIC_EXPORT_INTERVAL", 60_000, 1) / 1000


def _is_disabled() -> bool:
    return (env("OTEL_SDK_DISABLED") or "").lower() == "true"


def content_is_on() -> bool:
    setting = env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT") or ""
    return setting.lower() in ("true", "span_only", "span_and_event")


def trace_link(trace_id: str) -> str | None:
    """Where a person can read the trace: as configured, or else in a Jaeger at the OTLP endpoint's host."""
    if template := env("FOLKMOOT_TRACE_URL"):  # a client of a remote stack exports nothing itself
        return template.replace("{trace_id}", trace_id)
    if not tracing_is_on():
        return None
    host = urlsplit(otlp_endpoint() or "").hostname
    return f"http://{host}:16686/trace/{trace_id}" if host else None
