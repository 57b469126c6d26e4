"""``make reproduce-rule``: verdicts with no model, on real and simulated recordings.

With ``--calibrate``, it instead measures the confidences on simulated machines, and stores them.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import measure_command, print_table, use_temporary_directory
from scipy import signal

import faultshift
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Modality, Recording
from faultshift.datasets import cwru, hit_sm, ims, mfpt, uestc
from faultshift.datasets.bearing_simulator import Machine, simulate_vibration
from faultshift.datasets.download import fetch_files
from faultshift.datasets.random_machines import simulate_random_recording
from faultshift.inference.diagnosis import Diagnosis
from faultshift.inference.rule_confidence import CALIBRATION_PATH, get_evidence_class
from faultshift.physics.bearings import CATALOG, DEFECTS, Bearing, DataSheetBearing
from faultshift.physics.findings import UNNAMED_FAULT

SPEED_ERRORS = (-0.1, -0.05, -0.03, 0.03, 0.05, 0.1)
OUTCOMES = ("Right", "`bearing_fault`", "`unknown`", "Missed", "Wrong")
CALIBRATION_COUNT, SIMULATION_COUNT = 2000, 300
IMS_HEALTHY, IMS_FAULTY = slice(528 // 8), slice(600 // 8, None)


class Result(NamedTuple):
    """The true ``label`` of the recording at ``path``, and its diagnosis."""

    path: str
    label: str | None
    verdict: str
    confidence: float
    rpm: float

    @property
    def outcome(self) -> str:
        """One of ``OUTCOMES``. A fault that is called healthy is missed."""
        if self.verdict == self.label:
            return "Right"
        if self.verdict == UNKNOWN or (self.verdict == UNNAMED_FAULT and self.label != "healthy"):
            return f"`{self.verdict}`"
        return "Missed" if self.verdict == "healthy" else "Wrong"


def diagnose_recording(recording: Recording) -> Diagnosis:
    """Diagnose ``recording`` through the public function."""
    return faultshift.diagnose(
        recording.signal, rate=recording.rate_hz, rpm=recording.rpm, bearing=recording.bearing
    )


def diagnose_all(recordings: Iterable[Recording]) -> list[Result]:
    """Return the result for each of ``recordings``."""
    results = []
    for recording in recordings:
        diagnosis = diagnose_recording(recording)
        results.append(
            Result(
                recording.path,
                recording.label,
                diagnosis.verdict,
                diagnosis.confidence,
                diagnosis.rpm,
            )
        )
    return results


def create_recording(
    path: str,
    samples: np.ndarray,
    rate_hz: float,
    label: str,
    rpm: float = 1797,
    bearing: Bearing = CATALOG["6205"],
) -> Recording:
    """Return one channel of vibration as a recording."""
    return Recording(
        path=path,
        signal=samples,
        rate_hz=rate_hz,
        modality=Modality.VIBRATION,
        label=label,
        rpm=rpm,
        bearing=bearing,
    )


def replace_signal(recording: Recording, samples: np.ndarray) -> Recording:
    """Return ``recording`` with ``samples`` in place of its signal."""
    return replace(recording, signal=samples, annotations=())


def load_rig_recordings() -> Iterator[Recording]:
    """Yield CWRU, HIT-SM and MFPT, with CWRU's healthy files at their own rate."""
    for recording in cwru.load_all_recordings():
        if recording.label == "healthy":
            (path,) = fetch_files([recording.path])
            original = faultshift.read_recording(
                path, cwru.HEALTHY_RATE_HZ, f"X{int(path.stem):03}_DE_time"
            )
            yield replace(replace_signal(recording, original.signal), rate_hz=original.rate_hz)
        else:
            yield recording
    yield from (*hit_sm.load_all_recordings(), *mfpt.load_all_recordings())


def load_gearbox() -> list[Recording]:
    """Return the four channels of a healthy gearbox. 6205 is assumed for its bearings."""
    (path,) = fetch_files(["gearbox/h30hz50.csv"])
    channels = faultshift.read_recording(path, 12_800).signal.T
    return [
        create_recording(f"{path.name}#{index}", samples, 12_800, "healthy", 1782)
        for index, samples in enumerate(channels)
    ]


def load_field_bearing() -> Recording:
    """Return a faulty wind-turbine bearing, with the speed and orders that its file states."""
    (path,) = fetch_files(["mfpt_field/IntermediateSpeedBearing.mat"])
    bearing = DataSheetBearing(bpfo=8.2, bpfi=10.72, bsf=3.84, ftf=0.436)
    samples = faultshift.read_recording(path, 48_828, "gs").signal
    return create_recording(path.name, samples, 48_828, UNNAMED_FAULT, 379.7, bearing)


