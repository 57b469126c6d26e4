"""Figures of a monitor's trend: its score, alarms, leading variables, levels and spectra."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from faultshift.core.intervals import find_true_intervals
from faultshift.detectors.spectral import SpectralDetector
from faultshift.features.condition_indicators import BAND_COUNT, compute_band_powers
from faultshift.inference.monitoring.process_monitor import ProcessMonitor
from faultshift.inference.monitoring.trend import Trend
from faultshift.inference.monitoring.vibration_monitor import VibrationMonitor
from faultshift.io.time_units import SECONDS_PER_DAY
from faultshift.reporting import timeline_plots
from faultshift.reporting.plots import create_grid, escape_mathtext
from faultshift.reporting.sections import (
    FIGURE_WIDTH_INCHES,
    HEALTHY_COLOR,
    SIGNAL_COLOR,
    CaptionedFigures,
)

_MAX_WATERFALLS = 2
_WATERFALL_RANGE_DB = 50
_GAP_STEPS = 5  # between snapshots, in multiples of the usual interval
_CHANNEL_COLORS = (SIGNAL_COLOR, "#5dade2", "#7f8c8d", "#b9770e")


class TrendPlotter:
    """Draws ``trend``, which holds the output of ``monitor``."""

    def __init__(self, trend: Trend, monitor: ProcessMonitor | VibrationMonitor) -> None:
        self.trend, self.monitor, self.columns = trend, monitor, trend.columns
        counts, self.unit = self.columns["count"], None
        self._key, self._divisor = "seconds", float(SECONDS_PER_DAY)
        starts, ends = self.columns["start"], self.columns["end"]
        is_vibration = isinstance(monitor, VibrationMonitor)
        if not trend.is_time_ordered or (is_vibration and not trend.has_dates):
            self.unit, self._key, self._divisor = "Snapshot" if is_vibration else "Row", "sample", 1
            starts, ends = counts.cumsum() - counts, counts.cumsum() - 1
        elif not trend.has_dates:
            self.unit, self._divisor = timeline_plots.choose_time_unit(ends[-1] - starts[0])
        self.starts, self.ends = starts / self._divisor, ends / self._divisor
        intervals = self.starts[1:] - self.ends[:-1]
        step = np.median(intervals) if len(intervals) else 1 / self._divisor
        self._is_after_gap = np.append(False, intervals > _GAP_STEPS * step)
        # A bucket reaches to the next one, unless a gap follows.
        next_starts = np.append(self.starts[1:], self.ends[-1] + step)
        is_before_gap = np.roll(self._is_after_gap, -1)
        self.stops = np.where(is_before_gap, self.ends + step, next_starts)

    def draw_figures(self) -> CaptionedFigures:
        """Yield the figures, each with its caption."""
        monitor = self.monitor
        if isinstance(monitor, ProcessMonitor):
            yield self._draw_process(monitor)
        else:
            yield self._draw_vibration(monitor)

    def _draw_process(self, monitor: ProcessMonitor) -> tuple[Figure, str]:
        low, high, ranges = self.columns["low"], self.columns["high"], monitor.scorer.healthy_ranges
        rankings = [[item["name"] for item in t["contributions"]] for t in self.trend.transitions]
        indices = timeline_plots.select_leading_variables(
            monitor.series_names, rankings, (low + high) / 2, ranges
        )
        figure, panels = self._create_panels(len(indices))
        for axes, index in zip(panels, indices, strict=True):
            x, lower, upper = self._break_at_gaps(low[:, index], high[:, index])
            axes.fill_between(x, lower, upper, color=SIGNAL_COLOR, linewidth=0.6, zorder=2)
            timeline_plots.shade_healthy_range(axes, ranges[index])
            self._finish_panel(axes, monitor.series_names[index])
        timeline_plots.add_legend(figure)
        criterion = "most often behind an alarm" if any(rankings) else "furthest from healthy"
        return figure, f"The score and its limit, and the variables {criterion}."

    def _draw_vibration(self, monitor: VibrationMonitor) -> tuple[Figure, str]:
        spectra = 10 * np.log10(
            self.columns["spectra"] / self.columns["count"][:, None, None] + 1e-30
        )
        rises = spectra.max(axis=0) - np.median(spectra[: max(1, len(spectra) // 5)], axis=0)
        channels = np.argsort(-np.nan_to_num(rises.mean(axis=1)), kind="stable")
        names, unit = monitor.series_names, monitor.scorer.unit
        figure, (level_axes, *panels) = self._create_panels(1 + min(len(names), _MAX_WATERFALLS))
        for channel, color in zip(channels, _CHANNEL_COLORS, strict=False):
            label = f"channel {escape_mathtext(names[channel])}" if len(names) > 1 else None
            x, levels = self._break_at_gaps(self.columns["high"][:, channel])
            level_axes.plot(x, levels, ".-", color=color, linewidth=0.8, markersize=2, label=label)
        level_axes.set_ylim(bottom=0)
        self._finish_panel(level_axes, f"RMS level ({unit})" if unit else "RMS level")
        timeline_plots.add_legend(figure)

        frequencies_hz = np.linspace(0, monitor.scorer.rate_hz / 2, spectra.shape[2] + 1)
        edges = np.column_stack([self.starts, self.stops]).ravel()
        for axes, channel in zip(panels, channels, strict=False):
            powers = np.full((len(edges) - 1, spectra.shape[2]), np.nan)
            powers[::2] = spectra[:, channel]
            top = np.nanmax(powers)
            bottom = max(top - _WATERFALL_RANGE_DB, np.nanquantile(powers, 0.02))
            image = axes.pcolormesh(
                edges, frequencies_hz, powers.T, cmap="magma", vmin=bottom, vmax=top
            )
            colorbar = figure.colorbar(image, cax=axes.inset_axes((1.01, 0, 0.012, 1)))
            colorbar.ax.tick_params(labelsize=8)
            of_channel = f" of channel {names[channel]}" if len(names) > 1 else ""
            timeline_plots.set_panel_title(axes, f"Spectrum{of_channel} (power in dB)")
            axes.set_ylabel("Hz", size=8)
        return figure, "The score and its limit, the overall level, and the spectral waterfall."

    def _create_panels(self, count: int) -> tuple[Figure, list[Axes]]:
        """Return a figure with the score on top, and ``count`` more axes on the same x axis."""
        figure, grid = create_grid(1 + count, 1, FIGURE_WIDTH_INCHES, 1.6)
        axes, *others = grid.flat
        for other in others:
            other.sharex(axes)
        for upper in grid.flat[:-1]:
            upper.tick_params(labelbottom=False)
        timeline_plots.format_x_axis(others[-1], self.unit)
        scores, limit = self.columns["score"], self.monitor.scorer.rule.trigger_threshold
        is_stopped = self.columns["stopped_count"] == self.columns["count"]
        axes.plot(
            *self._break_at_gaps(np.where(is_stopped, np.nan, scores)), SIGNAL_COLOR, linewidth=0.8
        )
        axes.axhline(limit, color="#c0392b", linestyle="--", linewidth=0.9, label="limit")
        if np.nan_to_num(scores).max() > 4:
            axes.set_yscale("symlog", base=2, linthresh=2, linscale=1.5)
            axes.yaxis.set_major_formatter(ScalarFormatter())
            axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set_ylim(0, 1.15 * max(limit, np.nan_to_num(scores).max()))
        self._finish_panel(axes, "Score")
        return figure, others

    def _break_at_gaps(self, *series: np.ndarray) -> list[np.ndarray]:
        """Return the x values and ``series``, with NaN in each gap."""
        gaps = np.flatnonzero(self._is_after_gap)
        x = (self.starts + self.ends) / 2
        return [np.insert(values.astype(float), gaps, np.nan) for values in (x, *series)]

    def _finish_panel(self, axes: Axes, title: str) -> None:
        transitions = list(self.trend.transitions)
        positions = [item[self._key] / self._divisor for item in transitions]
        faults = list(dict.fromkeys(t["state"] for t in transitions if t["event"] != "cleared"))
        spans = zip(positions, [*positions[1:], self.stops[-1]], strict=False)
        for transition, span in zip(transitions, spans, strict=True):
            if transition["event"] != "cleared":
                timeline_plots.shade_alarm(axes, span, transition["state"], faults)
        gaps = np.flatnonzero(self._is_after_gap)
        half = self.columns["count"] / 2
        unassessed = [
            *zip(self.stops[gaps - 1], self.starts[gaps], strict=True),
            *self._find_spans((self.columns["unknown_count"] > half) | self._has_inner_gap()),
        ]
        timeline_plots.shade_unassessed(axes, unassessed, "not assessed")
        stops = self._find_spans(self.columns["stopped_count"] >= half)
        timeline_plots.shade_unassessed(axes, stops, "stopped", hatch=None)
        timeline_plots.set_panel_title(axes, title)
        axes.set_xlim(self.starts[0], self.stops[-1])

    def _has_inner_gap(self) -> np.ndarray:
        """Return whether most of the time that each bucket covers is a gap within it."""
        durations = self.ends - self.starts
        return durations > 2 * np.median(durations)

    def _find_spans(self, is_selected: np.ndarray) -> list[tuple[float, float]]:
        intervals = find_true_intervals(is_selected)
        return [(self.starts[first], self.stops[stop - 1]) for first, stop in intervals]


def draw_spectrum_comparison(signal: np.ndarray, detector: SpectralDetector) -> CaptionedFigures:
    """Yield the band powers of ``signal``, shape ``(samples, channels)``, over the healthy ones."""
    shown = range(min(len(detector.channels), timeline_plots.MAX_VARIABLE_PLOTS))
    figure, grid = create_grid(len(shown), 1, FIGURE_WIDTH_INCHES, 2)
    edges_hz = np.linspace(0, detector.rate_hz / 2, BAND_COUNT + 1)
    for axes, channel in zip(grid.flat, shown, strict=True):
        healthy = detector.baseline["bands"][:, channel]
        lower, upper = healthy.min(axis=0), healthy.max(axis=0)
        style = {"color": HEALTHY_COLOR, "alpha": 0.3, "label": "healthy range"}
        axes.stairs(upper, edges_hz, baseline=lower, fill=True, **style)
        powers = compute_band_powers(signal[:, channel] - signal[:, channel].mean())
        powers_db = 10 * np.log10(powers + 1e-30)
        axes.stairs(powers_db, edges_hz, baseline=None, color=SIGNAL_COLOR, label="this file")
        timeline_plots.set_panel_title(axes, f"Channel {detector.channels[channel]} (power in dB)")
        axes.use_sticky_edges = False
    timeline_plots.format_x_axis(axes, "Hz")
    timeline_plots.add_legend(figure)
    yield figure, "The power in each band, for the snapshot with the highest score."
