"""The plots behind a verdict on vibration: the waveform, its spectra and its envelope spectrum."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.signal import welch

from faultshift.core.recording import Recording
from faultshift.dsp.bispectrum import bispectrum_images
from faultshift.dsp.levels import compute_velocity_spectrum
from faultshift.dsp.order_tracking import resample_by_angle
from faultshift.inference.segment_verdict import FREQUENCY_NAMES, Outcome, SegmentVerdict
from faultshift.physics.harmonics import HARMONICS
from faultshift.physics.severity import convert_to_acceleration_g, parse_unit
from faultshift.reporting import plots
from faultshift.reporting.legend import add_figure_legend
from faultshift.reporting.sections import (
    FIGURE_WIDTH_INCHES,
    HEALTHY_COLOR,
    SIGNAL_COLOR,
    CaptionedFigures,
)

_MAX_SAMPLES = 2**19
_DETAIL_REVOLUTIONS = 5
_MAX_VELOCITY_ORDER = 10.5
_UNKNOWN_UNIT = "file units"
_CURSOR_COLORS = {
    "outer_race": "#d9822b",
    "inner_race": "#c0392b",
    "ball": "#8e44ad",
    "cage": "#16a085",
}
_SHAFT_COLOR = "#55616e"
_BAND_LABEL_STYLE: dict[str, Any] = {
    "ha": "right", "va": "top", "size": 9, "backgroundcolor": "white", "zorder": 4,
}  # fmt: skip


class Waveform(NamedTuple):
    """One channel: ``samples`` at ``rate_hz``, in ``unit`` if that is known."""

    samples: np.ndarray
    rate_hz: float
    unit: str | None


def plot_vibration(
    recording: Recording, segment: SegmentVerdict | None, baseline: dict[str, np.ndarray]
) -> CaptionedFigures:
    """Yield the figures for the strongest channel of ``segment``, or else for ``recording``.

    Args:
        recording: The signal that was diagnosed.
        segment: The envelope analysis, if the speed is known.
        baseline: A model's healthy windows by their legend text, each of shape
            ``(windows, samples)`` at the rate of ``recording``. It may be empty.
    """
    index = segment.strongest_channel.index if segment else 0
    waveform = _get_waveform(segment.recording if segment else recording, index)
    yield plot_waveform(waveform, segment)
    if segment:
        yield plot_velocity_spectrum(waveform, segment)
        yield plot_envelope_spectrum(segment)
    signals = {"This recording": recording.signal[None, :_MAX_SAMPLES, index], **baseline}
    signals = {name: windows.astype(float) for name, windows in signals.items()}
    segment_length = min(2048, *(windows.shape[1] for windows in signals.values()))
    yield _plot_power_spectra(signals, recording.rate_hz, segment_length, waveform.unit, segment)
    yield _plot_bispectra(signals, recording.rate_hz, min(256, segment_length))


def plot_waveform(waveform: Waveform, segment: SegmentVerdict | None) -> tuple[Figure, str]:
    """Plot all of ``waveform``, and a few revolutions of ``segment`` around its highest peak."""
    samples = waveform.samples[:_MAX_SAMPLES] - waveform.samples.mean(dtype=float)
    seconds = np.arange(len(samples)) / waveform.rate_hz + (segment.start_seconds if segment else 0)
    detail_seconds = _DETAIL_REVOLUTIONS * 60 / segment.speed.rpm if segment else 0.2
    start = max(0, abs(samples).argmax() - round(detail_seconds * waveform.rate_hz / 2))
    detail = slice(start, start + round(detail_seconds * waveform.rate_hz))
    figure, panels = plots.create_panels(2, FIGURE_WIDTH_INCHES / 2, 2.0)
    for axes, part in zip(panels, (slice(None), detail), strict=True):
        axes.plot(seconds[part], samples[part], SIGNAL_COLOR, linewidth=0.5)
        axes.set(xlabel="Time (s)", ylabel=f"Amplitude ({waveform.unit or _UNKNOWN_UNIT})")
        axes.margins(x=0)
    length = f"{_DETAIL_REVOLUTIONS} revolutions" if segment else f"{detail_seconds} s"
    return figure, f"The waveform: the analyzed part, and {length} around its highest peak."


def plot_velocity_spectrum(waveform: Waveform, segment: SegmentVerdict) -> tuple[Figure, str]:
    """Plot the velocity of ``waveform`` up to ten times the speed of ``segment``."""
    acceleration = convert_to_acceleration_g(
        waveform.samples, waveform.unit or "g", waveform.rate_hz
    )
    if segment.spectra.angle is not None:
        acceleration = resample_by_angle(acceleration, segment.spectra.angle)
    frequencies_hz, amplitudes = compute_velocity_spectrum(
        acceleration, waveform.rate_hz, padding=4
    )
    shaft_hz = segment.speed.rpm / 60
    is_shown = (frequencies_hz > 0.3 * shaft_hz) & (frequencies_hz < _MAX_VELOCITY_ORDER * shaft_hz)
    frequencies_hz, amplitudes = frequencies_hz[is_shown], amplitudes[is_shown]
    if not waveform.unit:
        amplitudes *= 100 / (amplitudes.max() or 1)
    unit = "mm/s peak" if waveform.unit else "% of the highest"
    figure, (axes,) = plots.create_panels(1, FIGURE_WIDTH_INCHES, 2.7)
    axes.plot(frequencies_hz, amplitudes, SIGNAL_COLOR, linewidth=0.8, zorder=3)
    for order, color in ((1, "#c0392b"), (2, "#d9822b")):
        amplitude = amplitudes[abs(frequencies_hz / (order * shaft_hz) - 1) < 0.02].max()
        label = f"{order}×, {order * shaft_hz:.1f} Hz: {amplitude:.3g} {unit}"
        _draw_cursors(axes, np.array([order * shaft_hz]), color, label, is_emphasized=True)
    axes.set(ylabel=f"Velocity ({unit})", xlim=(0, _MAX_VELOCITY_ORDER * shaft_hz), ylim=(0, None))
    _label_frequency_axes(axes, shaft_hz)
    add_figure_legend(figure, "lower center", ncols=2, fontsize=9)
    assumption = "" if waveform.unit else " With no unit, the signal is taken to be acceleration."
    return (
        figure,
        f"The velocity spectrum. Unbalance raises 1×, and misalignment often 2×.{assumption}",
    )


def plot_envelope_spectrum(segment: SegmentVerdict) -> tuple[Figure, str]:
    """Plot the strongest channel's envelope spectrum, with a panel for each band with a fault."""
    channel, bearing = segment.strongest_channel, segment.recording.bearing
    spectra, shaft_hz = segment.spectra.envelopes[channel.index], segment.speed.rpm / 60
    frequencies_hz = spectra.orders * segment.spectra.shaft_hz
    findings = [item for item in channel.findings if item.grade]
    findings = findings if channel.outcome is Outcome.FAULT else findings[:1]
    band_indices = [*dict.fromkeys(item.series.band_index for item in findings)]
    band_indices = band_indices or [_get_band_index(segment)]
    orders = bearing.orders if bearing else {}
    max_order = 3.3 * max([5, *orders.values(), *(item.series.order for item in findings)])
    figure, panels = plots.create_grid(len(band_indices), 1, FIGURE_WIDTH_INCHES, 3.3)
    for axes, band_index in zip(panels.flat, band_indices, strict=True):
        percentages = 100 * np.sqrt(spectra.power[band_index])
        axes.plot(frequencies_hz, percentages, SIGNAL_COLOR, linewidth=0.7, zorder=3)
        for name, order in orders.items():
            _draw_fault_cursors(axes, name, order * shaft_hz)
        for finding in (item for item in findings if item.series.band_index == band_index):
            series_hz = finding.series.order * segment.spectra.shaft_hz
            color = _CURSOR_COLORS.get(finding.source, _SHAFT_COLOR)
            label = f"Found, {series_hz:.1f} Hz"
            _draw_cursors(axes, series_hz * HARMONICS, color, label, is_emphasized=True)
        low_hz, high_hz = segment.recording.rate_hz * spectra.bands[band_index]
        label = f"Band {low_hz:.0f} to {high_hz:.0f} Hz"
        axes.text(0.985, 0.95, label, transform=axes.transAxes, **_BAND_LABEL_STYLE)
        axes.set_ylabel("Modulation (% of the mean)")
        axes.set_xlim(0, min(max_order * shaft_hz, frequencies_hz[-1]))
        axes.set_ylim(0, 1.2 * max(percentages[spectra.orders > 0.25].max(), 20))
        _label_frequency_axes(axes, shaft_hz)
    add_figure_legend(figure, "lower center", ncols=6, fontsize=8)
    caption = "The envelope spectrum: a defect gives a series of peaks at its fault frequency. "
    if bearing:
        caption += "Dashed cursors are the fault frequencies at this speed, with their harmonics."
    else:
        caption += "Give --bearing for cursors at the fault frequencies."
    return figure, caption


