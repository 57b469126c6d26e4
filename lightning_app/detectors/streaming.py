"""Causal operations on a stream of rows, which carry their state from one chunk to the next."""

import numpy as np


class StreamState:
    """The named arrays that a stream keeps between chunks. Their sizes never grow.

    Args:
        arrays: The ``arrays`` of an earlier state, to continue from. By default, a new stream.
    """

    def __init__(self, arrays: dict[str, np.ndarray] | None = None) -> None:
        self.arrays = dict(arrays or {})

    def prepend_history(
        self, name: str, values: np.ndarray, length: int, initial: float = 0
    ) -> np.ndarray:
        """Return the previous ``length`` rows of the series ``name``, followed by ``values``.

        Before the start of the stream, every element is ``initial``.
        """
        history = self.arrays.get(name)
        if history is None:
            history = np.full((length, *values.shape[1:]), initial, values.dtype)
        extended = np.concatenate([history, values])
        self.arrays[name] = extended[len(values) :].copy()
        return extended

    def compute_moving_mean(self, name: str, values: np.ndarray, length: int) -> np.ndarray:
        """Return the mean of the last ``length`` rows at each row. ``length`` is a power of 2."""
        extended = self.prepend_history(name, values, length - 1)
        return _reduce_pairwise(np.add, extended, length) / length

    def compute_moving_maximum(self, name: str, values: np.ndarray, length: int) -> np.ndarray:
        """Return each row's maximum over the last ``length`` rows. ``length`` is a power of 2."""
        return _reduce_pairwise(np.maximum, self.prepend_history(name, values, length - 1), length)

    def compute_running_sum(
        self, name: str, increments: np.ndarray, is_reset: np.ndarray
    ) -> np.ndarray:
        """Return the running sum of ``increments``, which is set to 0 wherever ``is_reset``.

        Both have shape ``(n, columns)``.
        """
        totals = np.zeros((1 + len(increments), increments.shape[1]))
        totals[:1] = self.arrays.get(name, 0)
        if len(columns := np.flatnonzero(increments.any(axis=0) | (totals[0] != 0))):
            sums = totals[:, columns]
            sums[1:] = sums[0] + increments[:, columns].cumsum(axis=0)
            sums[0] = 0
            reset_indices = is_reset[:, columns] * np.arange(1, len(totals))[:, None]
            latest_resets = np.maximum.accumulate(reset_indices, axis=0)
            totals[1:, columns] = sums[1:] - sums[latest_resets, np.arange(len(columns))]
        self.arrays[name] = totals[-1].copy()
        return totals[1:]

    def count_consecutive(self, name: str, is_true: np.ndarray) -> np.ndarray:
        """Return the number of consecutive rows, up to each row, in which ``is_true`` holds."""
        columns = is_true[:, None] if is_true.ndim == 1 else is_true
        return self.compute_running_sum(name, columns, ~columns).reshape(is_true.shape)

    def fill_forward(self, name: str, values: np.ndarray, max_rows: np.ndarray) -> np.ndarray:
        """Replace each NaN with its column's last value, if that is at most ``max_rows`` old."""
        is_missing = np.isnan(values)
        ages = self.count_consecutive(f"{name}_age", is_missing)
        extended = self.prepend_history(name, values, 1, np.nan)
        if not is_missing.any():
            return values
        indices = (np.arange(1, len(extended))[:, None] - ages).clip(min=0).astype(int)
        filled = np.take_along_axis(extended, indices, axis=0)
        self.arrays[name] = filled[-1:].copy()
        return np.where(ages <= max_rows, filled, np.nan)


def _reduce_pairwise(operation: np.ufunc, values: np.ndarray, length: int) -> np.ndarray:
    """Reduce each window of ``length`` rows. The rounding does not depend on the chunks."""
    for exponent in range(length.bit_length() - 1):
        values = operation(values[2**exponent :], values[: -(2**exponent)])
    return values
