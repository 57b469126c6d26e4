"""One signal, saved by each format's own writer."""

import gzip
import tracemalloc
from pathlib import Path
from zipfile import ZipFile

import h5py
import numpy as np
import pandas as pd
import pytest
import pyuff
import soundfile
from nptdms import ChannelObject, TdmsWriter
from openpyxl import Workbook
from scipy.io import savemat

from faultshift import read_recording
from faultshift.core.errors import InputError
from faultshift.io import limits, parquet, reader, text
from faultshift.io.reader import iterate_blocks

RATE_HZ = 12_000
SIGNAL = np.random.default_rng(0).standard_normal(3000) / 8


def create_frame(signal):
    return pd.DataFrame({"Time (s)": np.arange(len(signal)) / RATE_HZ, "Accel": signal})


def write_hdf5(path, signal):
    with h5py.File(path, "w") as file:
        file.create_dataset("rig/run 1/acc", data=signal).attrs["sampling_rate"] = RATE_HZ


def write_mat73(path, signal):
    """As MATLAB does: a header block, transposed arrays, text as integers, cells as references."""
    with h5py.File(path, "w", userblock_size=512) as file:
        cell = file.create_dataset("#refs#/a", data=signal[None])
        file.create_dataset("rig/runs", data=[[cell.ref]], dtype=h5py.ref_dtype)
        file["rig/Fs"] = [[float(RATE_HZ)]]
        note = file.create_dataset("note", data=np.arange(99)[:, None] % 7)
        note.attrs["MATLAB_class"] = np.bytes_("char")
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_tdms(path, signal, **properties):
    with TdmsWriter(path) as writer:
        properties = properties or {"wf_increment": 1 / RATE_HZ}
        writer.write_segment([ChannelObject("rig", "acc", signal, properties)])


def write_uff(path, signal, **fields):
    fields = {
        "id1": "acc", "x": np.arange(len(signal)) / RATE_HZ, "abscissa_spacing": 1,
        "abscissa_spec_data_type": 17, "func_type": 1, **fields,
    }  # fmt: skip
    record = pyuff.prepare_58(
        binary=0, rsp_node=1, rsp_dir=1, ref_node=1, ref_dir=1, data=signal,
        ordinate_spec_data_type=12, orddenom_spec_data_type=0, **fields,
    )  # fmt: skip
    pyuff.UFF(path).write_datasets(record, "overwrite")


def write_timestamp_npz(path, signal):
    nanoseconds = (np.arange(len(signal)) * 1e9 / RATE_HZ).round().astype("timedelta64[ns]")
    np.savez(path, clock=np.datetime64("2024-01-31") + nanoseconds, acc=signal)


WRITERS = {
    "a.csv": lambda path, signal: create_frame(signal).to_csv(path),
    "a.log": lambda path, signal: create_frame(signal).to_csv(path, index=False),
    "2024.01.31.08.00.00": lambda path, signal: create_frame(signal).to_csv(path, sep="\t"),
    "a.csv.gz": lambda path, signal: create_frame(signal).to_csv(path),
    "a.xlsx": lambda path, signal: create_frame(signal).to_excel(path, startrow=2, startcol=1),
    "a.parquet": lambda path, signal: create_frame(signal).to_parquet(path),
    "a.mat": lambda path, signal: savemat(
        path, {"b": {"c": {"gs": signal}, "sr": RATE_HZ, "rate": 25}}
    ),
    "v73.mat": write_mat73,
    "a.wav": lambda path, signal: soundfile.write(path, signal, RATE_HZ, "PCM_24"),
    "rf64.wav": lambda path, signal: soundfile.write(path, signal, RATE_HZ, "FLOAT", format="RF64"),
    "a.flac": lambda path, signal: soundfile.write(path, signal, RATE_HZ, "PCM_24"),
    "a.npy": lambda path, signal: np.save(path, create_frame(signal).to_numpy()),
    "a.npz": lambda path, signal: np.savez_compressed(path, x=signal, fs=RATE_HZ),
    "timestamps.npz": write_timestamp_npz,
    "a.h5": write_hdf5,
    "a.tdms": write_tdms,
    "ms.tdms": lambda path, signal: write_tdms(
        path, signal, wf_increment=1 / 12, wf_xunit_string="ms"
    ),
    "a.uff": write_uff,
    "titled_time.uff": lambda path, signal: write_uff(path, signal, id1="Time"),
}
BINARY_NAMES = list(WRITERS)[3:]


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_samples_and_rate(name):
    WRITERS[name](name, SIGNAL)
    recording = read_recording(name)
    assert (recording.modality, recording.rate_hz) == ("vibration", pytest.approx(RATE_HZ))
    assert recording.gap_indices == ()
    np.testing.assert_allclose(recording.signal, SIGNAL[:, None], atol=1e-5)


