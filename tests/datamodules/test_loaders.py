import h5py
import numpy as np
import torch

from faultshift.datamodules.loaders import WindowSubset, move_subsets_to_device


def test_features_stay_on_the_cpu_if_the_other_domain_is_on_disk():
    features, labels = np.ones((4, 3), np.float32), {"health": np.zeros(4, int)}
    with h5py.File("target.h5", "w") as file:
        source = WindowSubset(features, labels, np.arange(4), is_target=False)
        target = WindowSubset(file.create_dataset("x", data=features), labels, np.arange(4), True)
        subsets = move_subsets_to_device([source, target], torch.device("cuda"))
        assert [subset.get_batch().features.device.type for subset in subsets] == ["cpu", "cpu"]
