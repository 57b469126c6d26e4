"""Named blocks of a feature array, so that no code selects features by position."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class FeatureLayout:
    """The shape of one window's features, and the blocks that they consist of.

    Attributes:
        shape: The shape of one window's features.
        blocks: The width of each block of the flattened features, in order.
    """

    shape: tuple[int, ...]
    blocks: dict[str, int]

    @classmethod
    def from_shape(cls, *shape: int) -> Self:
        """Return the layout of features with this ``shape`` and the single block ``all``."""
        return cls(shape, {"all": math.prod(shape)})

    @classmethod
    def from_blocks(cls, blocks: dict[str, int]) -> Self:
        """Return the layout of a vector that concatenates ``blocks``."""
        return cls((sum(blocks.values()),), blocks)

    def get_slice(self, name: str) -> slice:
        """Return the columns of the block ``name`` in the flattened features."""
        start = sum(list(self.blocks.values())[: list(self.blocks).index(name)])
        return slice(start, start + self.blocks[name])

    def select_blocks(self, features: np.ndarray, *names: str) -> np.ndarray:
        """Return the blocks ``names`` of ``(n, *shape)`` features, with shape ``(n, width)``."""
        flattened = features.reshape(len(features), math.prod(self.shape))
        return np.hstack([flattened[:, self.get_slice(name)] for name in names])
