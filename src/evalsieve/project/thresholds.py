"""The gate's thresholds for a suite or a slice, after inheritance."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from evalsieve.answer import REFUSALS
from evalsieve.errors import InputError
from evalsieve.project.config import DEFAULT_MEAN_DROP, MetricGate, ThresholdsConfig
from evalsieve.project.win_rates import lead_to_block, pairwise_drop
from evalsieve.spelling import suggest

OFF = math.inf  # a metric's limit where `max_drop` is null


class Thresholds(Struct, frozen=True):
    """How much worse a change may make a suite or a slice. None means that there is no limit."""

    max_drop: float = 0.03
    max_cost_increase: float | None = 0.5
    max_latency_increase: float | None = 0.5
    min_pass_rate: float | None = None
    metrics: dict[str, float] = {}  # how far each gated metric may move the wrong way
    resolution: float | None = None  # the drop that a pass must rule out; None: the default for the size
    metric_resolutions: dict[str, float] = {}
    means: dict[str, float] = {}  # how far each metric that may be graded may fall, if it is
    min_means: dict[str, float] = {}  # the floors of metrics
    by_size: frozenset[str] = frozenset()  # the pairwise means that have the default limit

    @property
    def has_floor(self) -> bool:
        return bool(self.min_pass_rate or self.min_means)

    def limit_of(self, metric: str, as_mean: bool, cases: int, tag: str | None) -> float | None:
        """Returns how far a metric may move the wrong way in a slice, as a mean score or as a pass rate."""
        limit = min(self.metrics.get(metric, OFF), self.means[metric] if as_mean else OFF)
        if as_mean and metric in self.by_size:
            limit = min(limit, pairwise_drop(cases, tag))
        if limit == OFF:
            return 1.0 if metric in self.min_means else None  # only its floor is left to gate it
        return limit

    def sign_test_of(self, metric: str, cases: int) -> tuple[float, float] | None:
        """Returns the lead that blocks a win rate and its least limit, unless it has a limit of its own."""
        return (lead_to_block(cases), DEFAULT_MEAN_DROP) if metric in self.by_size else None

    def with_means(self, metrics: Iterable[str], pairwise: Mapping[str, float]) -> "Thresholds":
        """Returns these thresholds, with a limit for each metric that may be graded. `pairwise` has own defaults."""
        means = {name: self.metrics.get(name, pairwise.get(name, DEFAULT_MEAN_DROP)) for name in metrics}
        return replace(self, means=means, by_size=frozenset(pairwise.keys() - self.metrics.keys()))

    def resolution_of(self, metric: str | None) -> float | None:
        """Returns the resolution that is asked for a metric, or for the pass rate.

        A mean without its own inherits the pass rate's, or else its margin if the mean's limit is too wide for it.
        """
        if metric is None:
            return self.resolution
        if metric in self.metric_resolutions or metric not in self.means or self.resolution is None:
            return self.metric_resolutions.get(metric)
        limit = self.means[metric]
        return (
            self.resolution if self.resolution > limit else min(limit + self.resolution - self.max_drop, 1.0)
        )

    def validate(self, where: str) -> None:
        """Raises InputError if a resolution lies within the drop that is allowed."""
        for metric, limit in ((None, self.max_drop), *(self.means | self.metrics).items()):
            resolution = self.resolution if metric is None else self.metric_resolutions.get(metric)
            if resolution and resolution <= limit:
                of = f" of `{metric}`" if metric else ""
                raise InputError(
                    f"{where}: the `resolution`{of}, {resolution:g}, must be above the allowed drop, {limit:g}. "
                    "Raise it there, or remove it."
                )

    def overridden_by(self, layer: ThresholdsConfig) -> "Thresholds":
        """Returns these thresholds, with those that one level of the config sets replacing them."""
        values: dict[str, Any] = {name: getattr(layer, name) for name in ThresholdsConfig.__struct_fields__}
        gates = layer.metrics.items()
        limits = {name: gate.max_increase if name == REFUSALS else gate.max_drop for name, gate in gates}
        values["metrics"] = self.metrics | {
            name: OFF if limit is None else limit for name, limit in limits.items() if limit is not UNSET
        }
        floors = self.min_means | {name: gate.min_mean for name, gate in gates if gate.min_mean is not UNSET}
        values["min_means"] = {name: floor for name, floor in floors.items() if floor}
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
            _combined(min, self.metrics, other.metrics),
            means=_combined(min, *(t.means | dict.fromkeys(t.by_size, OFF) for t in (self, other))),
            by_size=self.by_size | other.by_size,
            min_means=_combined(max, self.min_means, other.min_means),
        )


def validate_metric_gates(gates: dict[str, MetricGate], metrics: list[str], where: str) -> None:
    """Raises InputError if a `metrics:` entry names none of `metrics`, or sets the wrong limit."""
    for name, gate in gates.items():
        if name != REFUSALS and name not in metrics:
            raise InputError(f"{where}: no check has `metric: {name}`. {suggest(name, [*metrics, REFUSALS])}")
        given = {key for key in gate.__struct_fields__ if getattr(gate, key) is not UNSET}
        if name == REFUSALS and (not given or given - {"max_increase", "resolution"}):
            raise InputError(f"{where}: the metric `{name}` is gated by `max_increase`. Set just that.")
        if name != REFUSALS and (not given or "max_increase" in given):
            raise InputError(
                f"{where}: the metric `{name}` is gated by `max_drop` or `min_mean`. Set just those."
            )


def _combined(
    pick: Callable[[list[float]], float], first: dict[str, float], second: dict[str, float]
) -> dict[str, float]:
    return {name: pick(_not_none(first.get(name), second.get(name))) for name in first | second}


def _not_none(*values: float | None) -> list[float]:
    return [value for value in values if value is not None]
