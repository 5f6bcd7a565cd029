"""The gate's thresholds for a suite or a slice, after inheritance."""

from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from evalsieve.answer import REFUSALS
from evalsieve.errors import InputError
from evalsieve.project.config import MetricGate, ThresholdsConfig
from evalsieve.spelling import suggest


class Thresholds(Struct, frozen=True):
    """How much worse a change may make a suite or a slice. None means that there is no limit."""

    max_drop: float = 0.03
    max_cost_increase: float | None = 0.5
    max_latency_increase: float | None = 0.5
    min_pass_rate: float | None = None
    metrics: dict[str, float] = {}  # how far each gated metric may move the wrong way
    resolution: float | None = None  # the drop that a pass must rule out; None: the default for the size
    metric_resolutions: dict[str, float] = {}

    def resolution_of(self, metric: str | None) -> float | None:
        """Returns the resolution that is asked for a metric, or for the pass rate."""
        return self.resolution if metric is None else self.metric_resolutions.get(metric)

    def validate(self, where: str) -> None:
        """Raises InputError if a resolution lies within the drop that is allowed."""
        for metric, limit in ((None, self.max_drop), *self.metrics.items()):
            if (resolution := self.resolution_of(metric)) and limit is not None and resolution <= limit:
                of = f" of `{metric}`" if metric else ""
                raise InputError(
                    f"{where}: the `resolution`{of}, {resolution:g}, must be above the allowed drop, {limit:g}. "
                    "Raise it there, or remove it."
                )

    def overridden_by(self, layer: ThresholdsConfig) -> "Thresholds":
        """Returns these thresholds, with those that one level of the config sets replacing them."""
        values: dict[str, Any] = {name: getattr(layer, name) for name in ThresholdsConfig.__struct_fields__}
        values["metrics"] = self.metrics | {
            name: gate.max_increase if name == REFUSALS else gate.max_drop
            for name, gate in layer.metrics.items()
        }
        values["metric_resolutions"] = self.metric_resolutions | {
            name: gate.resolution for name, gate in layer.metrics.items() if gate.resolution is not UNSET
        }
        return replace(self, **{name: value for name, value in values.items() if value is not UNSET})

    def stricter(self, other: "Thresholds") -> "Thresholds":
        """Returns the stricter value of each limit. It has no resolutions, whose default depends on the cases."""
        return Thresholds(
            min(self.max_drop, other.max_drop),
            min(_not_none(self.max_cost_increase, other.max_cost_increase), default=None),
            min(_not_none(self.max_latency_increase, other.max_latency_increase), default=None),
            max(_not_none(self.min_pass_rate, other.min_pass_rate), default=None),
            {
                name: min(_not_none(self.metrics.get(name), other.metrics.get(name)))
                for name in self.metrics | other.metrics
            },
        )


def validate_metric_gates(gates: dict[str, MetricGate], metrics: list[str], where: str) -> None:
    """Raises InputError if a `metrics:` entry names none of `metrics`, or sets the wrong limit."""
    for name, gate in gates.items():
        if name != REFUSALS and name not in metrics:
            raise InputError(f"{where}: no check has `metric: {name}`. {suggest(name, [*metrics, REFUSALS])}")
        wanted, other = ("max_increase", "max_drop") if name == REFUSALS else ("max_drop", "max_increase")
        if getattr(gate, wanted) is UNSET or getattr(gate, other) is not UNSET:
            raise InputError(f"{where}: the metric `{name}` is gated by `{wanted}`. Set just that.")


def _not_none(*values: float | None) -> list[float]:
    return [value for value in values if value is not None]
