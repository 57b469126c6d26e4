"""National Instruments TDMS files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from faultshift.io.channels import LazyChannel, format_spectrum_rejection
from faultshift.io.nested import UNIT_KEYS, find_nested_channels, find_text_field
from faultshift.io.time_units import find_time_unit


def open_tdms(path: Path, resources: ExitStack) -> Iterator[LazyChannel]:
    """Yield the channels of the TDMS file at ``path``, which ``resources`` closes."""
    from nptdms import TdmsFile

    file = resources.enter_context(TdmsFile.open(path))
    if file.file_status.incomplete_final_segment:
        raise EOFError("its last segment is truncated")
    yield from find_nested_channels(file.properties)
    name_counts = Counter(channel.name for group in file.groups() for channel in group.channels())
    for group in file.groups():
        yield from find_nested_channels({group.name: group.properties})
        for channel in group.channels():
            if channel.dtype.kind in "fiuM":
                properties = channel.properties
                yield LazyChannel(
                    channel.name
                    if name_counts[channel.name] == 1
                    else f"{group.name}.{channel.name}",
                    len(channel),
                    channel.__getitem__,
                    (group.name, channel.name),
                    # The format defines its timestamps to be in UTC.
                    "UTC" if channel.dtype.kind == "M" else find_text_field(properties, UNIT_KEYS),
                    _get_rate(properties),
                    rejection=_find_rejection(properties),
                )


def _get_rate(properties: Mapping[str, Any]) -> float | None:
    unit_seconds = find_time_unit("", properties.get("wf_xunit_string")) or 1
    step_seconds = properties.get("wf_increment", 0) * unit_seconds
    return 1 / step_seconds if step_seconds > 0 and step_seconds != 1 else None  # 1 is the default


def _find_rejection(properties: Mapping[str, Any]) -> str:
    name, unit = (str(properties.get(key, "")) for key in ("wf_xname", "wf_xunit_string"))
    if unit.casefold() in ("hz", "khz", "cpm") or name.casefold() in ("frequency", "order"):
        return format_spectrum_rejection(f"its x axis is {f'{name} {unit}'.strip()!r}")
    return ""
