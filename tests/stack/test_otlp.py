"""Folkmoot's own encoding of spans is the SDK's, and is what goes over HTTP. Its endpoint is checked."""

from types import SimpleNamespace

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from folkmoot.errors import InvalidInput
from folkmoot.task import Failure
from folkmoot.telemetry.export import Exporter
from folkmoot.telemetry.spans import Span

RUN = SimpleNamespace(id="run-1", trace=SimpleNamespace(id="0af7651916cd43dd8448eb211c80319c"))
# Equal values of different types under one key, which a cache could confuse.
VALUES = [1, True, 1.0, 0, False, "", "1", "é😀" * 300, ("stop",), ["a", "b"], -(2**40), None]


def test_the_encoding_equals_the_sdks(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4318")
    exporter, sent = Exporter(with_content=True), []
    assert exporter._post, "the SDK's exporter has changed, so spans now take the slow way"
    exporter._post = lambda data: sent.append(data) or SimpleNamespace(success=True)
    errors = [None, Failure(code="stalled", message="it wrote nothing"), Failure(code="aborted", message="")]
    spans = [
        Span(("judge", "orchestrator")[n % 2], "chat", n + 1, n, 5.5, n, {"x": value}, errors[n % 3], n < 4)
        for n, value in enumerate(VALUES)
    ]
    assert exporter.export((RUN, span) for span in spans)

    expected = encode_spans(
        [exporter._readable(RUN.trace.id, exporter._prepared(RUN, span)) for span in spans]
    )
    for group in expected.resource_spans:
        for span in group.scope_spans[0].spans:
            if not span.status.code:
                span.ClearField("status")
    assert ExportTraceServiceRequest.FromString(sent[0]) == expected


@pytest.mark.parametrize("endpoint", ["localhost:4318", "127.0.0.1:4317", "http://localhost:43l8", "http://"])
def test_an_endpoint_that_no_span_could_reach_is_refused_at_the_start(monkeypatch, endpoint):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
    with pytest.raises(InvalidInput, match="OTEL_EXPORTER_OTLP_ENDPOINT must be a URL"):
        Exporter(with_content=False)