@pytest.mark.parametrize("name", BINARY_NAMES)
def test_an_empty_or_truncated_file_is_rejected_by_name(name):
    WRITERS[name](name, SIGNAL)
    content = Path(name).read_bytes()
    for fraction in (0, 0.01, 0.6):
        Path(name).write_bytes(content[: int(fraction * len(content))])
        with pytest.raises(InputError, match=f"^{name}: "):
            read_recording(name)


@pytest.fixture
def _small_blocks(monkeypatch):
    monkeypatch.setattr(reader, "SEGMENT_COUNT", 3)
    monkeypatch.setattr(reader, "SEGMENT_LENGTH", 200)
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 5000)
    monkeypatch.setattr(parquet, "_BLOCK_ROWS", 100)


@pytest.mark.usefixtures("_small_blocks")
@pytest.mark.parametrize("name", ["a.npy", "a.wav", "a.h5", "a.tdms", "a.csv", "a.parquet"])
def test_a_long_recording_is_subsampled_from_end_to_end(name):
    WRITERS[name](name, SIGNAL)
    recording = read_recording(name, modality="vibration", subsample=True)
    assert recording.rate_hz == RATE_HZ
    assert len(recording.signal) < len(SIGNAL) / 3
    last_segment = recording.signal[recording.gap_indices[-1] :, 0]
    windows = np.lib.stride_tricks.sliding_window_view(SIGNAL, 20)
    start = abs(windows - last_segment[:20]).max(axis=1).argmin()
    assert start > len(SIGNAL) / 2
    np.testing.assert_allclose(last_segment, SIGNAL[start : start + len(last_segment)], atol=1e-5)


@pytest.mark.usefixtures("_small_blocks")
@pytest.mark.parametrize("name", ["a.npy", "a.csv", "a.parquet"])
def test_blocks_cover_every_sample_and_show_a_gap_at_their_boundary(name):
    frame = create_frame(SIGNAL).drop(range(1000, 1400))
    {"a.npy": lambda: np.save(name, frame), "a.csv": lambda: frame.to_csv(name, index=False)}.get(
        name, lambda: frame.to_parquet(name)
    )()
    blocks = list(iterate_blocks(name, block_samples=100))
    starts = np.cumsum([0, *(len(block.signal) for block in blocks)])
    assert np.diff(starts).max() == 100
    np.testing.assert_array_equal(np.vstack([block.signal for block in blocks])[:, 0], frame.Accel)
    gaps = [
        start + i for start, block in zip(starts, blocks, strict=False) for i in block.gap_indices
    ]
    assert gaps == list(read_recording(name).gap_indices) == [1000]


def test_blocks_of_a_long_file_need_no_more_memory_than_a_few_blocks():
    soundfile.write("a.wav", np.tile(SIGNAL, 700), RATE_HZ, "FLOAT")  # 8.4 MB
    tracemalloc.start()
    sample_count = sum(len(block.signal) for block in iterate_blocks("a.wav", block_samples=2**15))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sample_count == 2_100_000
    assert peak_bytes < 2e6


def test_several_signals_are_read_together_or_by_name():
    create_frame(SIGNAL).assign(**{"Fan [m/s2]": -SIGNAL, "RPM": 1800}).to_csv("a.csv", index=False)
    recording = read_recording("a.csv")
    assert (recording.channels, recording.units) == (("Accel", "Fan [m/s2]"), (None, "m/s2"))
    assert read_recording("a.csv", channel=" FAN;accel").channels == ("Fan [m/s2]", "Accel")
    with pytest.raises(InputError, match=r"2 signals \(Accel, Fan \[m/s2\]\)"):
        read_recording("a.csv", multichannel=False)
    recording = read_recording("a.csv", channel="fan", tachometer="rpm")
    np.testing.assert_array_equal(recording.signal[:, 0], -SIGNAL)
    assert set(recording.tachometer) == {1800}
    soundfile.write("a.wav", np.column_stack([SIGNAL, -SIGNAL]), RATE_HZ, "FLOAT")
    np.testing.assert_allclose(read_recording("a.wav", channel=1).signal[:, 0], -SIGNAL, atol=1e-6)


