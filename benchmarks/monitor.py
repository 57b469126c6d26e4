"""The speed of a healthy-only process monitor on one core, with 50 variables."""

import time

import numpy as np
import pandas as pd
from measure import parse_scale, print_table
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from faultshift.detectors.residual import ResidualDetector
from faultshift.inference.anomaly_model import AnomalyModel

VARIABLE_COUNT = 50
HISTORY_ROWS = 5000


def measure_updates(model: AnomalyModel, chunks: list) -> float:
    """Return the best CPU seconds, of three rounds, that a new monitor takes for ``chunks``."""
    seconds = []
    for _ in range(3):
        monitor, start = model.create_monitor(), time.process_time()
        for chunk in chunks:
            monitor.update(chunk)
        seconds.append(time.process_time() - start)
    return min(seconds)


def main() -> None:
    """Print the throughput of a batch and the latency of one row."""
    scale, rng = parse_scale(__doc__), np.random.default_rng(0)
    row_count, update_count = int(100_000 * scale), int(500 * scale) + 1
    noise = rng.normal(size=(HISTORY_ROWS + row_count, VARIABLE_COUNT))
    rows = 100 + lfilter([1], [1, -0.8], noise, axis=0) @ rng.normal(size=(VARIABLE_COUNT,) * 2) / 7
    names = [f"tag_{index}" for index in range(VARIABLE_COUNT)]
    model = AnomalyModel(ResidualDetector.fit([rows[:HISTORY_ROWS]], names, 1, 0.01))
    times = pd.date_range("2024-01-01", periods=row_count, freq="s", name="time")
    frame = pd.DataFrame(rows[HISTORY_ROWS:], times, names)
    inputs = {
        "Array": rows[HISTORY_ROWS:],
        "DataFrame with a time index": frame,
        "DataFrame with a column of time text": frame.reset_index().astype({"time": str}),
    }
    results = []
    for name, data in inputs.items():
        single_rows = [data[index : index + 1] for index in range(update_count)]
        latency_ms = 1000 * measure_updates(model, single_rows) / update_count
        results.append([name, round(row_count / measure_updates(model, [data])), latency_ms])
    print_table("Monitor", ["Input", "Rows a second, in batch", "One row (ms)"], results)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
