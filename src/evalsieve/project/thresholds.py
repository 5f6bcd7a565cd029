"""The thresholds in force for a suite or a slice."""

from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from evalsieve.project.config import REFUSALS, ThresholdsConfig


class Thresholds(Struct, frozen=True):
    """None means "not gated"."""

    max_drop: float = 0.03
    max_cost_increase: float | None = 0.5
    max_latency_increase: float | None = 0.5
    min_pass_rate: float | None = None
    metrics: dict[str, float] = {}  # how far each gated metric may move the wrong way

    def overridden_by(self, layer: ThresholdsConfig) -> "Thresholds":
        values: dict[str, Any] = {name: getattr(layer, name) for name in self.__struct_fields__}
        values["metrics"] = self.metrics | {
            name: gate.max_increase if name == REFUSALS else gate.max_drop
            for name, gate in layer.metrics.items()
        }
        return replace(self, **{name: value for name, value in values.items() if value is not UNSET})

    def stricter(self, other: "Thresholds") -> "Thresholds":
        return Thresholds(
            min(self.max_drop, other.max_drop),
            min(_set(self.max_cost_increase, other.max_cost_increase), default=None),
            min(_set(self.max_latency_increase, other.max_latency_increase), default=None),
            max(_set(self.min_pass_rate, other.min_pass_rate), default=None),
            {
                name: min(_set(self.metrics.get(name), other.metrics.get(name)))
                for name in self.metrics | other.metrics
            },
        )


def _set(*values: float | None) -> list[float]:
    return [value for value in values if value is not None]