def test_each_signal_has_its_own_rate_and_a_channel_is_a_whole_word():
    savemat("a.mat", {"ch1": {"x": SIGNAL, "fs": RATE_HZ}, "ch10": {"x": SIGNAL, "fs": 25_600}})
    rates = [read_recording("a.mat", channel=name).rate_hz for name in ("ch1", "ch10")]
    assert rates == [RATE_HZ, 25_600]
    with pytest.raises(InputError, match="0 match"):
        read_recording("a.mat", channel="ch")
    with pytest.raises(InputError, match="differ in length or rate"):
        read_recording("a.mat")


def test_a_rate_that_the_file_contradicts_is_rejected():
    np.savez("a.npz", x=SIGNAL, t=np.arange(3000) / RATE_HZ, fs=48_000)
    with pytest.raises(InputError, match="states 48000 Hz, but its times give 12000"):
        read_recording("a.npz")
    assert read_recording("a.npz", rate=48_000).rate_hz == 48_000
    with pytest.raises(InputError, match="Correct the `rate`"):
        read_recording("a.npz", rate=20_000)


def test_the_rate_of_another_hdf5_data_set_does_not_count():
    with h5py.File("a.h5", "w") as file:
        file.attrs["empty"] = h5py.Empty("f8")
        file.create_dataset("acc", data=SIGNAL).attrs.update(dt=1 / RATE_HZ, units="g")
        file.create_dataset("current", data=SIGNAL[:500]).attrs["fs"] = 1000
        file["sound"] = SIGNAL
    recording = read_recording("a.h5", channel="acc")
    assert (recording.rate_hz, recording.units) == (pytest.approx(RATE_HZ), ("g",))
    with pytest.raises(InputError, match="no rate"):
        read_recording("a.h5", channel="sound")


def test_an_hdf5_dimension_scale_is_the_time_axis():
    with h5py.File("a.h5", "w") as file:
        file["acc"], file["axis"] = SIGNAL, np.arange(3000) / 12
        file["axis"].make_scale()
        file["axis"].attrs["units"] = "ms"
        file["acc"].dims[0].attach_scale(file["axis"])
    assert read_recording("a.h5").rate_hz == RATE_HZ


def test_a_link_to_another_file_is_not_followed():
    write_hdf5("other.h5", SIGNAL)
    with h5py.File("a.h5", "w") as file:
        file["link"] = h5py.ExternalLink("other.h5", "/")
    with pytest.raises(InputError, match="no signal"):
        read_recording("a.h5")


def test_a_struct_is_selected_by_its_name_field():
    fields = [("Name", object), ("Data", object), ("Unit", object)]
    channels = np.array([("force", SIGNAL[:300], "N"), ("drive_end", SIGNAL, "g")], fields)
    times = np.array([("", np.arange(300) / 1200, ""), ("", np.arange(3000) / RATE_HZ, "")], fields)
    savemat("a.mat", {"run": {"X": times, "Y": channels}})
    for name in ("drive_end", "run.Y.1.Data"):
        recording = read_recording("a.mat", channel=name)
        assert (recording.channels, recording.units) == (("drive_end",), ("g",))
        assert recording.rate_hz == RATE_HZ


def test_a_version_7_3_struct_array_is_selected_by_its_name_field():
    with h5py.File("a.h5", "w") as file:
        references = {"Name": [], "Data": []}
        for name, signal in (("fan", -SIGNAL), ("drive", SIGNAL)):
            letters = file.create_dataset(f"#refs#/{name}", data=[[ord(char)] for char in name])
            letters.attrs["MATLAB_class"] = np.bytes_("char")
            references["Name"].append([letters.ref])
            references["Data"].append([file.create_dataset(f"#refs#/{name}1", data=[signal]).ref])
        for field, items in references.items():
            file.create_dataset(f"channels/{field}", data=items, dtype=h5py.ref_dtype)
        file["channels"].attrs["MATLAB_class"] = np.bytes_("struct")
    np.testing.assert_array_equal(read_recording("a.h5", RATE_HZ, "drive").signal[:, 0], SIGNAL)


