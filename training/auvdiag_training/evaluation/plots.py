"""The plots that navigation and vibration share. None needs a display."""

from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from auvdiag_training.discriminants import Classes
from auvdiag_training.evaluation.metrics import NO_VERDICT

# Labels are users' folder names, in which a dollar sign is only a dollar sign.
matplotlib.rcParams["text.parse_math"] = False

# Each line's name, then its x and y values.
Lines = Mapping[str, tuple[Sequence[float] | Sequence[str], Sequence[float]]]
MAX_COLUMNS = 3


def panels(titles: Sequence[str], inches: float = 4.6) -> tuple[Figure, list[Axes]]:
    columns = min(len(titles), MAX_COLUMNS)
    rows = -(-len(titles) // columns)
    figure = Figure((1.15 * inches * columns, inches * rows), layout="constrained")
    return figure, [
        figure.add_subplot(rows, columns, place, title=title) for place, title in enumerate(titles, 1)
    ]


def lines_plot(charts: Mapping[str, Lines], x_label: str, y_label: str) -> Figure:
    """One panel for each chart."""
    figure, all_axes = panels(list(charts))
    for axes, lines in zip(all_axes, charts.values(), strict=True):
        for name, (x, y) in lines.items():
            axes.plot(x, y, marker="o" if len(x) < 15 else None, label=name)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    return figure


def confusion_plot(confusions: Mapping[str, Classes], labels: tuple[str, ...]) -> Figure:
    figure, all_axes = panels(list(confusions), max(4.6, 0.6 * len(labels)))
    for axes, counts in zip(all_axes, confusions.values(), strict=True):
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(labels) + 1), [*labels, NO_VERDICT], rotation=45, ha="right")
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel="diagnosed", ylabel="true")
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour, fontsize="small")
    return figure
