"""The recommended process network on ``robustness_process``, without each of its parts."""

import math
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import replace
from unittest.mock import patch

from robustness_cases import iterate_cases, print_scores

from faultshift.models import offset_search, process_fitting
from faultshift.models.nets import offset_ensemble
from faultshift.models.offset_search import OffsetSearch


def patch_search(**values: object) -> AbstractContextManager[object]:
    """Return a context in which the offset search has these parameter ``values``."""
    return patch.object(OffsetSearch, "parameters", replace(OffsetSearch.parameters, **values))


TRAINING_PATCHES = {
    "noise on drifting levels": patch.object(process_fitting, "_MAX_DRIFT_FACTOR", 1.0),
    "noise from time blocks": patch.object(process_fitting, "_DRIFT_GAIN", 0.0),
}
PATCHES = {
    "nothing": nullcontext(),
    **TRAINING_PATCHES,
    "offset": patch.object(OffsetSearch, "adapt_network", lambda self: None),
    "EM": patch_search(iteration_count=0),
    "offset shrinkage": patch_search(offset_variance=1e-9),
    "healthy prior of a hypothesis": patch_search(healthy_log_prior=0),
    "healthy prior of a window": patch.object(offset_ensemble, "_HEALTHY_PRIOR_EXPONENT", 0),
    "residual scales": patch.object(offset_search, "_NORMAL_MAD", math.inf),
    "confidence caps": patch_search(second_class=(0, 0)),
    "second-class weight": patch_search(second_class_log_weight=0),
    "largest residual": patch.object(offset_ensemble, "_MAX_RESIDUAL", math.inf),
    "RMS residual": patch.object(offset_ensemble, "_MAX_RMS_RESIDUAL", math.inf),
    "stricter healthy limits": patch.object(offset_ensemble, "_HEALTHY_STRICTNESS", 0),
}


def main() -> None:
    """Print the scores of each data set. Cases with the same source share a trained network."""
    rows, networks = [], {}
    for case in iterate_cases("process"):
        data = case.run.datamodule
        target = data.get_adaptation_subset().sample_each_class(20, 400)
        source_composition = case.composition in ("unseen_fault", "no_shift") and case.composition
        for name, context in PATCHES.items():
            key = case.protocol, case.source, source_composition, name in TRAINING_PATCHES and name
            with context:
                if key not in networks:
                    with PATCHES["offset"]:
                        networks[key] = case.train_model().net
                net = deepcopy(networks[key])
                deviations = net.standardize_features(target.features)
                labels, healthy_index = target.labels["health"], data.label_set.healthy_index
                OffsetSearch(net, deviations, labels, healthy_index).adapt_network()
                rows.append(case.score_network(net, name))
    print_scores(rows)


if __name__ == "__main__":
    main()
