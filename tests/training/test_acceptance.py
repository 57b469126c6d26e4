import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from faultshift.cli import main
from faultshift.datamodules.holdout import hold_out_events
from faultshift.datamodules.process import ProcessData


def write_events(plant_table, states, levels):
    """Write one file for each event, and a manifest with one domain."""
    for index, level in enumerate(levels):
        plant_table([0] * 400, level, seed=index).to_csv(f"{index}.csv")
    pd.DataFrame({"path": [f"{i}.csv" for i in range(len(states))], "label": states}).to_csv(
        "m.csv", index=False
    )


def test_holdout_tests_whole_events_and_shares_no_sample_with_training(plant_table):
    write_events(plant_table, ["normal"] * 3 + ["leak"] * 2 + ["jam"], [0] * 6)
    data = ProcessData(manifest="m.csv")
    holdout, single_event_classes = hold_out_events(data)
    domain = holdout.domains["source"]
    recordings = domain.windows.groupby("split")["recording"].agg(set)
    assert (recordings["train"], recordings["test"]) == ({0, 1, 3, 5}, {2, 4, 5})
    assert single_event_classes == ["jam"]
    assert not domain.find_leaked_windows(holdout.get_training_intervals()).any()
    assert set(data.domains["source"].windows["split"]) == {"train", "val", "test"}


@pytest.mark.parametrize(("last_levels", "is_near_chance"), [([0, 5], False), ([5, 0], True)])
def test_model_that_fails_on_held_out_events_says_so_in_every_verdict(
    plant_table, capsys, last_levels, is_near_chance
):
    write_events(plant_table, ["normal", "leak"] * 3, [0, 5, 0, 5, *last_levels])
    assert (
        main(["fit", "--config=conf/process.yaml", "--data.manifest=m.csv", "--figures=false"]) == 0
    )
    assert "healthy_recall" in capsys.readouterr().out
    result = json.loads(Path("runs/process-0/metrics.json").read_text())["acceptance"]
    scores = [
        result[key] for key in ("balanced_accuracy", "healthy_recall", "baseline_balanced_accuracy")
    ]
    np.testing.assert_allclose(scores, 0 if is_near_chance else 100, atol=10)
    assert main(["diagnose", "0.csv", "--model=runs/process-0"]) == 0
    assert ("near chance" in capsys.readouterr().out.splitlines()[0]) == is_near_chance
