import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal as scipy_signal

import faultshift
from faultshift.cli import main
from faultshift.core.recording import Modality, Recording
from faultshift.datasets.bearing_simulator import Machine, apply_modal_response
from faultshift.datasets.random_machines import simulate_random_recording
from faultshift.inference.rule import diagnose_blocks
from faultshift.inference.streaming import iterate_segments
from faultshift.physics.bearings import CATALOG, DEFECTS, BearingGeometry

RATE_HZ = 12_000
SECONDS = np.arange(3 * RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).standard_normal(len(SECONDS))


def diagnose(samples, rpm=1800, bearing="6205", rate=RATE_HZ, **options):
    return faultshift.diagnose(samples, rate=rate, rpm=rpm, bearing=bearing, **options)


def create_impacts(frequency_hz):
    return apply_modal_response(np.diff(np.floor(SECONDS * frequency_hz), prepend=0), Machine(), 0)


@pytest.mark.parametrize("state", ["healthy", *DEFECTS, "inner_race+outer_race", "inner_race+ball"])
@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_the_state_and_the_speed_are_found_with_rpm_ten_percent_off(simulated, state, factor):
    diagnosis = diagnose(1e-6 * simulated(state, rpm=1530) + 5, rpm=1530 * factor)
    assert (diagnosis.verdict, diagnosis.rpm_source) == (state, "signal")
    assert diagnosis.rpm == pytest.approx(1530, rel=0.004)


@pytest.mark.parametrize("state", ["inner_race", "outer_race"])
def test_a_defect_within_two_percent_of_a_shaft_harmonic_is_found(simulated, state):
    assert (
        diagnose(simulated(state, rpm=1700, bearing=CATALOG["6203"]), 1700, "6203").verdict == state
    )


@pytest.mark.parametrize(
    "profile", [{"speed_ramp": 0.1}, {"speed_drift": 0.04, "drift_period_seconds": 3}]
)
@pytest.mark.parametrize("state", ["healthy", *DEFECTS])
def test_a_varying_speed_is_tracked_without_a_tachometer(simulated, state, profile):
    diagnosis = diagnose(simulated(state, rpm=1530, **profile), rpm=1480)
    assert diagnosis.verdict == state
    assert diagnosis.rpm == pytest.approx(1530, rel=0.005)
    assert "order-tracked" in diagnosis.notes[0]


def test_a_tachometer_replaces_rpm_on_a_steep_ramp(simulated):
    pulses = Machine(rpm=1200, speed_ramp=0.4).compute_revolutions(len(SECONDS)) % 1 < 0.1
    table = pd.DataFrame(
        {"x": simulated("inner_race", rpm=1200, speed_ramp=0.4), "tach": 5.0 * pulses}
    )
    diagnosis = diagnose(table, rpm=None, tachometer="tach")
    assert (diagnosis.verdict, diagnosis.rpm_source) == ("inner_race", "tachometer")
    assert diagnosis.rpm == pytest.approx(1200, rel=0.002)


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ("healthy", "healthy"),
        ("inner_race", "inner_race"),
        ("outer_race", "outer_race"),
        ("ball", "bearing_fault"),
    ],
)
def test_with_no_geometry_a_race_is_named_by_its_sidebands(simulated, state, expected):
    samples = simulated(state, rpm=1530, bearing=BearingGeometry(12, 0.13, 1))
    assert diagnose(samples, rpm=1450, bearing=None).verdict == expected


@pytest.mark.parametrize(
    ("frequency_hz", "rpm", "bearing"), [(100, 1674, "6205"), (3 * 29, 29 * 60, "6203")]
)
def test_mains_or_shaft_impacts_at_a_fault_frequency_give_unknown(
    simulated, frequency_hz, rpm, bearing
):
    diagnosis = diagnose(simulated("healthy", rpm=rpm) + create_impacts(frequency_hz), rpm, bearing)
    assert diagnosis.verdict == "unknown"
    assert "falls on a" in diagnosis.reason


def test_shaft_impacts_are_no_fault_of_a_bearing_with_whole_orders(simulated):
    samples = simulated("healthy", rpm=1740) + create_impacts(3 * 29)
    assert diagnose(samples, 1740, "bpfo=2.998,bpfi=5.002,bsf=1.871,ftf=0.375").verdict == "unknown"


@pytest.mark.parametrize("order", [0.2, 0.398, 0.61])
def test_the_harmonics_of_slow_impacts_are_no_bearing_fault(simulated, order):
    assert diagnose(simulated("healthy") + 3 * create_impacts(order * 30)).verdict == "unknown"


def test_bursts_near_twice_bsf_that_repeat_at_the_cage_frequency_are_a_ball_fault(simulated):
    rng = np.random.default_rng(0)
    times = np.arange(0, 2.9, 1 / (0.398 * 30))[:, None] + np.arange(3) / (4.71 * 30)
    times += rng.uniform(0, 0.012, (len(times), 1))
    force = np.bincount((times.ravel() * RATE_HZ).astype(int), minlength=len(SECONDS))
    diagnosis = diagnose(simulated("healthy") + apply_modal_response(force, Machine(), 0))
    assert diagnosis.verdict == "ball"
    assert "FTF" in diagnosis.reason


