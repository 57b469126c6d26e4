"""``--report``: one HTML file, with embedded images and no script."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Modality
from faultshift.inference.diagnosis import Diagnosis
from faultshift.reporting.page import check_page_path, write_page
from faultshift.reporting.process_section import build_process_section
from faultshift.reporting.vibration_section import build_vibration_section

if TYPE_CHECKING:  # a report with no model does not import torch
    from faultshift.inference.anomaly_model import AnomalyModel
    from faultshift.inference.model import Model

_DEFECT_DESCRIPTIONS = {
    "inner_race": "a damaged inner race",
    "outer_race": "a damaged outer race",
    "ball": "a damaged ball or roller",
    "bearing_fault": "a defect whose part cannot be named",
}


class Report:
    """A page with a section for each file, drawn as it is added so that no recording is kept.

    Args:
        path: The HTML file. An existing file is replaced only if it is a report.
        model: The model, or None for verdicts from physics.
        model_path: The model's file, for the page's header.
    """

    def __init__(
        self, path: Path, model: Model | AnomalyModel | None, model_path: Path | None
    ) -> None:
        check_page_path(path)
        self.path, self.model, self.model_path = path, model, model_path
        self.predictor = model.predictor if model else None
        self.labels = model.labels if model else None
        self.sections: list[dict[str, Any]] = []

    def add_error(self, file: Path, message: str) -> None:
        """Add a section for ``file``, which could not be diagnosed because of ``message``."""
        self.sections.append({"file": file, "severity": "failed", "error": message})

    def add_diagnosis(self, diagnosis: Diagnosis) -> None:
        """Add a section with the verdict of ``diagnosis`` and its evidence."""
        recording, severity = diagnosis.recording, self._get_severity(diagnosis.verdict)
        if diagnosis.trend:
            from faultshift.reporting.trend_report import build_anomaly_section  # imports pandas

            evidence = build_anomaly_section(diagnosis, cast("AnomalyModel", self.model))
        elif self.predictor and recording.modality is Modality.PROCESS:
            evidence = build_process_section(diagnosis, self.predictor)
        else:
            evidence = build_vibration_section(diagnosis, self.predictor)
        is_mixed = severity == "healthy" and (diagnosis.events or diagnosis.caveat)
        caveat = diagnosis.caveat and f", but {diagnosis.caveat}"
        has_alarms = bool(diagnosis.events) and recording.modality is Modality.PROCESS
        summary = {
            "severity": "unknown" if is_mixed else severity,
            "headline": _format_headline(diagnosis, severity) + ("" if has_alarms else caveat),
            "verdict_caveat": caveat if has_alarms else "",  # too long for the headline
            "seconds": len(recording.signal) / recording.rate_hz,
            "bearing": recording.bearing,
        }
        self.sections.append(diagnosis.as_dict() | summary | evidence)

    def write_page(self) -> None:
        """Render the sections, and write the page atomically."""
        write_page(
            self.path,
            "report.html",
            sections=self.sections,
            model=self.model_path,
            classes=self.labels.classes if self.labels else [],
            is_healthy_only=bool(self.labels and not self.predictor),
        )

    def _get_severity(self, verdict: str) -> str:
        if verdict == UNKNOWN:
            return "unknown"
        if not self.labels:
            return "healthy" if verdict == "healthy" else "fault"
        if not self.labels.is_healthy_named:
            return "neutral"
        return "healthy" if verdict == self.labels.healthy else "fault"


def _format_headline(diagnosis: Diagnosis, severity: str) -> str:
    count, parts = len(diagnosis.events), diagnosis.verdict.split("+")
    alarms = f", with {count} alarm{'s' * (count > 1)}" if count else ""
    if severity == "unknown":
        if diagnosis.shares.get("stopped", 0) > 0.5:
            return "The machine is stopped"
        return f"No verdict can be given: inspect the machine{alarms}"
    if severity == "healthy":
        is_mixed = count or diagnosis.caveat
        if diagnosis.segment and not diagnosis.shares:
            return "No bearing fault was found"
        return f"Mostly {diagnosis.verdict}{alarms}" if is_mixed else "No fault was found"
    if set(parts) <= _DEFECT_DESCRIPTIONS.keys():
        return f"The bearing has {' and '.join(_DEFECT_DESCRIPTIONS[part] for part in parts)}"
    if diagnosis.verdict == "anomaly":
        return f"The machine differs from its healthy history{alarms}"
    return f"The machine shows {diagnosis.verdict}{alarms}"
