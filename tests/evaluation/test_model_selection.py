"""The label-free selection criteria, against values worked out by hand."""

import numpy as np
import pytest

from faultshift.evaluation.model_selection import (
    ModelOutput,
    compute_selection_criteria,
    estimate_density_ratio,
)


def test_density_ratio_of_shifted_gaussians_has_its_closed_form():
    rng, points = np.random.default_rng(0), np.array([[-1], [0.5], [2]])
    source, target = rng.normal(0, 1, (20_000, 1)), rng.normal(1, 1, (5000, 1))
    expected = np.exp(points[:, 0] - 0.5)
    assert estimate_density_ratio(source, target, points) == pytest.approx(expected, rel=0.1)


def test_criteria_match_hand_worked_values():
    def create_output(probabilities, regions):
        return ModelOutput(np.log(np.add(probabilities, 1e-12)), np.array(regions, float)[:, None])

    # Region 1 holds half of the source and 80% of the target: its weight is 1.6, and the other 0.4.
    source = create_output([[1, 0]] * 1000, [0, 1] * 500)
    target = create_output([[1, 0], [0.5, 0.5]] * 500, [0] * 200 + [1] * 800)
    validation = create_output([[1, 0], [0, 1], [0, 1]], [0, 1, 0])
    criteria = compute_selection_criteria(np.array([0, 0, 1]), validation, source, target)
    assert criteria == pytest.approx(
        {
            "source_validation": 100 * (1 / 2 + 1) / 2,
            "importance_weighted": 100 * (0.4 / 2.0 + 1) / 2,
            "negative_entropy": -np.log(2) / 2,
            "infomax": -0.75 * np.log(0.75) - 0.25 * np.log(0.25) - np.log(2) / 2,
        },
        rel=2e-3,
    )
