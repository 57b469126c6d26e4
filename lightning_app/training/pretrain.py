"""``make weights``: train the ``DefectPrior``, on simulated machines alone."""

from itertools import combinations

import numpy as np
from joblib import Parallel, delayed
from sklearn.neural_network import MLPClassifier

from faultshift.datasets.random_machines import simulate_random_recording
from faultshift.features.defect_evidence import PRIOR_PATH, DefectPrior, compute_order_profile
from faultshift.physics.bearings import DEFECTS
from faultshift.physics.defects import detect_bearing_faults

MACHINE_COUNT, HELD_OUT_COUNT = 12_000, 2000
STATES = ["healthy"] * 9 + [*DEFECTS] * 6 + ["+".join(pair) for pair in combinations(DEFECTS, 2)]


def simulate_example(seed: int) -> tuple[np.ndarray, list[bool], list[bool]]:
    """Return the order profile, true defects and detected defects of the machine ``seed``."""
    rng, state = np.random.default_rng(seed), STATES[seed % len(STATES)]
    recording = simulate_random_recording(state, float(rng.choice([0.25, 0.5, 1, 1, 2])), rng)
    assert recording.rpm
    assert recording.bearing
    analysis = detect_bearing_faults(
        recording.signal[:, 0], recording.rate_hz, recording.rpm, recording.bearing
    )
    profile = compute_order_profile(analysis, recording.bearing)
    return profile, [d in state for d in DEFECTS], [d in analysis.defects for d in DEFECTS]


def main() -> None:
    """Write the weights, and print their accuracy on held-out simulated machines."""
    examples = Parallel(-1)(delayed(simulate_example)(seed) for seed in range(MACHINE_COUNT))
    profiles, expected, detected = map(np.array, zip(*examples, strict=True))
    mean = profiles[HELD_OUT_COUNT:].mean(axis=0)
    network = MLPClassifier((32,), alpha=0.1, max_iter=1000, random_state=0)
    network.fit(profiles[HELD_OUT_COUNT:] - mean, expected[HELD_OUT_COUNT:])
    (first, second), (first_bias, second_bias) = network.coefs_, network.intercepts_
    first_bias = first_bias - mean @ first
    np.savez(PRIOR_PATH, first=first, first_bias=first_bias, second=second, second_bias=second_bias)
    predicted = DefectPrior.load().predict_probabilities(profiles) > 0.5
    is_healthy = ~expected[:HELD_OUT_COUNT].any(axis=1)
    for name, actual in {"rule": detected, "network": predicted}.items():
        is_correct = (actual == expected).all(axis=1)[:HELD_OUT_COUNT]
        print(
            f"The {name}, on windows of {HELD_OUT_COUNT} other simulated machines: "
            f"{is_correct[~is_healthy].mean():.1%} of the faulty and "
            f"{is_correct[is_healthy].mean():.1%} of the healthy are correct."
        )


if __name__ == "__main__":
    main()