def test_a_fault_of_another_bearing_is_unexplained(simulated):
    diagnosis = diagnose(simulated("outer_race", bearing=BearingGeometry(16, 0.1, 1)))
    assert (diagnosis.verdict, "unexplained" in diagnosis.reason) == ("unknown", True)


def test_frequent_random_impacts_rule_out_healthy(simulated):
    force = np.random.default_rng(0).random(len(SECONDS)) < 40 / RATE_HZ
    diagnosis = diagnose(simulated("healthy") + apply_modal_response(force, Machine(), 0))
    assert (diagnosis.verdict, "frequent impacts" in diagnosis.reason) == ("unknown", True)


@pytest.mark.parametrize("band_hz", [(20, 3000), (900, 1000), (40, 50)])
@pytest.mark.parametrize("hum", [0, 3])
def test_filtered_or_humming_noise_is_not_healthy(band_hz, hum):
    samples = scipy_signal.sosfilt(
        scipy_signal.butter(2, band_hz, "band", fs=RATE_HZ, output="sos"), NOISE
    )
    samples += (
        hum * samples.std() * sum(np.sin(2 * np.pi * 50.05 * n * SECONDS) / n for n in range(1, 8))
    )
    assert diagnose(samples, rpm=1480).verdict == "unknown"


def test_healthy_needs_enough_revolutions(simulated):
    assert diagnose(simulated("healthy", 17 / 30)).verdict == "healthy"
    assert "too few" in diagnose(simulated("healthy", 15 / 30)).reason


def test_healthy_needs_enough_bandwidth(simulated):
    samples = simulated("healthy")
    assert diagnose(scipy_signal.decimate(samples, 3), rate=4000).verdict == "healthy"
    assert "wider bandwidth" in diagnose(scipy_signal.decimate(samples, 6), rate=2000).reason
    filtered = scipy_signal.sosfilt(scipy_signal.butter(8, 400, fs=RATE_HZ, output="sos"), samples)
    assert "wider bandwidth" in diagnose(filtered).reason


@pytest.mark.parametrize("start_seconds", [0, 13.3, 22])
def test_ten_seconds_of_a_fault_are_found_anywhere(simulated, start_seconds):
    machine = {"rate_hz": 6000, "resonances_hz": (2000,)}
    samples, start = simulated("healthy", 32, **machine), round(start_seconds * 6000)
    samples[start : start + 60_000] = simulated("outer_race", 10, **machine)
    diagnosis = diagnose(samples, rate=6000)
    assert diagnosis.verdict == "outer_race"
    assert start_seconds - 5 < diagnosis.segment.start_seconds < start_seconds + 10
    assert "of 6 segments" in diagnosis.notes[0]


def test_segments_hold_every_sample_once_and_span_no_gap():
    def create_block(start, stop, gap_indices=()):
        return Recording(
            path="a",
            signal=np.arange(start, stop),
            rate_hz=100,
            modality=Modality.VIBRATION,
            rpm=1800,
            gap_indices=gap_indices,
        )

    blocks = [
        create_block(0, 700),
        create_block(700, 1900, (1000,)),
        create_block(1900, 2000, (0,)),
    ]
    actual = [
        (seconds, *segment.signal[[0, -1], 0]) for seconds, segment in iterate_segments(blocks)
    ]
    assert actual == [
        (0, 0, 499),
        (5, 500, 999),
        (10, 1000, 1699),
        (17, 1700, 1899),
        (19, 1900, 1999),
    ]


def test_a_standstill_in_a_healthy_recording_is_a_caveat(simulated):
    running = Recording(
        path="a",
        signal=simulated("healthy"),
        rate_hz=RATE_HZ,
        modality=Modality.VIBRATION,
        rpm=1800,
    )
    diagnosis = diagnose_blocks([running, replace(running, signal=NOISE, gap_indices=(0,))])
    assert (diagnosis.verdict, diagnosis.caveat) == (
        "healthy",
        "50% of the recording could not be assessed",
    )


@pytest.mark.parametrize(
    ("healthy_count", "verdict", "caveat"),
    [(3, "unknown", ""), (10, "healthy", "1 of 11 segments are weakly suspect")],
)
def test_a_rare_suspect_segment_is_only_a_caveat(simulated, healthy_count, verdict, caveat):
    samples = simulated("healthy", 1)
    force = np.random.default_rng(0).random(RATE_HZ) < 40 / RATE_HZ
    healthy = Recording(
        path="a",
        signal=samples,
        rate_hz=RATE_HZ,
        modality=Modality.VIBRATION,
        rpm=1800,
        gap_indices=(0,),
    )
    suspect = replace(healthy, signal=samples + apply_modal_response(force, Machine(), 0))
    diagnosis = diagnose_blocks([*[healthy] * healthy_count, suspect])
    assert (diagnosis.verdict, diagnosis.caveat) == (verdict, caveat)


