"""One call of ``faultshift monitor``: its inputs, its outputs, and its state between calls."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Protocol

from faultshift.core.errors import FaultshiftError, InputError
from faultshift.core.recording import format_time
from faultshift.inference.monitoring.file_feed import BLOCK_BYTES, FileFeed
from faultshift.inference.monitoring.monitor import Monitor, MonitorOutput
from faultshift.inference.monitoring.process_monitor import ProcessMonitor
from faultshift.inference.monitoring.score_log import ScoreLog
from faultshift.inference.monitoring.state_file import StateFile
from faultshift.inference.monitoring.table_stream import TableStream
from faultshift.inference.monitoring.tracker import STOPPED
from faultshift.inference.monitoring.trend import Trend
from faultshift.inference.monitoring.vibration_monitor import VibrationMonitor
from faultshift.io.limits import add_source_name

STANDARD_INPUT = Path("-")

_INPUT_NAME = "standard input"
_POLL_SECONDS = 0.5
_SAVE_SECONDS = 2.0  # a crash repeats at most this much work; transitions are saved at once
_REPORT_SECONDS = 60.0
_MAX_HEADER_LINES = 50
_MAX_MESSAGE_KEYS = 10_000


class TrendWriter(Protocol):
    """A report, which the reporting layer supplies. It writes to ``path``."""

    path: Path

    def write_page(self, trend: Trend) -> None:
        """Replace the report with one on ``trend``."""


class MonitorSession:
    """Runs a monitor over files or standard input.

    Args:
        monitor: The model's monitor.
        paths: Files and directories, or just ``STANDARD_INPUT``.
        follow: Whether to keep watching ``paths`` until interrupted.
        as_json: Whether each transition is printed as a line of JSON, or as text.
        state_file: Where the state persists between calls.
        scores_path: The CSV file for the scores.
        report: The trend report.

    Attributes:
        error_count: The number of errors that were reported.
        is_stop_requested: Set it, as from a signal handler, to end after the current block.
        is_idle: Whether the session is waiting for input, and may be interrupted at once.
    """

    def __init__(
        self,
        monitor: Monitor,
        paths: Sequence[Path],
        *,
        follow: bool = False,
        as_json: bool = False,
        state_file: StateFile | None = None,
        scores_path: Path | None = None,
        report: TrendWriter | None = None,
    ) -> None:
        if STANDARD_INPUT in paths and len(paths) > 1:
            raise FaultshiftError("Give - by itself: standard input cannot be mixed with files.")
        self.monitor, self.paths, self.follow, self.as_json = monitor, paths, follow, as_json
        self.state_file, self.scores_path, self.report = state_file, scores_path, report
        self.error_count = 0
        self.is_stop_requested = self.is_idle = False
        self._feed = FileFeed(
            monitor,
            paths,
            is_live=follow or bool(state_file),
            excluded_paths=[item.path for item in (state_file, report) if item]
            + ([scores_path] if scores_path else []),
            report_note=self._print_message,
            report_error=self._print_error,
        )
        self._trend = Trend()
        self._score_log: ScoreLog | None = None
        self._messages: set[str] = set()
        self._sample_count = self._alarm_count = 0
        self._is_stopped = self._is_state_stale = self._is_report_stale = False
        self._save_time, self._report_time = time.monotonic(), -_REPORT_SECONDS

    def run_monitor(self) -> None:
        """Consume the input, and write the outputs."""
        with self.state_file.hold_lock() if self.state_file else nullcontext():
            self._restore_state()
            try:
                for outputs in self._read_input():
                    self._handle_outputs(outputs)
                    if self.is_stop_requested:
                        break
            except KeyboardInterrupt:
                if not self.is_idle:
                    raise
                self.is_stop_requested = True
            self._save_state([])
            if self.report:
                self.report.write_page(self._trend)
        unit, active = self.monitor.sample_name, self.monitor.tracker.alarm_label
        self._print_message(
            f"Scored {self._sample_count:,} new {unit}. Alarms raised: {self._alarm_count}. "
            + (f"An alarm is active: {active}." if active else "No alarm is active.")
        )

    def _restore_state(self) -> None:
        state = self.state_file and self.state_file.read_state()
        if state:
            self.monitor.set_state(state["monitor"])
            self._feed.set_state(state["files"])
            self._trend.set_state(state["trend"])
        if self.scores_path:
            size = state["score_sizes"].get(str(self.scores_path.resolve())) if state else 0
            self._score_log = ScoreLog(self.scores_path, size)
        if self.state_file:
            if line := self.state_file.interrupted_line:
                self._print_message(
                    "The previous monitor was killed while it printed this transition, so its "
                    f"output may lack it:\n{line}"
                )
            self.state_file.print_pending_lines(_print_line)
            self._save_state([])

    def _save_state(self, lines: list[str]) -> None:
        """Store the state, and then print ``lines``."""
        self._save_time, self._is_state_stale = time.monotonic(), False
        if not self.state_file:
            for line in lines:
                _print_line(line)
            return
        log = self._score_log
        state: dict[str, Any] = {
            "monitor": self.monitor.get_state(),
            "files": self._feed.get_state(),
            "trend": self._trend.get_state(),
            "score_sizes": {str(log.path.resolve()): log.get_size()} if log else {},
        }
        self.state_file.write_state(state, lines)
        self.state_file.print_pending_lines(_print_line)

    def _read_input(self) -> Iterator[list[MonitorOutput]]:
        if STANDARD_INPUT in self.paths:
            with add_source_name(_INPUT_NAME):
                yield from self._read_standard_input()
            return
        deadline = time.monotonic() + 10 * _POLL_SECONDS
        while True:
            yield from self._feed.poll_paths()
            # A single call waits briefly for a file that has only just been written.
            if not self.follow and not (self._feed.is_settling and time.monotonic() < deadline):
                return
            self._wait_for_input(lambda: time.sleep(_POLL_SECONDS))
            yield []

    def _wait_for_input[T](self, wait: Callable[[], T]) -> T:
        """Update the state file and the report. Then call ``wait``, which may be interrupted."""
        if self._is_state_stale and STANDARD_INPUT not in self.paths:
            self._save_state([])
        is_due = time.monotonic() - self._report_time >= _REPORT_SECONDS
        if self.report and self._is_report_stale and is_due:
            self.report.write_page(self._trend)
            self._report_time, self._is_report_stale = time.monotonic(), False
        self.is_idle = True
        if self.is_stop_requested:
            raise KeyboardInterrupt
        result = wait()
        self.is_idle = False
        return result

    def _read_standard_input(self) -> Iterator[list[MonitorOutput]]:
        monitor, pending, is_open = self.monitor, b"", True
        assert isinstance(monitor, ProcessMonitor | VibrationMonitor)
        columns = monitor.series_names if isinstance(monitor, ProcessMonitor) else monitor.channel
        stream = TableStream(columns, monitor.encoding)
        while is_open:
            received = self._wait_for_input(lambda: sys.stdin.buffer.read1(BLOCK_BYTES))  # type: ignore[union-attr]
            pending, is_open = pending + received, bool(received)
            text = pending[: pending.rfind(b"\n") + 1] if is_open else pending
            if not text or (is_open and stream.header is None and text.count(b"\n") < 2):
                continue
            is_new_file = stream.header is None
            try:
                blocks = list(stream.parse_text(text))
            except InputError as error:
                if not (is_new_file and is_open) or text.count(b"\n") > _MAX_HEADER_LINES:
                    raise
                self._print_message(f"Waiting for more of {_INPUT_NAME}. So far, {error}")
                continue
            if isinstance(monitor, ProcessMonitor):
                outputs = monitor.score_blocks(blocks, _INPUT_NAME, is_new_file)
            else:
                arrays = (block.values for block in blocks if len(block.values))
                outputs = [item for x in arrays for item in monitor.score_array(x, _INPUT_NAME)]
            pending = pending[len(text) :]
            self._save_time = -_SAVE_SECONDS  # standard input cannot be read again after a crash
            yield outputs

    def _handle_outputs(self, outputs: list[MonitorOutput]) -> None:
        if not outputs:
            return
        if self._score_log:
            self._score_log.append_outputs(outputs)
        lines = []
        for output in outputs:
            self._sample_count += len(output.scores)
            self._alarm_count += sum(item.event == "raised" for item in output.transitions)
            lines += [
                json.dumps(item.as_dict()) if self.as_json else item.format_text()
                for item in output.transitions
            ]
            if self.report:
                self._trend.add_output(output)
            for note in output.notes:
                self._print_message(f"{output.file}: {note}", key=note)
            self._report_stop(output)
        self._is_state_stale = self._is_report_stale = True
        if lines or time.monotonic() - self._save_time >= _SAVE_SECONDS:
            self._save_state(lines)

    def _report_stop(self, output: MonitorOutput) -> None:
        is_stopped = output.states == STOPPED
        if is_stopped.any() and not self._is_stopped:
            time_text = format_time(
                output.times.select_samples([is_stopped.argmax()]).format_times()[0]
            )
            self._print_message(f"{output.file}: the machine is stopped at {time_text}.")
        self._is_stopped = bool(is_stopped[-1]) if len(is_stopped) else self._is_stopped

    def _print_message(self, message: str, key: str | None = None) -> None:
        """Print ``message`` to standard error, unless one with the same ``key`` was printed."""
        if (key := key or message) not in self._messages:
            if len(self._messages) >= _MAX_MESSAGE_KEYS:
                self._messages.clear()
            self._messages.add(key)
            print(message, file=sys.stderr)

    def _print_error(self, message: str) -> None:
        self.error_count += 1
        self._print_message(f"faultshift: {message}")


def _print_line(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()
