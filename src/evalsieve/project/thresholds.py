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

    def overridden_by(self, layer: ThresholdsConfig) -> "Thresholds":
        """Returns these thresholds, with those that one level of the config sets replacing them."""
        values: dict[str, Any] = {name: getattr(layer, name) for name in self.__struct_fields__}
        values["metrics"] = self.metrics | {
            name: gate.max_increase if name == REFUSALS else gate.max_drop
            for name, gate in layer.metrics.items()
        }
        return replace(self, **{name: value for name, value in values.items() if value is not UNSET})

    def stricter(self, other: "Thresholds") -> "Thresholds":
        """Returns the stricter value of each threshold."""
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
