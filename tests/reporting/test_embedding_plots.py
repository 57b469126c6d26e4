"""The statistics behind the embedding figures."""

import numpy as np

from faultshift.reporting.embedding_plots import compute_variance_ratios


def test_variance_ratios_are_the_normalized_eigenvalues_of_the_covariance():
    values = np.random.default_rng(0).normal(5, [3, 2, 1], (50, 3))
    expected = np.linalg.eigvalsh(np.cov(values.T))[::-1]
    np.testing.assert_allclose(compute_variance_ratios(values), expected / expected.sum())
