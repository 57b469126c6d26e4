"""The monitor of a process table."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from faultshift.core.validation import check_positive
from faultshift.detectors.residual import CHUNK_ROWS
from faultshift.detectors.streaming import StreamState
from faultshift.inference.alarms import AlarmRule
from faultshift.inference.monitoring.grid import RowGrid
from faultshift.inference.monitoring.monitor import ARRAY_NAME, Monitor, MonitorOutput
from faultshift.inference.monitoring.rows import RowBlock, TimeAxis, convert_rows
from faultshift.inference.monitoring.table_stream import read_table_block
from faultshift.inference.monitoring.tracker import AlarmTracker, AlarmTransition, ScoredSamples
from faultshift.io.limits import add_source_name
from faultshift.io.missing_values import MAX_FILL_ROWS, is_sentinel_code
from faultshift.io.names import format_names


class RowScorer(Protocol):
    """A process model, as a monitor uses it.

    Attributes:
        variables: The columns, in order.
        rate_hz: The rows in a second, or None if the model's history had no clock.
        is_varying: Whether each variable changes in most rows. The others hold their last entry.
        healthy_ranges: The usual range of each variable, shape ``(variables, 2)``.
        rule: The alarm's thresholds and delays, in rows.
        healthy_label: The state of a row that is not in alarm.
    """

    variables: list[str]
    rate_hz: float | None
    is_varying: np.ndarray
    healthy_ranges: np.ndarray
    rule: AlarmRule
    healthy_label: str

    def score_rows(
        self, rows: np.ndarray, gap_seconds: np.ndarray, stream: StreamState
    ) -> ScoredSamples:
        """Score the next ``rows``, given the length of the gap before each, which is mostly 0."""
        ...


class ProcessMonitor(Monitor):
    """Scores each row of a process table.

    A row that is no later than an earlier one is skipped, so that exports may overlap.

    Args:
        scorer: The model.
        rate: Rows a second, for input with no time column. By default, the model's.
        encoding: The encoding of text files; None detects it.
    """

    sample_name = "rows"

    def __init__(
        self, scorer: RowScorer, rate: float | None = None, encoding: str | None = None
    ) -> None:
        check_positive(rate=rate)
        self.scorer, self.rate_hz, self.encoding = scorer, rate, encoding
        self.series_names = scorer.variables
        self.tracker = AlarmTracker(scorer.rule, scorer.healthy_label)
        self._max_fill_rows = np.where(scorer.is_varying, MAX_FILL_ROWS, np.inf)
        self._grid = RowGrid(scorer.rate_hz and 1 / scorer.rate_hz)
        self._stream = StreamState()
        self._row_count = 0
        self._last_result: list[Any] = [np.nan, False, ""]

    def get_state(self) -> dict[str, Any]:
        """Return what ``set_state`` needs to continue, as plain values and arrays."""
        return {
            "tracker": self.tracker.get_state(),
            "grid": asdict(self._grid),
            "stream": dict(self._stream.arrays),
            "row_count": self._row_count,
            "last_result": self._last_result,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Continue from ``get_state`` of a monitor of the same model."""
        self.tracker.set_state(state["tracker"])
        self._grid, self._stream = RowGrid(**state["grid"]), StreamState(state["stream"])
        self._row_count, self._last_result = state["row_count"], state["last_result"]

    def score_file(self, path: Path) -> Iterator[MonitorOutput]:
        """Consume the complete table at ``path``."""
        block = read_table_block(path, self.scorer.variables, self.encoding)
        return self.score_block(block, str(path), is_new_file=True)

    def score_array(self, data: Any) -> Iterator[MonitorOutput]:
        """Consume a DataFrame, or an array whose columns are in the model's order."""
        return self.score_block(convert_rows(data, self.scorer.variables), ARRAY_NAME)

    def score_blocks(
        self, blocks: Iterable[RowBlock], file: str, is_new_file: bool
    ) -> list[MonitorOutput]:
        """Consume consecutive ``blocks`` of ``file``, which start it if ``is_new_file``."""
        outputs: list[MonitorOutput] = []
        for block in blocks:
            outputs += self.score_block(block, file, is_new_file)
            is_new_file &= not len(block.values)
        return outputs

    def score_block(
        self, block: RowBlock, file: str, is_new_file: bool = False
    ) -> Iterator[MonitorOutput]:
        """Consume the rows of ``block``, which are the first of ``file`` if ``is_new_file``."""
        times, notes = self._grid.get_times(block, self.rate_hz), list(block.notes)
        has_unit = block.has_time_unit or not block.times
        with add_source_name(file):
            self._grid.check_step(times, has_unit)
        if is_new_file and len(block.values) and self._grid.start_file(times):
            notes.append("Its times start again, so it is scored as if it followed a gap.")
        is_new = self._grid.find_new_rows(times, block.clock_shift_seconds)
        if not is_new.all():
            notes.append(f"{(~is_new).sum()} rows were skipped: they are not later than the last.")
            block, times = block.select_rows(is_new), times.select_samples(is_new)
        rows = block.row_indices
        if rows is None:
            rows = self._row_count + np.arange(len(block.values))
        self._row_count += len(rows)
        for start in range(0, max(1, len(rows)), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            yield self._score_chunk(
                block.values[chunk], times.select_samples(chunk), has_unit, file, rows[chunk], notes
            )
            notes = []

    def _score_chunk(
        self,
        values: np.ndarray,
        times: TimeAxis,
        has_unit: bool,
        file: str,
        rows: np.ndarray,
        notes: list[str],
    ) -> MonitorOutput:
        values = np.where(is_sentinel_code(values), np.nan, values)
        grid = self._grid.align_rows(values, times.seconds, has_unit)
        results = [np.array([value], object) for value in self._last_result]
        transitions: list[AlarmTransition] = []
        if len(grid.values):
            filled = self._stream.fill_forward("filled", grid.values, self._max_fill_rows)
            notes = notes + self._describe_missing_variables(filled[-1])
            samples = self.scorer.score_rows(filled, grid.gap_seconds, self._stream)
            locate = partial(_locate_row, grid.grid_indices, times, file, rows)
            transitions, *flags = self.tracker.track_samples(samples, locate)
            new_results = [samples.get_shown_scores(), *flags]
            results = [np.concatenate(pair) for pair in zip(results, new_results, strict=True)]
            self._last_result = [column[-1] for column in results]
        scores, is_alarm, states = (column[grid.grid_indices + 1] for column in results)
        return MonitorOutput(
            file=file,
            rows=rows,
            times=times,
            scores=scores.astype(float),
            is_alarm=is_alarm.astype(bool),
            states=states,
            transitions=transitions,
            values=values,
            notes=notes,
        )

    def _describe_missing_variables(self, row: np.ndarray) -> list[str]:
        """Name the variables that are missing in ``row`` and were not in the previous call."""
        was_missing, is_missing = self._stream.prepend_history("missing", np.isnan(row)[None], 1)
        names = [self.scorer.variables[i] for i in np.flatnonzero(is_missing & ~was_missing)]
        return [f"No values of {format_names(names)}, which limits the checks."] if names else []


def _locate_row(
    grid_indices: np.ndarray, times: TimeAxis, file: str, rows: np.ndarray, grid_index: int
) -> tuple[str | float, str, int]:
    index = np.searchsorted(grid_indices, grid_index)
    return times.select_samples([index]).format_times()[0], file, int(rows[index])
