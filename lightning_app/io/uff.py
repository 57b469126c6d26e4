"""Universal File Format: data set 58, a function at a node."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from faultshift.io.channels import LazyChannel, format_spectrum_rejection
from faultshift.io.limits import MAX_BYTES, check_limit
from faultshift.io.stated_rates import round_rate
from faultshift.io.time_units import find_time_unit

_WAVEFORM_FUNCTION_TYPES = (0, 1)  # general or unknown; time response
_SPECTRAL_ABSCISSA_TYPES = {18: "frequency", 19: "rpm", 20: "order"}


def open_uff(path: Path, resources: ExitStack) -> Iterator[LazyChannel]:
    """Yield one channel for each function in the UFF file at ``path``."""
    from pyuff import UFF

    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    file = UFF(str(path))
    for index in np.flatnonzero(file.get_dataset_types() == 58).tolist():
        record = file.read_datasets(index)
        samples = record["data"]
        if len(samples) < record["num_pts"]:
            raise EOFError("it is truncated: shorter than its header states")
        unit_seconds = find_time_unit("", record["abscissa_axis_units_lab"]) or 1
        seconds = record["x"] * unit_seconds
        step_seconds = record["abscissa_inc"] * unit_seconds * record["abscissa_spacing"]
        time_axis = LazyChannel("abscissa", len(seconds), seconds.__getitem__, unit="s")
        unit = record["ordinate_axis_units_lab"].strip()
        yield LazyChannel(
            f"{index}.{record['id1']}",
            len(samples),
            samples.__getitem__,
            (str(index), record["id1"]),
            unit=unit if unit not in ("", "NONE") else None,
            rate_hz=round_rate(1 / step_seconds) if step_seconds > 0 else None,
            time_axis=None if step_seconds > 0 else time_axis,
            role="signal",
            rejection=_find_rejection(record),
        )


def _find_rejection(record: Mapping[str, Any]) -> str:
    if record["func_type"] not in _WAVEFORM_FUNCTION_TYPES:
        return format_spectrum_rejection(f"its function type is {record['func_type']}")
    if abscissa := _SPECTRAL_ABSCISSA_TYPES.get(record["abscissa_spec_data_type"]):
        return format_spectrum_rejection(f"its abscissa is {abscissa}")
    if record["abscissa_axis_units_lab"].strip().casefold() == "hz":
        return format_spectrum_rejection("its abscissa is in Hz")
    if np.iscomplexobj(record["data"]):
        return format_spectrum_rejection("its values are complex")
    return ""
