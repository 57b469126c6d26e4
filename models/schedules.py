"""Multipliers that follow the ``progress`` of training, from 0 to 1."""

import math

_WARMUP_FRACTION = 0.2


def compute_warmup_cosine(progress: float) -> float:
    """Return a linear rise to 1 over the first fifth of ``progress``, then a cosine decay to 0."""
    if progress < _WARMUP_FRACTION:
        return 0.04 + 0.96 * progress / _WARMUP_FRACTION
    return (1 + math.cos(math.pi * (progress - _WARMUP_FRACTION) / (1 - _WARMUP_FRACTION))) / 2


def compute_inverse_decay(progress: float) -> float:
    """Return ``(1 + 10 progress) ** -0.75``, the MMEC paper's learning-rate factor."""
    return (1 + 10 * progress) ** -0.75


def compute_reversal_ramp(progress: float) -> float:
    """Return ``2 / (1 + exp(-10 progress)) - 1``, DANN's scale for the reversed gradient."""
    return 2 / (1 + math.exp(-10 * progress)) - 1
