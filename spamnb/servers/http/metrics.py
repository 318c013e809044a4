"""The page for Prometheus. Every label's values are fixed here, so none can name a person."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, product

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector, CollectorRegistry
from prometheus_client.utils import floatToGoString

from spamnb.errors import SpamnbError
from spamnb.items import LABELS
from spamnb.servers.counters import LATENCY_BOUNDS, LESSONS, REFUSALS, VERDICTS
from spamnb.servers.policy import PROTOCOLS, Cause
from spamnb.servers.service import Service

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def page(service: Service) -> bytes:
    """Return the server's metrics in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_Figures(service))
    return generate_latest(registry)


class _Figures(Collector):
    """Collects the metrics from the shared counters and the model."""

    def __init__(self, service: Service) -> None:
        self._total, self._engine = service.counters.total, service.engine

    def collect(self) -> Iterator[Metric]:
        yield self._counter("verdicts", "Messages classified.", "verdict", {name: name for name in VERDICTS})
        yield self._counter("lessons", "Corrections that changed a label.", "label", {name: name for name in LESSONS})
        causes: dict[str, object] = {cause.name.lower(): cause for cause in Cause}
        yield self._counter("errors", "Requests refused, and messages passed on without a verdict.", "cause", causes)
        rejections = CounterMetricFamily("spamnb_rejections", "Spam that the milter stopped.", labels=["action"])
        for action in REFUSALS:
            rejections.add_metric([action], self._total(("refused", action)))
        yield rejections
        yield CounterMetricFamily("spamnb_reports", "Spam that users reported.", self._total("reports"))
        yield CounterMetricFamily(
            "spamnb_site_lessons", "Site rules made from users' reports.", self._total("site lessons")
        )
        yield self._latency()
        yield GaugeMetricFamily("spamnb_connections", "Clients connected.", self._total("connections"))
        yield CounterMetricFamily("spamnb_restarts", "Processes that died and were replaced.", self._total("restarts"))
        model: list[Metric] = []
        with suppress(SpamnbError, OSError):
            model = list(self._model())
        yield GaugeMetricFamily("spamnb_model_up", "1 if the site's model can be read.", bool(model))
        yield from model
        yield from self._background_work()

    def _background_work(self) -> Iterator[Metric]:
        failing = Counter(problem.task for problem in self._engine.health.problems_of_a_server())
        problems = GaugeMetricFamily("spamnb_problems", "Problems that exist now, by task.", labels=["task"])
        for task in self._engine.health.tasks:
            problems.add_metric([task], failing[task])
        yield problems
        text = "When background work last succeeded."
        successes = GaugeMetricFamily("spamnb_last_success_timestamp_seconds", text, labels=["task"])
        for task, when in self._engine.health.last_successes().items():
            successes.add_metric([task], when)
        yield successes

    def _counter(self, name: str, text: str, label: str, keys: dict[str, object]) -> Metric:
        family = CounterMetricFamily(f"spamnb_{name}", text, labels=["protocol", label])
        for protocol, (value, key) in product(PROTOCOLS, keys.items()):
            family.add_metric([protocol, value], self._total((name, protocol, key)))
        return family

    def _latency(self) -> Metric:
        text = "Time from a message's last byte to its verdict."
        family = HistogramMetricFamily("spamnb_latency_seconds", text, labels=["protocol"])
        for protocol in PROTOCOLS:
            counts = accumulate(self._total(("latency", protocol, bound)) for bound in LATENCY_BOUNDS)
            buckets = list(zip(map(floatToGoString, LATENCY_BOUNDS), counts, strict=True))
            family.add_metric([protocol], buckets, self._total(("seconds", protocol)))
        return family

    def _model(self) -> Iterator[Metric]:
        messages = GaugeMetricFamily("spamnb_model_messages", "Messages in the site's model.", labels=["label"])
        for label, size in zip(LABELS, self._engine.admin.sizes(), strict=True):
            messages.add_metric([label], size)
        yield messages
        yield GaugeMetricFamily("spamnb_model_bytes", "The size of the site's model.", self._engine.admin.size())
        if modified := self._engine.admin.modified():
            yield GaugeMetricFamily(
                "spamnb_model_age_seconds", "Time since the model last changed.", time.time() - modified
            )
