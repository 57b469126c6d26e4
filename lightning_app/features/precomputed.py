"""The input of a model that was trained on precomputed arrays and not on recordings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.features.process import CompressedWindow
from faultshift.features.scaling import Scaling


@dataclass(frozen=True)
class PrecomputedInput:
    """Takes the role of a ``FeaturePipeline`` for features that the user computed.

    Attributes:
        shape: The shape of one sample, as the network takes it.
        scaling: For process windows in their own units: they are standardised and compressed as
            the ``window`` features are.
    """

    shape: tuple[int, ...]
    scaling: Scaling | None = None

    def transform(self, samples: np.ndarray) -> np.ndarray:
        """Return ``samples`` as the network's ``(n, *shape)`` input, adding any channel axis."""
        if self.shape not in (samples.shape[1:], (1, *samples.shape[1:])):
            raise FaultshiftError(
                f"The features have shape {samples.shape}, but the model takes "
                f"(n, {', '.join(map(str, self.shape))})."
            )
        samples = samples.reshape(len(samples), *self.shape)
        if self.scaling:
            return CompressedWindow().compute_features(self.scaling.transform(samples), np)
        return samples if samples.itemsize <= 4 else samples.astype(np.float32)

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as plain values, for a model file."""
        scaling = self.scaling and self.scaling.to_dict()
        return {"modality": None, "shape": list(self.shape), "scaling": scaling}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Invert ``to_dict``."""
        scaling = stored["scaling"] and Scaling.from_dict(stored["scaling"])
        return cls(tuple(stored["shape"]), scaling)
