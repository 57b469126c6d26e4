"""From a recording's windows to a network's input, by settings that a model file stores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash, compute_source_hash
from faultshift.core.recording import Modality, Recording
from faultshift.features.defect_evidence import DefectPrior, compute_defect_evidence
from faultshift.features.extractor import FeatureExtractor, SignalContext, select_only_channel
from faultshift.features.layout import FeatureLayout
from faultshift.features.scaling import Scaling, normalize_power
from faultshift.physics.analysis import correct_nominal_rpm
from faultshift.physics.bearings import DEFECTS

DEFECTS_BLOCK = "defects"
"""The block that a ``prior`` appends: the probability of each of ``DEFECTS``."""

DEFAULT_RPM = 1800.0
"""Sets the order axis where no shaft speed is known."""

_CHUNK_SAMPLES = 2**18


@dataclass(frozen=True, kw_only=True)
class FeaturePipeline:
    """Windowing, scaling and feature extraction.

    Attributes:
        modality: The kind of recording that it takes.
        window: Samples in a window.
        rate_hz: The sampling rate that recordings must have.
        extractor: Computes the features of scaled windows.
        channels: The variables of a process, in order. Vibration channels are not named.
        scaling: Standardises process variables.
        unit_power: Whether to scale each window to unit variance.
        fixed_rpm: The shaft speed to assume for every recording. None uses each recording's own,
            which is allowed only where speed is not a scored task.
        measures_rpm: Whether a recording's own speed is only nominal, and is corrected from its
            signal where the two differ by more than the features tolerate.
        prior: If set, the block ``defects`` is appended, which needs a recording's rpm and bearing.
    """

    modality: Modality
    window: int
    rate_hz: float
    extractor: FeatureExtractor
    channels: list[str] | None = None
    scaling: Scaling | None = None
    unit_power: bool = False
    fixed_rpm: float | None = None
    measures_rpm: bool = False
    prior: DefectPrior | None = None

    def __post_init__(self) -> None:
        if self.extractor.modality not in (None, self.modality):
            raise FaultshiftError(
                f"The {self.extractor.name} features are for {self.extractor.modality} data, not "
                f"{self.modality} data. Choose other --data.features."
            )

    @property
    def needs_rpm(self) -> bool:
        """Whether the features depend on each recording's own shaft speed."""
        return self.extractor.uses_rpm and not self.fixed_rpm

    @cached_property
    def layout(self) -> FeatureLayout:
        """The shape and the blocks of one window's features."""
        channel_count = len(self.channels) if self.channels else 1
        context = self._create_context(recording_rpm=DEFAULT_RPM)
        layout = self.extractor.get_layout(channel_count, self.window, context)
        if self.prior:
            return FeatureLayout.from_blocks({**layout.blocks, DEFECTS_BLOCK: len(DEFECTS)})
        return layout

    def transform(self, recording: Recording, starts: np.ndarray) -> np.ndarray:
        """Return the ``(len(starts), *layout.shape)`` features of the windows at ``starts``."""
        windows = recording.extract_windows(starts, self.window)
        if self.scaling:
            windows = self.scaling.transform(windows)
        if self.unit_power:
            windows = normalize_power(windows)
        features = self.extractor.transform(windows, self._create_context(recording.rpm))
        if not self.prior:
            return features
        assert recording.rpm
        assert recording.bearing
        evidence = compute_defect_evidence(
            select_only_channel(windows), self.rate_hz, recording.rpm, recording.bearing, self.prior
        )
        return np.hstack([features, evidence])

    def iterate_chunks(self, recording: Recording, starts: np.ndarray) -> Iterator[np.ndarray]:
        """Yield ``transform`` of consecutive parts of ``starts``, in bounded memory."""
        if self.measures_rpm and (self.needs_rpm or self.prior):
            recording = replace(recording, rpm=correct_nominal_rpm(recording))
        chunk_size = max(1, _CHUNK_SAMPLES // (self.window * len(recording.channels)))
        for first in range(0, len(starts), chunk_size):
            yield self.transform(recording, starts[first : first + chunk_size])

    def compute_cache_key(self, recording: Recording, starts: np.ndarray) -> str:
        """Return a hash of everything that ``transform(recording, starts)`` depends on."""
        return compute_hash(
            replace(self, prior=None).to_dict(),
            compute_source_hash(type(self.extractor)),
            self._create_context(recording.rpm),
            self.prior and [self.prior.content_hash, recording.rpm, recording.bearing],
            recording.signal,
            starts,
        )

    def _create_context(self, recording_rpm: float | None) -> SignalContext:
        rpm = (self.fixed_rpm or recording_rpm) if self.extractor.uses_rpm else None
        return SignalContext(self.rate_hz, rpm)

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as plain values and arrays, for a model file."""
        return {
            "modality": self.modality.value,
            "window": self.window,
            "rate_hz": self.rate_hz,
            "features": self.extractor.to_dict(),
            "feature_version": self.extractor.version,
            "channels": self.channels,
            "scaling": self.scaling and self.scaling.to_dict(),
            "unit_power": self.unit_power,
            "fixed_rpm": self.fixed_rpm,
            "measures_rpm": self.measures_rpm,
            "prior": self.prior and self.prior.weights,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], extractor: FeatureExtractor) -> Self:
        """Invert ``to_dict``, given the ``extractor`` that its ``features`` entry describes."""
        return cls(
            modality=Modality(stored["modality"]),
            window=stored["window"],
            rate_hz=stored["rate_hz"],
            extractor=extractor,
            channels=stored["channels"],
            scaling=stored["scaling"] and Scaling.from_dict(stored["scaling"]),
            unit_power=stored["unit_power"],
            fixed_rpm=stored["fixed_rpm"],
            measures_rpm=stored["measures_rpm"],
            prior=stored["prior"] and DefectPrior(stored["prior"]),
        )
