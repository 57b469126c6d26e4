"""The base class of feature extractors."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality
from faultshift.features.layout import FeatureLayout


@dataclass(frozen=True)
class SignalContext:
    """What an extractor may know of the recording that its windows come from.

    Attributes:
        rate_hz: The sampling rate.
        rpm: The shaft speed. It is None unless the extractor sets ``uses_rpm``.
    """

    rate_hz: float
    rpm: float | None = None


@dataclass(frozen=True)
class FeatureExtractor(ABC):
    """A pure function from windows to features. A subclass's fields are its options.

    Attributes:
        name: Its key in configs and model files. The default is the class's name.
        version: Model files store it, so any change to the output needs a new version.
        modality: The data that it is for, or None for either kind.
        uses_rpm: Whether ``transform`` reads the shaft speed.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    modality: ClassVar[Modality | None] = None
    uses_rpm: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    @abstractmethod
    def transform(self, windows: np.ndarray, context: SignalContext) -> np.ndarray:
        """Return the ``(n, *shape)`` features of ``(n, channels, samples)`` windows."""

    def get_layout(self, channel_count: int, window: int, context: SignalContext) -> FeatureLayout:
        """Return the layout for windows of ``channel_count`` channels and ``window`` samples."""
        probe = np.random.default_rng(0).standard_normal((1, channel_count, window), np.float32)
        return FeatureLayout.from_shape(*self.transform(probe, context).shape[1:])

    def to_dict(self) -> dict[str, Any]:
        """Return the ``name`` and the options as JSON values, in the form that a config has."""
        return {"name": self.name, **json.loads(json.dumps(vars(self), default=str))}


def select_only_channel(windows: np.ndarray) -> np.ndarray:
    """Return ``(n, 1, samples)`` windows as ``(n, samples)``, and reject several channels."""
    if windows.shape[1] != 1:
        raise FaultshiftError(
            f"These features take one vibration channel, not {windows.shape[1]}. Name one with "
            "--channel, or in the manifest's `channel` column."
        )
    return windows[:, 0]