def test_several_channels_give_one_verdict_and_the_channel_that_shows_it_most(simulated):
    healthy, faulty = simulated("healthy", seed=1), simulated("outer_race")
    table = pd.DataFrame(
        {"x": 100 * healthy, "y": 10 * (healthy + 0.3 * faulty), "z": faulty, "w": 0.0}
    )
    diagnosis = diagnose(table, channel=["x", "y", "z", "w"])
    assert (diagnosis.verdict, diagnosis.channel) == ("outer_race", "z")
    diagnosis = diagnose(table, channel="x,w")
    assert (diagnosis.verdict, diagnosis.caveat) == ("healthy", "channel w could not be assessed")


@pytest.mark.parametrize(("group", "zone"), [(None, None), ("2-rigid", "D")])
def test_a_high_level_shows_beside_a_healthy_bearing(simulated, group, zone):
    samples = simulated("healthy", rpm=1770) + 2 * np.sin(2 * np.pi * 29.5 * SECONDS)
    diagnosis = diagnose(pd.DataFrame({"x (m/s^2)": 9.80665 * samples}), machine_group=group)
    assert (diagnosis.verdict, diagnosis.levels["zone"]) == ("healthy", zone)
    assert diagnosis.levels["amplitude_1x_mm_s"] == pytest.approx(105.8, rel=0.03)
    assert "zone D" in diagnosis.caveat
    assert "balance" in diagnosis.action


@pytest.mark.parametrize(("frequency_hz", "expected_mm_s"), [(25, 62.43), (30, 52.03), (50, 31.22)])
def test_a_noiseless_sinusoid_gives_its_own_speed_and_amplitude(frequency_hz, expected_mm_s):
    diagnosis = diagnose(np.sin(2 * np.pi * frequency_hz * SECONDS), 60 * frequency_hz, unit="g")
    assert diagnosis.rpm == pytest.approx(60 * frequency_hz, rel=0.001)
    assert diagnosis.levels["amplitude_1x_mm_s"] == pytest.approx(expected_mm_s, rel=0.002)
    assert diagnosis.verdict == "unknown"


def test_levels_need_a_unit(simulated):
    assert diagnose(simulated("healthy", 1)).levels is None


def test_confidence_matches_the_frequency_of_right_verdicts_on_new_random_machines():
    rng, counts, confidences = np.random.default_rng(7), Counter(), []
    for state in ["healthy"] * 30 + [*DEFECTS] * 10:
        recording = simulate_random_recording(state, 1.5, rng)
        diagnosis = diagnose(recording.signal, recording.rpm, recording.bearing, recording.rate_hz)
        if diagnosis.verdict != "unknown":
            counts[diagnosis.verdict == "healthy", diagnosis.verdict == state] += 1
            confidences.append(diagnosis.confidence)
    assert counts[False, False] <= 1
    assert min(counts[True, True], counts[False, True]) >= 18
    assert np.mean(confidences) == pytest.approx(
        (counts[True, True] + counts[False, True]) / counts.total(), abs=0.08
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rate=12000"], "--rpm or a --tachometer"),
        (["--rpm=1800"], "has no rate"),
        (["--rpm=1800", "--bearing=6210", "--rate=12000"], "Give its geometry"),
        (["--rpm=18", "--rate=12000"], "a.npy is too short"),
        (["--rpm=1800", "--rate=120"], "Check --rpm and --rate"),
        (["--rpm=nan", "--rate=12000"], "above 0"),
        (["--rpm=1800", "--rate=-1"], "above 0"),
        (["--rpm=1800", "--rate=12000", "--unit=V"], "unit is 'V'"),
        (["--rpm=1800", "--rate=12000", "--machine-group=2"], "2-rigid"),
    ],
)
def test_an_invalid_option_is_rejected_with_its_remedy(simulated, assert_cli_error, options, cause):
    np.save("a.npy", simulated("healthy"))
    assert cause in assert_cli_error(main(["diagnose", "a.npy", *options]))


def test_the_command_imports_neither_torch_nor_pandas(simulated):
    np.save("a.npy", simulated("ball"))
    code = "import sys; from faultshift.cli import main; main()"
    code += "; assert not {'torch', 'pandas'} & set(sys.modules)"
    arguments = [
        "diagnose",
        "a.npy",
        "--rate=12000",
        "--rpm=1750",
        "--bearing=6205",
        "--unit=g",
        "--json",
    ]
    (result,) = json.loads(subprocess.check_output([sys.executable, "-c", code, *arguments]))
    assert (result["file"], result["verdict"], round(result["rpm"], -1)) == ("a.npy", "ball", 1800)
    assert result["levels"]["kurtosis"] > 3
