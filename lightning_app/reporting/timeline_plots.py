"""What the timelines of the process report and of the trend report share."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from faultshift.core.labels import UNKNOWN
from faultshift.io.time_units import SECONDS_PER_DAY
from faultshift.reporting.legend import add_figure_legend
from faultshift.reporting.plots import escape_mathtext
from faultshift.reporting.sections import HEALTHY_COLOR

MAX_VARIABLE_PLOTS = 4

type Spans = Iterable[tuple[float, float]]
"""Intervals of the x axis."""

_FAULT_COLORS = ("#c0392b", "#8e44ad", "#e67e22", "#e75fa8", "#6d4c41", "#3949ab")  # none is green
_UNKNOWN_COLOR = "#c9a400"
_TIME_UNITS = {"Days": SECONDS_PER_DAY, "Hours": 3600, "Minutes": 60, "Seconds": 1}


def choose_time_unit(duration_seconds: float) -> tuple[str, float]:
    """Return the name and the seconds of the largest unit that the duration holds 3 times."""
    fitting = (item for item in _TIME_UNITS.items() if 3 * item[1] <= duration_seconds)
    return next(fitting, ("Seconds", 1))


def format_x_axis(axes: Axes, unit: str | None) -> None:
    """Label the x axis of ``axes`` with ``unit``, or with dates if that is None."""
    if unit:
        axes.set_xlabel(unit, size=8)
    else:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        axes.xaxis.get_offset_text().set_fontsize(8)


def set_panel_title(axes: Axes, title: str) -> None:
    """Put the plain text ``title`` above ``axes``, and make its tick labels small."""
    axes.set_title(escape_mathtext(title), loc="left", size=9)
    axes.tick_params(labelsize=8, which="both")
    axes.margins(x=0)


def shade_alarm(axes: Axes, span: tuple[float, float], state: str, faults: Sequence[str]) -> None:
    """Shade ``span`` in the color that ``state`` has among ``faults``, with a line at its start."""
    color = _UNKNOWN_COLOR
    if state != UNKNOWN:
        color = _FAULT_COLORS[faults.index(state) % len(_FAULT_COLORS)]
    label = f"alarm: {escape_mathtext(state)}"
    axes.axvspan(*span, color=color, alpha=0.22, linewidth=0, label=label)
    axes.axvline(span[0], color=color, linewidth=0.7)


def shade_unassessed(axes: Axes, spans: Spans, label: str, hatch: str | None = "////") -> None:
    """Cover ``spans`` in gray, above the healthy range so that they do not look healthy."""
    for span in spans:
        axes.axvspan(
            *span,
            facecolor="#e3e6ea",
            edgecolor="#a9b0b8",
            hatch=hatch,
            linewidth=0,
            label=label,
            zorder=1.5,
        )


def shade_healthy_range(axes: Axes, bounds: np.ndarray) -> None:
    """Shade the values between the two ``bounds``, if they are finite."""
    if np.isfinite(bounds).all():
        axes.axhspan(*bounds, color=HEALTHY_COLOR, alpha=0.15, linewidth=0, label="healthy range")


def add_legend(figure: Figure) -> None:
    """Add one legend above ``figure``, with each label of its axes once."""
    add_figure_legend(figure, "upper right", ncols=5, fontsize=8)


def select_leading_variables(
    names: Sequence[str], rankings: Iterable[Iterable[str]], values: np.ndarray, ranges: np.ndarray
) -> list[int]:
    """Return the indices of the variables to plot.

    They are those most often behind an alarm, or else those furthest from their healthy range.

    Args:
        names: All the variables.
        rankings: For each alarm, the names behind it, the strongest first.
        values: Shape ``(n, variables)``.
        ranges: The healthy range of each variable, shape ``(variables, 2)``.
    """
    weights = Counter[str]()
    for ranking in rankings:
        weights.update({name: 1 / rank for rank, name in enumerate(ranking, 1)})
    if weights:
        return [names.index(name) for name, _ in weights.most_common(MAX_VARIABLE_PLOTS)]
    widths = np.ptp(ranges, axis=1)
    deviations = abs(values - ranges.mean(axis=1)) / np.where(widths > 0, widths, np.inf)
    order = np.argsort(-np.nan_to_num(deviations).mean(axis=0), kind="stable")
    return order[:MAX_VARIABLE_PLOTS].tolist()
