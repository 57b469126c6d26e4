"""The descriptors that detectors score, and their scaling.

A classifier attends only to what separates its own classes, and a new fault may show elsewhere.
So detectors use generic descriptors of the whole window, which are the same for every method.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from faultshift.core.recording import Modality
from faultshift.features.extractor import FeatureExtractor
from faultshift.features.layout import FeatureLayout
from faultshift.features.pipeline import DEFAULT_RPM, FeaturePipeline
from faultshift.features.process import DYNAMICS_BLOCKS, WindowDynamics
from faultshift.features.views import SpectralViews

_LINEAR_RANGE = 8  # scale units, beyond which a deviation counts logarithmically
_NORMAL_UPPER_QUARTILE = 1.15  # of the absolute value of a standard normal variable

# The block `lines` is left out, since tones move with any change of speed.
_DESCRIPTORS: dict[Modality, tuple[FeatureExtractor, tuple[str, ...]]] = {
    Modality.VIBRATION: (SpectralViews(), ("shape", "envelope")),
    Modality.PROCESS: (WindowDynamics(), DYNAMICS_BLOCKS),
}


@dataclass(frozen=True)
class DescriptorPipeline:
    """The ``blocks`` of the features that ``pipeline`` computes."""

    pipeline: FeaturePipeline
    blocks: tuple[str, ...]

    @classmethod
    def from_classifier_pipeline(cls, pipeline: FeaturePipeline) -> Self:
        """Return the descriptors for a classifier, which share its features if they can."""
        extractor, blocks = _DESCRIPTORS[pipeline.modality]
        return cls.from_extractor(
            pipeline, extractor, blocks, DEFAULT_RPM if extractor.uses_rpm else None
        )

    @classmethod
    def from_extractor(
        cls,
        pipeline: FeaturePipeline,
        extractor: FeatureExtractor,
        blocks: tuple[str, ...],
        fixed_rpm: float | None,
    ) -> Self:
        """Return ``blocks`` of ``extractor``, on the same windows as the classifier's ``pipeline``.

        ``fixed_rpm`` applies only if the classifier's extractor is not of that class or a subclass.
        """
        if not isinstance(pipeline.extractor, type(extractor)):
            pipeline = replace(pipeline, extractor=extractor, fixed_rpm=fixed_rpm, prior=None)
        return cls(pipeline, blocks)

    @cached_property
    def layout(self) -> FeatureLayout:
        """The blocks of the flat descriptors."""
        widths = self.pipeline.layout.blocks
        return FeatureLayout.from_blocks({name: widths[name] for name in self.blocks})

    def select_descriptors(self, features: np.ndarray) -> np.ndarray:
        """Return the ``(n, width)`` descriptors in the output ``features`` of ``pipeline``."""
        return self.pipeline.layout.select_blocks(features, *self.blocks)


@dataclass(frozen=True)
class DescriptorScaler:
    """Standardizes descriptors by their within-class scale, and compresses outliers.

    Attributes:
        location: The median of each descriptor, shape ``(width,)``.
        scale: Its robust within-class standard deviation; infinite for a constant descriptor.
        weight: The fourth root of its Fisher ratio, which favors those that separate classes.
    """

    location: np.ndarray
    scale: np.ndarray
    weight: np.ndarray

    @classmethod
    def fit(cls, classes: list[np.ndarray]) -> Self:
        """Fit to the ``(n, width)`` descriptors of each of ``classes``."""
        pooled = np.vstack(classes)
        quartiles = [np.quantile(abs(x - np.median(x, axis=0)), 0.75, axis=0) for x in classes]
        scale = np.maximum(
            np.median(quartiles, axis=0) / _NORMAL_UPPER_QUARTILE,
            0.5 * np.min([values.std(axis=0) for values in classes], axis=0),
        )
        scale = np.where(scale > 1e-3 * pooled.std(axis=0), scale, pooled.std(axis=0))
        scale = np.where(scale > 1e-5, scale, np.inf)
        unweighted = cls(np.median(pooled, axis=0), scale, np.ones(len(scale)))
        scaled = [unweighted.transform(values) for values in classes]
        between = np.var([values.mean(axis=0) for values in scaled], axis=0)
        within = np.mean([values.var(axis=0) for values in scaled], axis=0)
        return replace(unweighted, weight=(between / (within + 1e-9)).clip(0.05, 10) ** 0.25)

    def transform(self, descriptors: np.ndarray) -> np.ndarray:
        """Return scaled ``(n, width)`` descriptors."""
        standardized = (descriptors - self.location) / self.scale
        return self.weight * _LINEAR_RANGE * np.arcsinh(standardized / _LINEAR_RANGE)

    def get_state(self) -> dict[str, np.ndarray]:
        """Return the arrays that ``from_state`` takes."""
        return {"location": self.location, "scale": self.scale, "weight": self.weight}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Invert ``get_state``."""
        return cls(state["location"], state["scale"], state["weight"])
