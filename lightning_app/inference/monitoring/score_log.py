"""``monitor --scores``: a CSV file that grows by a line for each table row or vibration file."""

import csv
import io
import math
import os
from pathlib import Path

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.inference.monitoring.monitor import MonitorOutput
from faultshift.io.csv_output import escape_formula

_HEADER = b"file,row,time,score,alarm,state\n"


class ScoreLog:
    """Writes the scores. An existing file is used only if it is such a log.

    Args:
        path: The CSV file.
        size: The bytes of it to keep, or None for all. A crash can leave later lines, whose rows
            will be scored again.
    """

    def __init__(self, path: Path, size: int | None) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file():
            with path.open("rb") as file:
                if not _HEADER.startswith(file.read(len(_HEADER))):
                    raise FaultshiftError(
                        f"{path} exists, and is not a monitor's scores. Give another --scores."
                    )
            if size is not None and size < path.stat().st_size:
                os.truncate(path, size)
        self.path = path
        if not path.is_file() or not path.stat().st_size:
            path.write_bytes(_HEADER)

    def get_size(self) -> int:
        """Return the bytes in the file."""
        return self.path.stat().st_size

    def append_outputs(self, outputs: list[MonitorOutput]) -> None:
        """Add the lines of ``outputs``. The snapshots of one vibration file share one line."""
        if outputs and outputs[0].spectra is not None:
            files = {(output.file, int(output.rows[0])): output for output in outputs}
            for output in outputs:
                key = output.file, int(output.rows[0])
                files[key] = max(files[key], output, key=_rank_snapshot)
            outputs = list(files.values())
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        for output in outputs:
            states = {state: escape_formula(state) for state in set(output.states)}
            writer.writerows(
                zip(
                    [escape_formula(output.file)] * len(output.rows),
                    output.rows.tolist(),
                    output.times.format_times(),
                    map(_format_score, output.scores.tolist()),
                    output.is_alarm.astype(int).tolist(),
                    map(states.get, output.states),
                    strict=True,
                )
            )
        with self.path.open("ab") as file:
            file.write(text.getvalue().encode(errors="backslashreplace"))


def _format_score(score: float) -> str:
    return "" if math.isnan(score) else f"{score:.4f}"


def _rank_snapshot(output: MonitorOutput) -> tuple[bool, float]:
    return bool(output.is_alarm[0]), float(np.nan_to_num(output.scores[0], nan=-1))
