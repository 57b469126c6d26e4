"""The novelty detectors of the recommended methods, without each of their parts.

It uses the robustness studies' targets with every class, or also a fault that the source lacks.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from robustness_cases import Case, iterate_cases

from faultshift.core.recording import Modality
from faultshift.datamodules.loaders import SequentialLoader, WindowSubset
from faultshift.datamodules.postprocessors import fit_postprocessors
from faultshift.detectors import knn
from faultshift.detectors.descriptors import DescriptorScaler
from faultshift.detectors.state import DetectorState
from faultshift.detectors.value_range import RangeDetector

_fit_scaler, _fit_knn = DescriptorScaler.fit, knn.KnnNoveltyDetector.fit
PATCHES = {
    "nothing": nullcontext(),
    "outlier removal": patch.object(knn, "_remove_outliers", lambda source, target, _: target),
    "distance between classes": patch.object(
        knn, "_compute_interclass_distances", lambda classes: np.zeros(len(classes))
    ),
    "unshifted source": patch.object(
        knn.KnnNoveltyDetector, "fit", lambda examples, **_: _fit_knn(examples, False)
    ),
    "Fisher weights": patch.object(
        DescriptorScaler,
        "fit",
        lambda classes: replace(_fit_scaler(classes), weight=np.ones(classes[0].shape[1])),
    ),
    "range": patch.object(RangeDetector, "score_samples", lambda self, x, _: np.zeros(len(x))),
}
_SENSOR_BIAS = 20  # in standard deviations of the source


def score_ablations(case: Case) -> Iterator[dict[str, Any]]:
    """Yield the percentage of test windows that are ``unknown``, for each kind of input."""
    data, model = case.run.datamodule, case.train_model()

    def compute_logits(subset: WindowSubset) -> np.ndarray:
        return model.predict_batches(SequentialLoader([subset]))["health"].logits.numpy()

    target, test = data.domains["target"], data.get_subset("target", "test").get_batch()
    is_known = target.ground_truth["health"].iloc[test.indices].isin(data.label_set.classes)
    is_known = torch.tensor(is_known.to_numpy())
    inputs = {
        "known classes": test.features[is_known],
        "unseen faults": test.features[~is_known],
        "the source": data.get_subset("source", "test").get_batch().features,
    }
    if data.modality is Modality.PROCESS:
        biased = inputs["a biased sensor"] = test.features[is_known]
        rows = torch.arange(len(biased))
        biased[rows, 0, rows % biased.shape[2]] += _SENSOR_BIAS
    inputs = {kind: features for kind, features in inputs.items() if len(features)}
    predicted = {kind: model(x)["health"].logits.argmax(dim=1) for kind, x in inputs.items()}
    for name, context in PATCHES.items():
        with context:
            stored = fit_postprocessors(compute_logits, data, is_calibrated=True).detectors
            state = DetectorState.from_dict(stored, target.pipeline)
            for kind, features in inputs.items():
                descriptors = state.descriptor_pipeline.select_descriptors(features.numpy())
                classes = predicted[kind].numpy()
                scores = [item.score_samples(descriptors, classes) for item in state.detectors]
                percentage = 100 * (np.max(scores, axis=0) > 1).mean()
                yield {"data": case.protocol, "without": name, "kind": kind, "value": percentage}


def main() -> None:
    """Print the mean percentages of each data set."""
    cases = [iterate_cases(name, ["all", "unseen_fault"]) for name in ("bearing", "process")]
    rows = pd.DataFrame(chain.from_iterable(map(score_ablations, chain(*cases))))
    for kind, group in rows.groupby("kind"):
        table = group.pivot_table("value", "without", "data", sort=False)
        print(f"\nWindows of {kind} called unknown, %\n{table.round(1).to_string()}")


if __name__ == "__main__":
    main()
