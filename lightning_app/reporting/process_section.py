"""The report's section on a classifier's verdict for a process, which ``process.html`` renders."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from faultshift.core.intervals import subtract_intervals
from faultshift.inference.diagnosis import Diagnosis, Event
from faultshift.reporting import timeline_plots
from faultshift.reporting.plots import create_grid, create_panels
from faultshift.reporting.sections import (
    FIGURE_WIDTH_INCHES,
    SIGNAL_COLOR,
    CaptionedFigures,
    embed_figures,
)

if TYPE_CHECKING:  # a report with no model does not import torch
    from faultshift.inference.predictor import WindowPredictor

MAX_DETAIL_PLOTS = 12

_MAX_POINTS = 6000
_MAX_SHADED_GAPS = 300


def build_process_section(diagnosis: Diagnosis, predictor: WindowPredictor) -> dict[str, Any]:
    """Return the template's values for ``diagnosis``, which came from ``predictor``."""
    from faultshift.inference.contributions import compute_healthy_ranges  # imports torch

    labels = predictor.labels
    faults = [name for name in labels.classes if name != labels.healthy]
    timeline = ProcessTimeline(
        diagnosis, compute_healthy_ranges(predictor), faults, predictor.pipeline.window
    )
    return {
        "template": "process.html",
        "figures": embed_figures(timeline.draw_figures()),
        "alarms": diagnosis.events,
        "max_detail_plots": MAX_DETAIL_PLOTS,
    }


@dataclass
class ProcessTimeline:
    """Draws the variables of ``diagnosis``, their healthy ``ranges``, the alarms and the gaps."""

    diagnosis: Diagnosis
    ranges: np.ndarray
    faults: list[str]
    window: int

    def __post_init__(self) -> None:
        recording = self.recording = self.diagnosis.recording
        self.unit: str | None = None
        if recording.timestamps is None:
            seconds = recording.get_seconds(np.arange(len(recording.signal)))
            self.unit, unit_seconds = timeline_plots.choose_time_unit(seconds[-1])
            self.x = seconds / unit_seconds
        else:
            self.x = (recording.timestamps - np.datetime64(0, "s")) / np.timedelta64(1, "D")
        assessed = [(a, b) for a, b in recording.contiguous_intervals if b - a >= self.window]
        spans = subtract_intervals([(0, len(self.x))], assessed)
        spans += [(index, index) for index in recording.gap_indices]
        self.gaps = [(max(start - 1, 0), min(stop, len(self.x) - 1)) for start, stop in spans]
        self.gaps.sort(key=lambda rows: self.x[rows[0]] - self.x[rows[1]])

    def draw_figures(self) -> CaptionedFigures:
        """Yield the whole timeline, and then the longest alarms in detail."""
        events, channels = self.diagnosis.events, self.recording.channels
        columns = timeline_plots.select_leading_variables(
            channels, (event.variables for event in events), self.recording.signal, self.ranges
        )
        figure, panels = create_grid(len(columns), 1, FIGURE_WIDTH_INCHES, 1.5)
        for axes, column in zip(panels.flat, columns, strict=True):
            self._draw_variable(axes, column, (0, len(self.x)), events)
        timeline_plots.add_legend(figure)
        criterion = "most often behind an alarm" if events else "furthest from healthy"
        yield figure, f"The timeline, with the variables {criterion}."

        longest = sorted(events, key=lambda event: event.rows[0] - event.rows[1])[:MAX_DETAIL_PLOTS]
        for number, event in enumerate(events, 1):
            if event in longest:
                start, stop = event.rows
                margin = max((stop - start) // 2, 3 * self.window)
                rows = max(start - margin, 0), min(stop + margin, len(self.x))
                figure, row = create_panels(len(event.variables), FIGURE_WIDTH_INCHES / 4, 1.9)
                for axes, (name, behavior) in zip(row, event.variables.items(), strict=True):
                    self._draw_variable(axes, channels.index(name), rows, [event])
                    timeline_plots.set_panel_title(axes, f"{name}\n{behavior}")
                yield figure, f"Alarm {number}, raised at {event.raised}: {event.state}."

    def _draw_variable(
        self, axes: Axes, column: int, rows: tuple[int, int], events: list[Event]
    ) -> None:
        indices = np.arange(*rows, 1 + (rows[1] - rows[0]) // _MAX_POINTS)
        values = self.recording.signal[indices, column].astype(float)
        gap_indices = [i for i in self.recording.gap_indices if indices[0] < i <= indices[-1]]
        values[np.searchsorted(indices, gap_indices)] = np.nan
        axes.plot(self.x[indices], values, SIGNAL_COLOR, linewidth=0.6)
        timeline_plots.shade_healthy_range(axes, self.ranges[column])
        for event in events:
            span = self.x[event.rows[0]], self.x[event.rows[1] - 1]
            timeline_plots.shade_alarm(axes, span, event.state, self.faults)
        gaps = [(a, b) for a, b in self.gaps if b >= rows[0] and a < rows[1]][:_MAX_SHADED_GAPS]
        timeline_plots.shade_unassessed(axes, (self.x[[*gap]] for gap in gaps), "not assessed")
        timeline_plots.format_x_axis(axes, self.unit)
        timeline_plots.set_panel_title(axes, self.recording.channels[column])
        axes.set_xlim(self.x[rows[0]], self.x[rows[1] - 1])