def vary_settings(recording: Recording) -> Iterator[Recording]:
    """Yield ``recording`` as it is, with each speed error, and with no geometry."""
    yield from (replace(recording, rpm=recording.rpm * (1 + error)) for error in (0, *SPEED_ERRORS))
    yield replace(recording, bearing=None)


def resample_to_ramp(recording: Recording) -> Recording:
    """Sweep the speed between -10% and +10% in 4 s, or in all of a shorter recording."""
    sample_count, upsampling = len(recording.signal), 8
    sweep_length = min(sample_count, 4 * recording.rate_hz)
    speed = 1 + 0.1 * signal.sawtooth(np.pi * np.arange(sample_count) / sweep_length, 0.5)
    positions = np.cumsum(speed)
    upsampled = signal.resample_poly(recording.signal[:, 0], upsampling, 1)
    times = np.arange(len(upsampled)) / upsampling
    return replace_signal(
        recording, np.interp(positions[positions < sample_count - 1], times, upsampled)
    )


def simulate_noise(count: int) -> Iterator[Recording]:
    """Yield colored, filtered and humming noise, with no machine in it."""
    rng, times = np.random.default_rng(0), np.arange(48_000) / 12_000
    for index in range(count):
        spectrum = np.fft.rfft(rng.standard_normal(len(times)))
        samples = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** rng.uniform(0, 1))
        if index % 2:
            low_hz = rng.uniform(20, 2500)
            sos = signal.butter(
                rng.integers(1, 6),
                [low_hz, low_hz * rng.uniform(1.05, 2)],
                "band",
                fs=12_000,
                output="sos",
            )
            samples = signal.sosfilt(sos, samples)
        if index % 3 == 0:
            phases = 2 * np.pi * rng.choice([50, 60]) * rng.uniform(0.998, 1.002) * times
            hum = sum(np.sin(n * phases + n**2) / n for n in range(1, rng.integers(2, 20)))
            samples += samples.std() * 10 ** rng.uniform(-1, 1) * hum
        yield create_recording("noise", samples, 12_000, UNKNOWN, rng.uniform(600, 3600))


def simulate_brief_faults(count: int) -> Iterator[Recording]:
    """Yield 600 s of a healthy machine, with 10 s of a fault at a random time."""
    rng, machine = np.random.default_rng(0), Machine(defect_mm=0.8)
    healthy = simulate_vibration(machine, "healthy", 600, rng).astype(np.float32)
    for index in range(count):
        state, samples = DEFECTS[index % len(DEFECTS)], healthy.copy()
        fault = simulate_vibration(machine, state, 10, rng)
        start = rng.integers(len(samples) - len(fault))
        samples[start : start + len(fault)] = fault
        yield create_recording("brief fault", samples, machine.rate_hz, state, machine.rpm)


def simulate_machines(count: int, seed: int) -> Iterator[Recording]:
    """Yield random machines, half of them healthy, with the speed up to 10% off.

    A quarter have no geometry, and a quarter a speed ramp.
    """
    rng = np.random.default_rng(seed)
    states = ["healthy"] * 10 + [*DEFECTS] * 3 + ["inner_race+outer_race"]
    for index in range(count):
        ramp = rng.uniform(-0.1, 0.1) * (rng.random() < 0.25)
        recording = simulate_random_recording(
            states[index % len(states)], rng.choice([1.5, 2, 4]), rng, ramp
        )
        bearing = recording.bearing if rng.random() > 0.25 else None
        yield replace(recording, rpm=recording.rpm * rng.uniform(0.92, 1.08), bearing=bearing)


def calibrate_confidence() -> None:
    """Count the right verdicts in each evidence class, and write them to the package."""
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for recording in simulate_machines(CALIBRATION_COUNT, seed=1):
        diagnosis = diagnose_recording(recording)
        if evidence_class := get_evidence_class(diagnosis.segment):
            counts[evidence_class][0] += is_confirmed(diagnosis.verdict, recording.label)
            counts[evidence_class][1] += 1
    lines = [f"  {json.dumps(name)}: {pair}" for name, pair in sorted(counts.items())]
    CALIBRATION_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    print(CALIBRATION_PATH.read_text("utf-8"))


def is_confirmed(verdict: str, label: str | None) -> bool:
    """Return whether the event that a confidence refers to holds, given the true ``label``."""
    return label != "healthy" if verdict in (UNKNOWN, UNNAMED_FAULT) else verdict == label


def print_outcomes(groups: dict[str, Sequence[Result]]) -> None:
    """Print the count of each outcome for each of ``groups``."""
    rows = []
    for name, results in groups.items():
        counts = Counter(result.outcome for result in results)
        cells = [
            f"{counts[key]} ({counts[key] / len(results):.1%})" if counts[key] else "0"
            for key in OUTCOMES
        ]
        rows.append([name, len(results), *cells])
    print_table("Verdicts with no model", ["Recordings", "Count", *OUTCOMES], rows)


