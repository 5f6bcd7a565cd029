"""The figure of docs/benchmarks.md."""

from pathlib import Path

import numpy as np

from benchmarks.gate.scenarios import HARMFUL, HARMLESS

COLOURS = {
    "Majority of 3": "#bbbbbb",
    "Raw difference": "#e69f00",
    "statgate": "#cc79a7",
    "evalsieve": "#0072b2",
}


def plot(blocked: dict[str, dict[str, float]], path: Path) -> None:
    """`blocked` holds the percentage for each gate and change."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[len(HARMLESS), len(HARMFUL)])
    titles = ("Should pass: lower is better", "Should block: higher is better")
    for panel, changes, title in zip(panels, (HARMLESS, HARMFUL), titles, strict=True):
        for at, (gate, shares) in enumerate(blocked.items()):
            places = np.arange(len(changes)) + 0.22 * (at - (len(blocked) - 1) / 2)
            bars = panel.bar(places, [shares[c] for c in changes], 0.21, label=gate, color=COLOURS[gate])
            panel.bar_label(bars, fmt="%.1f", fontsize=7)
        panel.set_xticks(range(len(changes)), changes)
        panel.set(title=title, ylim=(0, 108))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Runs blocked (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=130)
