from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from faultshift.core.recording import Modality, Recording
from faultshift.datasets.random_machines import simulate_random_recording
from faultshift.features.defect_evidence import PRIOR_PATH, DefectPrior, compute_defect_evidence
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.views import SpectralViews
from faultshift.physics.analysis import correct_nominal_rpm
from faultshift.physics.bearings import CATALOG, DEFECTS
from faultshift.physics.defects import detect_bearing_faults


def test_the_simulated_prior_finds_faults_that_the_window_search_misses():
    assert PRIOR_PATH.stat().st_size < 2e6
    rng, correct_counts = np.random.default_rng(10**6), Counter()
    for state in ["healthy", *DEFECTS] * 25:
        recording = simulate_random_recording(state, 0.5, rng)
        machine = recording.rate_hz, recording.rpm, recording.bearing
        (probabilities,) = compute_defect_evidence(recording.signal.T, *machine, DefectPrior.load())
        correct_counts["prior"] += list(probabilities > 0.5) == [name == state for name in DEFECTS]
        defects = detect_bearing_faults(recording.signal[:, 0], *machine).defects
        correct_counts["search"] += ("+".join(defects) or "healthy") == state
    assert correct_counts["prior"] > correct_counts["search"] + 10


@pytest.mark.parametrize(("measures_rpm", "expected"), [(True, 1), (False, 0)])
def test_a_pipeline_that_measures_rpm_finds_a_fault_with_rpm_eight_percent_off(
    simulated, measures_rpm, expected
):
    pipeline = FeaturePipeline(
        modality=Modality.VIBRATION,
        window=12_000,
        rate_hz=12_000,
        extractor=SpectralViews(),
        measures_rpm=measures_rpm,
        prior=DefectPrior.load(),
    )
    recording = Recording(
        path="a",
        signal=simulated("outer_race", rpm=1530),
        rate_hz=12_000,
        modality=Modality.VIBRATION,
        rpm=1410,
        bearing=CATALOG["6205"],
    )
    (features,) = pipeline.iterate_chunks(recording, np.array([0]))
    assert (features[0, -2] == 1) == expected
    assert correct_nominal_rpm(replace(recording, rpm=1520)) == 1520
