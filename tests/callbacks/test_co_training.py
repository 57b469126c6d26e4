"""The selection of co-training's pseudo-labels."""

import torch

from faultshift.callbacks.co_training import select_agreed_labels


def test_a_label_needs_agreement_and_one_confident_view():
    first = [[0.9, 0.1], [0.7, 0.3], [0.95, 0.05], [0.4, 0.6]]
    second = [[0.6, 0.4], [0.8, 0.2], [0.1, 0.9], [0.1, 0.9]]
    assert select_agreed_labels(torch.tensor([first, second]), 0.8).tolist() == [0, -1, -1, 1]
