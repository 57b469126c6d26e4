import numpy as np
import pandas as pd
import pytest

from faultshift.detectors.streaming import StreamState


@pytest.mark.parametrize("seed", range(3))
def test_chunked_operations_match_pandas_on_the_whole(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(200, 3))
    incomplete = np.where(rng.random(values.shape) < 0.6, np.nan, values)
    stream, results = StreamState(), []
    for rows in np.split(np.arange(200), np.sort(rng.integers(0, 200, 40))):
        results.append(
            [
                stream.compute_moving_mean("mean", values[rows], 8),
                stream.compute_moving_maximum("maximum", abs(values[rows]), 16),
                stream.compute_running_sum("sum", values[rows], values[rows] > 1),
                stream.fill_forward("filled", incomplete[rows], np.array(3)),
            ]
        )
    mean, maximum, total, filled = map(np.vstack, zip(*results, strict=True))
    frame = pd.DataFrame(values)
    np.testing.assert_allclose(mean, frame.rolling(8, 1).sum() / 8, atol=1e-12)
    np.testing.assert_array_equal(maximum, frame.abs().rolling(16, 1).max())
    sums = frame.apply(
        lambda column: column.mask(column > 1, 0).groupby((column > 1).cumsum()).cumsum()
    )
    np.testing.assert_allclose(total, sums, atol=1e-12)
    np.testing.assert_array_equal(filled, pd.DataFrame(incomplete).ffill(limit=3))
