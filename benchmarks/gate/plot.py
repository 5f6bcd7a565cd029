"""The figure of docs/benchmarks.md."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from benchmarks.gate.referee import HARMFUL, HARMLESS
from benchmarks.gate.targets import Cell, Measures

COLOURS = ("#e69f00", "#0072b2")
PANELS = (
    ("Harmless changes that are blocked", HARMLESS, "blocked"),
    ("Harmful changes that pass cleanly", HARMFUL, "clean_pass"),
)


def plot(gates: Mapping[str, Mapping[Cell, Measures]], path: Path) -> None:
    """Draws both kinds of error for two gates, in the worst cell of each change."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[len(HARMLESS), len(HARMFUL)])
    for panel, (title, changes, measure) in zip(panels, PANELS, strict=True):
        for at, (gate, cells) in enumerate(gates.items()):
            worst = [
                100 * max(getattr(found, measure) for cell, found in cells.items() if cell[2] == change)
                for change in changes
            ]
            places = np.arange(len(changes)) + 0.36 * (at - 0.5)
            panel.bar_label(
                panel.bar(places, worst, 0.35, label=gate, color=COLOURS[at]), fmt="%.1f", fontsize=8
            )
        panel.set_xticks(range(len(changes)), changes)
        panel.set(title=title, ylim=(0, 108))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Runs in the worst cell (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=130)