def print_reliability(groups: dict[str, Sequence[Result]]) -> None:
    """Print the mean confidence beside the observed frequency, for each kind of verdict."""
    rows = []
    for name, results in groups.items():
        kinds = defaultdict(list)
        for result in results:
            if result.confidence < 1:  # or else it was not assessed
                kinds[
                    result.verdict if result.verdict in ("healthy", UNKNOWN) else "A fault"
                ].append(result)
        for kind, members in sorted(kinds.items()):
            confidence = np.mean([result.confidence for result in members])
            frequency = np.mean([is_confirmed(result.verdict, result.label) for result in members])
            rows.append([name, kind, len(members), f"{confidence:.1%}", f"{frequency:.1%}"])
    print_table(
        "Confidence", ["Recordings", "Verdict", "Count", "Mean confidence", "Observed"], rows
    )


def print_command_time() -> None:
    """Print the best wall time of the command on 10 s at 48 kHz."""
    with use_temporary_directory():
        np.save(
            "a.npy",
            simulate_vibration(Machine(rate_hz=48_000), "inner_race", 10, np.random.default_rng(0)),
        )
        options = ["diagnose", "a.npy", "--rate=48000", "--rpm=1750", "--bearing=6205", "--unit=g"]
        seconds = min(measure_command(*options).seconds for _ in range(5))
    print(f"\n10 s at 48 kHz takes {seconds:.2f} s, with start-up.")


def run_benchmark() -> None:
    """Print every table."""
    rigs, bearing_1 = list(load_rig_recordings()), ims.load_domain("bearing1")
    faulty = [recording for recording in rigs if recording.label != "healthy"]
    healthy = [
        *(item for item in rigs if item.label == "healthy"),
        *bearing_1[IMS_HEALTHY],
        *load_gearbox(),
    ]
    groups = {
        "CWRU, HIT-SM and MFPT faults": diagnose_all(faulty),
        "IMS faults, snapshots 600 to 976": diagnose_all(bearing_1[IMS_FAULTY]),
    }
    faulty += bearing_1[IMS_FAULTY]
    steady = [result for results in groups.values() for result in results]
    named = [
        (recording, result)
        for recording, result in zip(faulty, steady, strict=True)
        if result.outcome == "Right"
    ]
    offset = diagnose_all(
        replace(item, rpm=item.rpm * (1 + error)) for item, _ in named for error in SPEED_ERRORS
    )
    groups |= {
        "Those named, `--rpm` off by ±3, 5 and 10%": offset,
        "Those named, on a ramp of ±10%": diagnose_all(resample_to_ramp(item) for item, _ in named),
        "All race faults, with no geometry": diagnose_all(
            replace(item, bearing=None) for item in faulty if item.label != "ball"
        ),
        "Healthy: CWRU, HIT-SM, IMS before 528, gearbox": (cleared := diagnose_all(healthy)),
        "The same, with no geometry": diagnose_all(replace(item, bearing=None) for item in healthy),
        "IMS's other three bearings before 528, every third": diagnose_all(
            item for n in (2, 3, 4) for item in ims.load_domain(f"bearing{n}")[IMS_HEALTHY][::3]
        ),
        "UESTC, with no geometry": diagnose_all(
            item for rpm in (800, 1000, 1200, 1400) for item in uestc.load_domain(f"{rpm}rpm")
        ),
        "The field bearing, in 8 settings": diagnose_all(vary_settings(load_field_bearing())),
        "Noise (right is `unknown`)": diagnose_all(simulate_noise(120)),
        "Simulated, 10 s of a fault in 600 s": diagnose_all(simulate_brief_faults(3)),
    }
    simulated = diagnose_all(simulate_machines(SIMULATION_COUNT, seed=2))
    groups["Simulated, healthy"] = [result for result in simulated if result.label == "healthy"]
    groups["Simulated, faulty"] = [result for result in simulated if result.label != "healthy"]
    print_outcomes(groups)
    print_reliability({"Real": steady + cleared, "Simulated": simulated})
    errors = [
        abs(result.rpm / item.rpm - 1)
        for (item, _), results in zip(
            named, batched(offset, len(SPEED_ERRORS), strict=True), strict=True
        )
        for result in results
    ]
    print(
        "\nWith `--rpm` off, the reported speed is within 1.5% of the rig's stated one in "
        f"{np.mean(np.array(errors) < 0.015):.1%} of the runs."
    )
    misses = [
        [Path(result.path).name, result.label, result.verdict]
        for result in steady + cleared
        if result.outcome != "Right"
    ]
    print_table(
        "Real recordings that are not right at the true speed", ["File", "Label", "Verdict"], misses
    )
    print_command_time()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibrate", action="store_true", help="rewrite the confidence table")
    if parser.parse_args().calibrate:
        calibrate_confidence()
    else:
        run_benchmark()
