"""The recommended vibration network on ``robustness_bearing``, without each of its parts."""

from contextlib import nullcontext
from unittest.mock import patch

from robustness_cases import iterate_cases, print_scores

from faultshift.features.pipeline import DEFECTS_BLOCK
from faultshift.models.nets import prototypes
from faultshift.models.nets.prototype_ensemble import COEFFICIENTS, VIEWS, PrototypeEnsemble

NO_SHIFT = patch.object(prototypes, "_SHIFT_ITERATIONS", 0)
SETTINGS = {
    **{name: {} for name in ("nothing", "physics", "shift", "base temperature")},
    **{
        name: {"coefficients": {**COEFFICIENTS, name: 0}}
        for name in COEFFICIENTS
        if name.endswith("slope")
    },
    **{str(view[:3]): {"views": [other for other in VIEWS if other != view]} for view in VIEWS},
}


def main() -> None:
    """Print the scores of each data set, on the targets with every class or an unseen fault."""
    rows = []
    for case in iterate_cases("bearing", ["all", "unseen_fault"]):
        data = case.run.datamodule
        source, target = (subset.get_batch() for subset in data.get_training_subsets())
        for name, settings in SETTINGS.items():
            schema = data.schema.copy()
            if name == "physics":
                schema["views"] = {k: v for k, v in schema["views"].items() if k != DEFECTS_BLOCK}
            net = PrototypeEnsemble(schema, **settings).requires_grad_(False)
            with NO_SHIFT if name == "shift" else nullcontext():
                net.fit(source, target, data.label_set.healthy_index)
            if name == "base temperature":
                net.base_temperature.fill_(1)
            rows.append(case.score_network(net, name))
    print_scores(rows)


if __name__ == "__main__":
    main()