def test_a_matlab_string_beside_the_signal_is_ignored():
    def pack_element(kind, data):
        return np.array([kind, len(data)], "<u4").tobytes() + data + bytes(-len(data) % 8)

    def pack_integers(kind, *values):
        return pack_element(kind, np.array(values, "<u4").tobytes())

    savemat("a.mat", {"acc": SIGNAL, "fs": RATE_HZ})
    metadata = pack_integers(6, 13, 0) + pack_integers(5, 6, 1) + pack_element(1, b"")
    metadata += pack_integers(6, 0xDD000000, 2, 1, 1, 1, 1)
    names = b"".join(pack_element(1, name) for name in (b"note", b"MCOS", b"string"))
    with Path("a.mat").open("ab") as file:  # array class 17 is an opaque object
        file.write(pack_element(14, pack_integers(6, 17, 0) + names + pack_element(14, metadata)))
    assert read_recording("a.mat").channels == ("acc",)


def test_an_uneven_uff_abscissa_shows_its_gap():
    write_uff(
        "a.uff", SIGNAL, x=np.arange(3000) / 4096 + (np.arange(3000) >= 999), abscissa_spacing=0
    )
    recording = read_recording("a.uff")
    assert (recording.rate_hz, recording.gap_indices) == (4096, (999,))


SPECTRUM, FREQUENCIES = abs(SIGNAL), np.arange(3000) / 2


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.tdms", lambda path: write_tdms(path, SPECTRUM, wf_increment=0.5, wf_xunit_string="Hz")),
        ("a.uff", lambda path: write_uff(path, SPECTRUM, abscissa_spec_data_type=18)),
        ("psd.uff", lambda path: write_uff(path, SPECTRUM, func_type=9)),
        ("a.mat", lambda path: savemat(path, {"f": FREQUENCIES, "amplitude": SPECTRUM})),
        ("a.npz", lambda path: np.savez(path, psd=SPECTRUM)),
        (
            "a.csv",
            lambda path: pd.Series(SPECTRUM, FREQUENCIES, name="g").to_csv(
                path, index_label="X [Hz]"
            ),
        ),
    ],
)
@pytest.mark.parametrize("rate", [None, RATE_HZ])
def test_a_spectrum_is_rejected(name, write, rate):
    write(name)
    with pytest.raises(InputError, match="a spectrum, not a waveform"):
        read_recording(name, rate)


def test_arrays_and_data_frames_are_read_as_files_are():
    for source in (SIGNAL, SIGNAL.tolist(), SIGNAL[None], pd.Series(SIGNAL)):
        np.testing.assert_array_equal(read_recording(source, RATE_HZ).signal[:, 0], SIGNAL)
    assert read_recording(np.column_stack([SIGNAL] * 3), RATE_HZ).signal.shape == (3000, 3)
    assert read_recording(create_frame(SIGNAL).set_index("Time (s)")).rate_hz == RATE_HZ
    with pytest.raises(InputError, match="sample 8 is nan"):
        read_recording(np.where(np.arange(3000) == 7, np.nan, SIGNAL), RATE_HZ)


def write_cycle(path):
    with h5py.File(path, "w") as file:
        file["self"] = file


def write_unallocated(path, shape):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", shape, "f4", chunks=(64,) * len(shape))


def write_distant_cell(path):
    workbook = Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(path)


def write_sparse_file(path):
    with Path(path).open("wb") as file:
        file.truncate(int(limits.MAX_BYTES) + 1)


def write_oversized_member(path):
    with ZipFile(path, "w") as archive:
        archive.writestr("x.npy", b"0")
        archive.infolist()[0].file_size = 10**12


def write_wide_table(path):
    Path(path).write_bytes(gzip.compress(b"a," * 5000 + b"\n" + (b"1," * 5000 + b"\n") * 1300, 1))


@pytest.mark.parametrize(
    ("name", "write", "unit"),
    [
        ("a.h5", write_cycle, "levels of nesting"),
        ("a.h5", lambda path: write_unallocated(path, (10**12,)), "bytes"),
        ("a.h5", lambda path: write_unallocated(path, (10**6, 10**6)), "channels"),
        ("a.xlsx", write_distant_cell, "cells"),
        ("a.csv", write_sparse_file, "bytes"),
        ("a.csv.gz", write_wide_table, "columns"),
        ("a.npz", write_oversized_member, "bytes unpacked"),
    ],
)
def test_input_past_a_limit_is_rejected_within_a_memory_cap(name, write, unit, start_cli_process):
    write(name)
    process = start_cli_process(["inspect", name], {"RLIMIT_DATA": 2**31, "RLIMIT_CPU": 20})
    assert process.wait() == 1
    assert f"{unit}, the limit. Split it." in process.errors
