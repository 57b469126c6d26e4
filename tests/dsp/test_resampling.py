import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from faultshift.core.recording import Annotation, Modality, Recording
from faultshift.dsp.resampling import resample_recording

SEEDED = settings(max_examples=50, derandomize=True, deadline=None, database=None)


@SEEDED
@given(rate_hz=st.integers(1500, 60_000), tone_hz=st.floats(10, 300))
def test_resampling_keeps_a_tone_below_nyquist_and_removes_one_that_would_alias(rate_hz, tone_hz):
    seconds = np.arange(rate_hz) / rate_hz
    tones = np.sin(2 * np.pi * tone_hz * seconds) + np.sin(2 * np.pi * 730 * seconds)
    recording = Recording(modality=Modality.VIBRATION, path="", signal=tones, rate_hz=rate_hz)
    actual = resample_recording(recording, 1000).signal[:, 0]
    assert abs(len(actual) - 1000) <= 2
    spectrum = abs(np.fft.rfft(actual[:990] * np.blackman(990), 16_000)) / 208
    assert spectrum.argmax() / 16 == pytest.approx(tone_hz, abs=0.5)
    assert spectrum.max() == pytest.approx(1, abs=0.02)
    assert tone_hz > 260 or spectrum[270 * 16] < 0.01


@SEEDED
@given(
    up=st.integers(1, 40),
    down=st.integers(41, 200),
    is_upsampled=st.booleans(),
    row_count=st.integers(2, 900),
    padding=st.sampled_from([(Modality.VIBRATION, "constant"), (Modality.PROCESS, "edge")]),
)
def test_resampling_equals_scipy(up, down, is_upsampled, row_count, padding):
    up, down = (down, up) if is_upsampled else (up, down)
    signal = np.random.default_rng(row_count).normal(5, 1, (row_count, 2))
    recording = Recording(
        modality=padding[0], path="", signal=signal, rate_hz=down, channels=("x", "y")
    )
    mean = signal.mean(axis=0)
    expected = mean + resample_poly(signal - mean, up, down, padtype=padding[1])
    np.testing.assert_allclose(resample_recording(recording, up).signal, expected, atol=1e-9)


def test_process_with_one_variable_keeps_its_level_up_to_both_ends():
    recording = Recording(modality=Modality.PROCESS, path="", signal=np.full(200, 500.0), rate_hz=1)
    np.testing.assert_allclose(resample_recording(recording, 0.5).signal, 500, rtol=1e-3)


@SEEDED
@given(first=st.integers(5, 200), second=st.integers(5, 200), factor=st.sampled_from([1.5, 2, 6]))
def test_resampling_mixes_no_samples_or_labels_across_a_gap(first, second, factor):
    recording = Recording(
        modality=Modality.PROCESS,
        path="",
        signal=np.repeat([[1.0, 2], [50, 60]], [first, second], axis=0),
        rate_hz=factor,
        channels=("x", "y"),
        gap_indices=(first,),
        annotations=(Annotation(0, first, "a"), Annotation(first, first + second, "b")),
    )
    recording = resample_recording(recording, 1)
    for label, level in (("a", 1), ("b", 50)):
        ((start, stop),) = recording.find_label_intervals(label)
        np.testing.assert_allclose(recording.signal[start:stop, 0], level)
