"""The trend report of ``monitor``, and the section of ``diagnose`` on a healthy-only model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faultshift.detectors.assessment import Contribution
from faultshift.detectors.spectral import SpectralDetector
from faultshift.dsp.resampling import resample_recording
from faultshift.inference.anomaly_model import AnomalyModel
from faultshift.inference.diagnosis import Diagnosis
from faultshift.inference.monitoring.process_monitor import ProcessMonitor
from faultshift.inference.monitoring.trend import MAX_TRANSITIONS, Trend
from faultshift.inference.monitoring.vibration_monitor import VibrationMonitor
from faultshift.reporting.page import check_page_path, write_page
from faultshift.reporting.sections import embed_figures
from faultshift.reporting.trend_plots import TrendPlotter, draw_spectrum_comparison


@dataclass
class TrendReport:
    """The page at ``path`` on the output of ``monitor``, whose model is at ``model_path``."""

    path: Path
    monitor: ProcessMonitor | VibrationMonitor
    model_path: Path

    def __post_init__(self) -> None:
        check_page_path(self.path)

    def write_page(self, trend: Trend) -> None:
        """Draw ``trend``, and replace the page atomically."""
        totals = {
            name: int(np.sum(trend.columns.get(f"{name}_count", 0)))
            for name in ("alarm", "stopped", "unknown")
        }
        last = {name: column[-1] for name, column in trend.columns.items()}
        alarm_label = self.monitor.tracker.alarm_label
        section = build_trend_section(trend, self.monitor)
        if alarm_label:
            severity, headline = "fault", f"An alarm is active: {alarm_label}"
        elif not last or last["unknown_count"] == last["count"]:
            severity, headline = "unknown", "The latest data could not be assessed"
        elif last["stopped_count"]:
            severity, headline = "neutral", "The machine is stopped"
        else:
            severity, headline = "healthy", "No alarm is active"
        write_page(
            self.path,
            "monitor.html",
            model=self.model_path,
            section=section,
            severity=severity,
            headline=headline,
            sample_count=trend.sample_count,
            unit=self.monitor.sample_name,
            totals=totals,
        )


def build_anomaly_section(diagnosis: Diagnosis, model: AnomalyModel) -> dict[str, Any]:
    """Return the values of ``trend.html`` for ``diagnosis``, which came from ``model``."""
    assert diagnosis.trend
    section = build_trend_section(diagnosis.trend, model.create_monitor())
    if isinstance(model.detector, SpectralDetector):
        signal = resample_recording(diagnosis.recording, model.detector.rate_hz).signal
        section["figures"] += embed_figures(draw_spectrum_comparison(signal, model.detector))
        section["alarms"] = section["alarms"] * (diagnosis.trend.sample_count > 1)
    return section


def build_trend_section(trend: Trend, monitor: ProcessMonitor | VibrationMonitor) -> dict[str, Any]:
    """Return the values of ``trend.html`` for ``trend``, which holds the output of ``monitor``."""
    alarms: list[dict[str, Any]] = []
    for transition in trend.transitions:
        if alarms and "ended" not in alarms[-1]:
            alarms[-1]["ended"] = transition["time"]
        if transition["event"] != "cleared":
            causes = [Contribution(**item).format_text() for item in transition["contributions"]]
            alarms.append(transition | {"causes": causes})
    figures = TrendPlotter(trend, monitor).draw_figures() if trend.sample_count > 1 else iter(())
    return {
        "template": "trend.html",
        "figures": embed_figures(figures),
        "alarms": alarms,
        "is_truncated": len(trend.transitions) == MAX_TRANSITIONS,
    }
