"""Model selection in a whole study."""

import numpy as np
import pandas as pd


def test_wrong_target_labels_change_the_regret_but_no_selection(run_study, write_windows):
    write_windows("old.h5")
    write_windows("new.h5", seed=1, shift=1)
    wrong_labels = np.repeat(np.array(["hanging", "channeling", "normal"], "S"), 60)
    write_windows("wrong.h5", seed=1, shift=1, health=wrong_labels)
    config = {"config": "conf/precomputed_windows.yaml"}
    status = run_study(
        set={"trainer.max_epochs": 2, "data.steps_per_epoch": 3},
        also_score=["selection"],
        transfers=[{"source": "old.h5", "target": name} for name in ("new.h5", "wrong.h5")],
        methods={"mmec": config, "linear": config | {"estimator": "logistic"}},
    )
    assert status == 0
    results = pd.read_csv("out/results.csv").pivot_table("value", ["metric", "method"], "target")
    criteria = results.filter(like="selection/", axis=0)
    assert len(criteria) == 4 * 2
    assert criteria["new.h5"].tolist() == criteria["wrong.h5"].tolist()
    selections = pd.read_csv("out/selection.csv").query("criterion != 'target_labels'")
    correct, wrong = (rows for _, rows in selections.groupby("transfer"))
    assert correct["selected"].tolist() == wrong["selected"].tolist()
    assert correct["regret"].tolist() != wrong["regret"].tolist()
