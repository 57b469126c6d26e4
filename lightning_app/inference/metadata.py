"""The entry ``faultshift`` of a checkpoint, which says what its weights expect."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faultshift.core.intervals import TrainingIntervals
from faultshift.core.labels import LabelSet
from faultshift.inference.acceptance import AcceptanceResult
from faultshift.inference.calibration import Calibrator

FORMAT = 2


@dataclass(frozen=True, kw_only=True)
class MachineProfile:
    """What a diagnosis needs to know of the machine that a model was fitted to.

    Attributes:
        baseline_windows: Healthy raw data for reports, shape ``(windows, samples, channels)``.
        rpms: The target's shaft speeds.
        bearing: The target's bearing, if it has exactly one.
        disabled_quality_checks: The signal-quality checks that the training recordings fail.
    """

    baseline_windows: np.ndarray
    rpms: list[float]
    bearing: str | None
    disabled_quality_checks: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return plain values and arrays, which are also the constructor's arguments."""
        return {
            "baseline_windows": self.baseline_windows,
            "rpms": self.rpms,
            "bearing": self.bearing,
            "disabled_quality_checks": self.disabled_quality_checks,
        }


@dataclass(frozen=True, kw_only=True)
class PostprocessorState:
    """What is fitted after training, without any hidden label.

    Attributes:
        labels: The health classes.
        calibrator: Calibrates their probabilities.
        detectors: From ``DetectorState.to_dict``. None without raw recordings.
        profile: None without raw recordings.
        acceptance: None if the check did not run.
    """

    labels: LabelSet
    calibrator: Calibrator
    detectors: dict[str, Any] | None = None
    profile: MachineProfile | None = None
    acceptance: AcceptanceResult | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return plain values and arrays."""
        return {
            "healthy_index": self.labels.healthy_index,
            "is_healthy_named": self.labels.is_healthy_named,
            "temperature": self.calibrator.temperature,
            "confidence_caps": self.calibrator.confidence_caps,
            "min_confidence": self.calibrator.min_confidence,
            "has_unknown_class": self.calibrator.has_unknown_class,
            "acceptance": self.acceptance and self.acceptance.to_dict(),
            "detector_state": self.detectors,
            "profile": self.profile and self.profile.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], classes: list[str]) -> Self:
        """Invert ``to_dict``, given the health task's ``classes``."""
        return cls(
            labels=LabelSet(tuple(classes), stored["healthy_index"], stored["is_healthy_named"]),
            calibrator=Calibrator(
                stored["temperature"],
                stored["confidence_caps"],
                stored["min_confidence"],
                stored.get("has_unknown_class", False),
            ),
            acceptance=stored["acceptance"] and AcceptanceResult(**stored["acceptance"]),
            detectors=stored["detector_state"],
            profile=stored["profile"] and MachineProfile(**stored["profile"]),
        )


@dataclass(frozen=True, kw_only=True)
class ModelMetadata:
    """Everything in a model file but the weights and the training state.

    Attributes:
        method: The name of the LightningModule's class.
        target: The name of the domain that it adapted to, if any.
        classes: The class names of each task.
        pipeline: From ``to_dict`` of the target's ``FeaturePipeline`` or ``PrecomputedInput``.
        network: From ``Network.to_dict``. None for a healthy-only model, whose ``pipeline`` holds
            its detector.
        trained_on: The samples that every training stage used, for the leakage check.
        postprocessors: None in the checkpoint of an unfinished run.
    """

    method: str
    target: str | None
    classes: dict[str, list[str]]
    pipeline: dict[str, Any]
    network: dict[str, Any] | None
    trained_on: TrainingIntervals
    postprocessors: PostprocessorState | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return plain values and arrays, with the pipeline's keys at the top level."""
        return {
            "format": FORMAT,
            "method": self.method,
            "target": self.target,
            "classes": self.classes,
            "network": self.network,
            "trained_on": self.trained_on,
            "postprocessors": self.postprocessors and self.postprocessors.to_dict(),
            **self.pipeline,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Invert ``to_dict``. An older format must be migrated first."""
        pipeline = dict(stored)
        del pipeline["format"]
        postprocessors, health_classes = pipeline.pop("postprocessors"), stored["classes"]["health"]
        return cls(
            method=pipeline.pop("method"),
            target=pipeline.pop("target"),
            classes=pipeline.pop("classes"),
            network=pipeline.pop("network"),
            trained_on=pipeline.pop("trained_on"),
            postprocessors=postprocessors
            and PostprocessorState.from_dict(postprocessors, health_classes),
            pipeline=pipeline,
        )