def _draw_fault_cursors(axes: Axes, name: str, frequency_hz: float) -> None:
    if name == "ball":
        bsf_hz = frequency_hz / 2
        _draw_cursors(axes, np.array([bsf_hz]), "#c39bd3", f"BSF {bsf_hz:.1f} Hz")
    harmonics = HARMONICS[:1] if name == "cage" else HARMONICS
    label = f"{FREQUENCY_NAMES[name]} {frequency_hz:.1f} Hz"
    _draw_cursors(axes, frequency_hz * harmonics, _CURSOR_COLORS[name], label)


def _get_waveform(recording: Recording, index: int) -> Waveform:
    unit = parse_unit(recording.units[index]) if recording.units else None
    return Waveform(recording.signal[:, index], recording.rate_hz, unit)


def _get_band_index(segment: SegmentVerdict) -> int:
    """Return the band of the strongest series, or else the whole spectrum's."""
    return next((item.series.band_index for item in segment.strongest_channel.findings), 0)


def _draw_cursors(
    axes: Axes, frequencies_hz: np.ndarray, color: str, label: str, is_emphasized: bool = False
) -> None:
    axes.vlines(
        frequencies_hz,
        0,
        1,
        colors=color,
        label=label,
        transform=axes.get_xaxis_transform(),
        linewidth=6 if is_emphasized else 0.9,
        alpha=0.25 if is_emphasized else 0.9,
        linestyles="solid" if is_emphasized else "dashed",
    )


