"""Matplotlib figures and plots that runs, studies and reports share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MAX_PANEL_COLUMNS = 4


def create_grid(
    row_count: int, column_count: int, width: float = 3.4, height: float = 3.0
) -> tuple[Figure, np.ndarray]:
    """Return a figure and its axes, shape ``(row_count, column_count)``.

    Each of the axes is ``width`` × ``height`` inches.
    """
    figure = Figure((width * column_count, height * row_count + 0.3), layout="constrained")
    return figure, figure.subplots(row_count, column_count, squeeze=False)


def create_panels(count: int, width: float = 3.4, height: float = 3.0) -> tuple[Figure, list[Axes]]:
    """Return a figure and ``count`` axes of ``width`` × ``height`` inches, wrapped into rows."""
    row_count = -(-count // MAX_PANEL_COLUMNS)
    figure, grid = create_grid(row_count, min(count, MAX_PANEL_COLUMNS), width, height)
    for unused_axes in grid.flat[count:]:
        unused_axes.remove()
    return figure, list(grid.flat[:count])


def escape_mathtext(text: object) -> str:
    """Return ``text`` with dollar signs escaped, so that Matplotlib parses no formula in it."""
    return str(text).replace("$", r"\$")


def draw_confusion(axes: Axes, labels: Sequence[str], predicted: Sequence[str], title: str) -> None:
    """Draw a confusion matrix of window counts, shaded by their fraction of the true class.

    Args:
        axes: Where to draw.
        labels: The true class of each window.
        predicted: The predicted class of each window.
        title: Plain text above the matrix.
    """
    counts = pd.crosstab(np.asarray(labels), np.asarray(predicted))
    classes = counts.index.union(counts.columns)
    counts = counts.reindex(columns=classes, fill_value=0)
    fractions = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    font_size = 8 if len(classes) < 7 else 6
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        if count:
            color = "white" if fractions[row, column] > 0.6 else "black"
            axes.text(column, row, str(count), ha="center", va="center", c=color, size=font_size)
    axes.set_xticks(
        range(len(classes)), map(escape_mathtext, classes), rotation=45, ha="right", size=8
    )
    axes.set_yticks(range(len(counts)), map(escape_mathtext, counts.index), size=8)
    axes.set(xlabel="predicted", ylabel="true")
    axes.set_title(escape_mathtext(title), size=10)
