"""A model's detectors, as its file stores them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faultshift.detectors.descriptors import DescriptorPipeline
from faultshift.detectors.detector import Detector
from faultshift.detectors.knn import KnnNoveltyDetector
from faultshift.detectors.residual import ResidualDetector
from faultshift.detectors.spectral import SpectralDetector
from faultshift.detectors.stuck_sensor import StuckSensorDetector
from faultshift.detectors.value_range import RangeDetector
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.registry import restore_extractor

DETECTOR_CLASSES: dict[str, type[Detector]] = {
    detector.name: detector
    for detector in (
        KnnNoveltyDetector,
        RangeDetector,
        StuckSensorDetector,
        ResidualDetector,
        SpectralDetector,
    )
}
"""A model file can name no other."""


@dataclass(frozen=True)
class DetectorState:
    """The fitted detectors, with their input.

    Attributes:
        descriptor_pipeline: Computes their input.
        detectors: Flag the windows that resemble no training example.
        defect_signatures: If the classifier's pipeline has a prior, a ``(classes, 3)`` mask of the
            defects that envelope analysis detects in each class. A match overrules the detectors.
    """

    descriptor_pipeline: DescriptorPipeline
    detectors: tuple[Detector, ...]
    defect_signatures: np.ndarray | None = None

    def get_detector[T: Detector](self, detector_class: type[T]) -> T:
        """Return the instance of ``detector_class``."""
        return next(item for item in self.detectors if isinstance(item, detector_class))

    def to_dict(self) -> dict[str, Any]:
        """Return plain values and arrays."""
        pipeline = self.descriptor_pipeline.pipeline
        return {
            "descriptors": {
                "features": pipeline.extractor.to_dict(),
                "feature_version": pipeline.extractor.version,
                "fixed_rpm": pipeline.fixed_rpm,
                "blocks": list(self.descriptor_pipeline.blocks),
            },
            "detectors": {detector.name: detector.get_state() for detector in self.detectors},
            "defect_signatures": self.defect_signatures,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], pipeline: FeaturePipeline) -> Self:
        """Invert ``to_dict``, given the classifier's ``pipeline``."""
        descriptors = stored["descriptors"]
        extractor, blocks = restore_extractor(descriptors), tuple(descriptors["blocks"])
        return cls(
            DescriptorPipeline.from_extractor(
                pipeline, extractor, blocks, descriptors["fixed_rpm"]
            ),
            tuple(
                DETECTOR_CLASSES[name].from_state(state)
                for name, state in stored["detectors"].items()
            ),
            stored["defect_signatures"],
        )