def _label_frequency_axes(axes: Axes, shaft_hz: float) -> None:
    axes.set_xlabel("Frequency (Hz)")
    top = axes.secondary_xaxis(
        "top",
        functions=(lambda hz: np.divide(hz, shaft_hz), lambda order: np.multiply(order, shaft_hz)),
    )
    top.set_xlabel("Order (× shaft speed)", size=9)


def _plot_power_spectra(
    signals: dict[str, np.ndarray],
    rate_hz: float,
    segment_length: int,
    unit: str | None,
    segment: SegmentVerdict | None,
) -> tuple[Figure, str]:
    figure, (axes,) = plots.create_panels(1, FIGURE_WIDTH_INCHES, 2.7)
    for (name, windows), color in zip(signals.items(), (SIGNAL_COLOR, HEALTHY_COLOR), strict=False):
        frequencies_hz, power = welch(windows, rate_hz, nperseg=segment_length)
        decibels = 10 * np.log10(power.mean(axis=0)[1:] + 1e-30)
        axes.plot(frequencies_hz[1:], decibels, color, linewidth=0.8, label=name)
    if segment:
        spectra = segment.spectra.envelopes[segment.strongest_channel.index]
        band_hz = segment.recording.rate_hz * spectra.bands[_get_band_index(segment)]
        axes.axvspan(*band_hz, color="gold", alpha=0.2, label="The envelope's band")
    axes.set(
        xlabel="Frequency (Hz)",
        ylabel=f"PSD (dB re 1 ({unit or 'file unit'})²/Hz)",
        xlim=(0, rate_hz / 2),
    )
    add_figure_legend(figure, "upper right", ncols=3, fontsize=9)
    return figure, "The power spectrum. Impacts raise broad peaks at the structure's resonances."


def _plot_bispectra(
    signals: dict[str, np.ndarray], rate_hz: float, nfft: int
) -> tuple[Figure, str]:
    figure, panels = plots.create_panels(len(signals), 4.2, 3.0)
    sample_count = min(windows.size for windows in signals.values())  # noise falls with length
    for axes, (name, windows) in zip(panels, signals.items(), strict=True):
        (pixels,) = bispectrum_images(windows.reshape(1, -1)[:, :sample_count], nfft, "quadrant")
        image = axes.imshow(
            pixels, "magma", vmin=0, vmax=1, origin="lower", extent=(0, rate_hz / 2) * 2
        )
        axes.set(title=name, xlabel="Frequency 1 (Hz)", ylabel="Frequency 2 (Hz)")
    figure.colorbar(image, ax=panels, label="Log magnitude (1 at the peak)")
    return figure, "The bispectrum. Bright areas are pairs of phase-coupled frequencies."
