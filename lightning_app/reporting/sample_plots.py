"""Plots of the features that a network receives, with axes in physical units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.figure import Figure

from faultshift.features import images
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.precomputed import PrecomputedInput
from faultshift.features.process import CompressedWindow
from faultshift.features.spectrum import LogSpectrum
from faultshift.features.welch import LogWelchSpectrum
from faultshift.reporting.plots import MAX_PANEL_COLUMNS, create_panels, escape_mathtext

_INCHES_PER_NAME = 0.12
_MAX_NAME_COUNT = 60


@dataclass(frozen=True)
class Axis:
    """One axis of a feature array.

    Attributes:
        label: Its quantity and unit.
        limits: The coordinates of its first and last element. The default is their indices.
        names: The name of each element, if they have names.
    """

    label: str
    limits: tuple[float, float] | None = None
    names: Sequence[str] = ()

    def get_coordinates(self, size: int) -> np.ndarray:
        """Return the coordinate of each of ``size`` elements."""
        first, last = self.limits or (0, size - 1)
        return np.linspace(first, last, size)


@dataclass(frozen=True)
class FeatureAxes:
    """The ``columns`` and ``rows`` of a feature array, and the quantity of its ``values``."""

    columns: Axis = Axis("index")
    rows: Axis = Axis("index")
    values: str = "feature value"


def describe_axes(pipeline: FeaturePipeline | PrecomputedInput) -> FeatureAxes:
    """Return the axes of the features of ``pipeline``, or plain indices if they are not known."""
    if not isinstance(pipeline, FeaturePipeline):
        return FeatureAxes()
    shape, nyquist_khz = pipeline.layout.shape, pipeline.rate_hz / 2000
    time = Axis("time (s)", (0, (pipeline.window - 1) / pipeline.rate_hz))
    variables = Axis("", names=pipeline.channels or ())
    log_magnitude = "log magnitude, 1 at the peak"
    match extractor := pipeline.extractor:
        case CompressedWindow():
            return FeatureAxes(time, variables, "asinh of the scaled value")
        case images.BispectrumImage(nfft, region, band):
            from faultshift.dsp.bispectrum import get_image_bins  # imports numba

            bins = get_image_bins(nfft, region, band, extractor.stride)
            limits = (2 * nyquist_khz * bins[0] / nfft, 2 * nyquist_khz * bins[-1] / nfft)
            return FeatureAxes(Axis("f2 (kHz)", limits), Axis("f1 (kHz)", limits), log_magnitude)
        case images.StockwellImage() | images.SpectrogramImage() | images.WaveletPacketImage():
            frequency = Axis("frequency (kHz)", (nyquist_khz / shape[-2], nyquist_khz))
            return FeatureAxes(time, frequency, log_magnitude)
        case LogSpectrum() | LogWelchSpectrum() if not pipeline.prior:
            frequency = Axis("frequency (kHz)", (nyquist_khz / shape[-1], nyquist_khz))
            return FeatureAxes(frequency, values="log power")
    if len(shape) == 2 and shape[0] == len(variables.names):
        return FeatureAxes(rows=variables)
    return FeatureAxes()


def plot_samples(
    samples: Mapping[str, np.ndarray], pipeline: FeaturePipeline | PrecomputedInput
) -> Figure:
    """Return one panel for each sample, on one scale: a line for a vector, or else an image.

    Args:
        samples: One window's features, by the title of its panel.
        pipeline: What computed the features.
    """
    feature_axes = describe_axes(pipeline)
    values = np.stack(list(samples.values())).astype(np.float32)
    values = values.reshape(len(values), -1, values.shape[-1])
    names = feature_axes.rows.names[:_MAX_NAME_COUNT]
    figure, panels = create_panels(len(values), 3.4, max(2.6, 1 + _INCHES_PER_NAME * len(names)))
    if values.shape[1] == 1:
        for axes, (vector,) in zip(panels, values, strict=True):
            axes.plot(feature_axes.columns.get_coordinates(len(vector)), vector, linewidth=0.6)
            axes.set_ylabel(feature_axes.values)
            axes.sharey(panels[0])
    else:
        _draw_images(figure, panels, values, feature_axes)
    for axes, title in zip(panels, samples, strict=True):
        axes.set_xlabel(feature_axes.columns.label)
        axes.set_title(escape_mathtext(title), size=10)
    return figure


def _draw_images(
    figure: Figure, panels: list[Axes], values: np.ndarray, feature_axes: FeatureAxes
) -> None:
    """Draw ``(panels, rows, columns)`` values with one colour bar, which diverges if signed."""
    low, high = float(values.min()), float(values.max())
    is_signed = low < 0 < high
    norm = CenteredNorm(0, max(-low, high)) if is_signed else Normalize(low, high)
    x = feature_axes.columns.get_coordinates(values.shape[2])
    y = feature_axes.rows.get_coordinates(values.shape[1])
    for index, (axes, image) in enumerate(zip(panels, values, strict=True)):
        mesh = axes.pcolormesh(x, y, image, cmap="RdBu_r" if is_signed else "magma", norm=norm)
        if names := feature_axes.rows.names:
            step = -(-len(names) // _MAX_NAME_COUNT)
            axes.set_yticks(y[::step], map(escape_mathtext, names[::step]), size=7)
            axes.invert_yaxis()
        if index % MAX_PANEL_COLUMNS:
            axes.tick_params(labelleft=False)
        else:
            axes.set_ylabel(feature_axes.rows.label)
    figure.colorbar(mesh, ax=panels, label=feature_axes.values)
