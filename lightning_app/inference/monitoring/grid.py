"""Puts the rows of a stream on the model's grid of times, from the past alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from faultshift.core.errors import InputError
from faultshift.inference.monitoring.rows import RowBlock, TimeAxis
from faultshift.io.missing_values import MAX_FILL_ROWS

_MAX_STEP_RATIO = 1.3
_MIN_CHECKED_ROWS = 30


class GridRows(NamedTuple):
    """The rows that the model scores.

    Attributes:
        values: Shape ``(m, variables)``, with a row of NaN for each of a few missing rows.
        gap_seconds: For each, the time since the previous one if that is longer, and otherwise 0.
        grid_indices: For each input row, its row here. One that came too soon after the previous
            shares that one's, which is −1 if it belongs to the previous call.
    """

    values: np.ndarray
    gap_seconds: np.ndarray
    grid_indices: np.ndarray


@dataclass
class RowGrid:
    """The clock of a stream of rows.

    Attributes:
        step_seconds: The model's step. None if its history had no clock, so any step is accepted.
        first_seconds: The time of the stream's first row.
        last_seconds: The latest time so far.
        last_slot: The number of steps from the first row to the latest.
    """

    step_seconds: float | None
    first_seconds: float | None = None
    last_seconds: float | None = None
    last_slot: int = -1

    def get_times(self, block: RowBlock, rate_hz: float | None) -> TimeAxis:
        """Return the times of ``block``. With no time column, its rows follow at ``rate_hz``."""
        if block.times:
            return block.times
        step = 1 / rate_hz if rate_hz else self.step_seconds or 1
        start = -step if self.last_seconds is None else self.last_seconds
        return TimeAxis(start + step * np.arange(1, len(block.values) + 1))

    def start_file(self, times: TimeAxis) -> bool:
        """Restart the clock if a new file begins before the stream did; return whether it did.

        Files whose times count from their own start all begin at the same time.
        """
        if self.first_seconds is None:
            return False
        lead = self.first_seconds - times.seconds[0]
        if lead < 0 or (lead == 0 and times.timestamps is not None):
            return False
        self.first_seconds = self.last_seconds = None
        return True

    def find_new_rows(self, times: TimeAxis, clock_shift_seconds: float) -> np.ndarray:
        """Return whether each row is later than all before it. Exports often overlap."""
        latest = -np.inf
        if self.first_seconds is not None and self.last_seconds is not None:
            self.first_seconds += clock_shift_seconds
            latest = self.last_seconds = self.last_seconds + clock_shift_seconds
        return times.seconds > np.maximum.accumulate(np.append(latest, times.seconds[:-1]))

    def align_rows(self, values: np.ndarray, seconds: np.ndarray, has_unit: bool) -> GridRows:
        """Return ``values`` on the grid, given their increasing ``seconds``.

        If ``has_unit`` is False, those only order the rows.
        """
        gap_seconds = np.zeros(len(values))
        if not len(values):
            return GridRows(values, gap_seconds, np.zeros(0, int))
        if self.first_seconds is None:
            self.first_seconds, self.last_slot, gap_seconds[0] = float(seconds[0]), -1, np.inf
        self.last_seconds = float(seconds[-1])
        if not self.step_seconds or not has_unit:
            return GridRows(values, gap_seconds, np.arange(len(values)))
        slots = np.floor((seconds - self.first_seconds) / self.step_seconds + 0.5001).astype(int)
        steps = slots - np.append(self.last_slot, slots[:-1])
        self.last_slot = int(slots[-1])
        follows_gap, is_kept = steps > MAX_FILL_ROWS + 1, steps > 0
        gap_seconds += follows_gap * steps * self.step_seconds
        grid_indices = np.where(follows_gap, 1, steps).cumsum() - 1
        if (steps == 1).all():
            return GridRows(values, gap_seconds, grid_indices)
        grid_values = np.full((grid_indices[-1] + 1, values.shape[1]), np.nan)
        grid_gaps = np.zeros(len(grid_values))
        grid_values[grid_indices[is_kept]] = values[is_kept]
        grid_gaps[grid_indices[is_kept]] = gap_seconds[is_kept]
        return GridRows(grid_values, grid_gaps, grid_indices)

    def check_step(self, times: TimeAxis, has_unit: bool) -> None:
        """Reject ``times`` that are further apart than the model's rows."""
        if self.step_seconds and has_unit and len(times.seconds) >= _MIN_CHECKED_ROWS:
            shortest = np.quantile(np.diff(times.seconds), 0.1)
            if shortest > _MAX_STEP_RATIO * self.step_seconds:
                raise InputError(
                    f"its rows are {shortest:g} s apart, and the model needs one every "
                    f"{self.step_seconds:g} s. Check the rate, or fit a model on such rows."
                )
