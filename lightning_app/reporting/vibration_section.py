"""The report's section on a vibration recording, which ``vibration.html`` renders."""

from typing import TYPE_CHECKING, Any

from faultshift.inference.diagnosis import Diagnosis
from faultshift.reporting.plots import escape_mathtext
from faultshift.reporting.sections import embed_figures
from faultshift.reporting.text import SPEED_SOURCES
from faultshift.reporting.vibration_plots import plot_vibration

if TYPE_CHECKING:  # a report with no model does not import torch
    from faultshift.inference.predictor import WindowPredictor


def build_vibration_section(
    diagnosis: Diagnosis, predictor: WindowPredictor | None
) -> dict[str, Any]:
    """Return the template's values for ``diagnosis``, which came from ``predictor`` if any."""
    baseline = {}
    if predictor:
        name = escape_mathtext(f"Reference: {predictor.labels.healthy}")
        baseline[name] = predictor.profile.baseline_windows[..., 0]
    plotted = diagnosis.segment.recording if diagnosis.segment else diagnosis.recording
    return {
        "plotted_seconds": len(plotted.signal) / plotted.rate_hz,
        "template": "vibration.html",
        "figures": embed_figures(plot_vibration(diagnosis.recording, diagnosis.segment, baseline)),
        "speed_source": SPEED_SOURCES.get(diagnosis.rpm_source or ""),
    }
