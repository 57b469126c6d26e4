"""Each method against ``SourceOnly``, on a simulated shift of the kind that it is designed for.

Batch norm over mixed batches adapts by itself, so only AdaBN and Tent get a backbone that has it.
"""

from functools import cache

import pytest
import torch
from lightning import Trainer
from torch import nn
from torch.utils.data import DataLoader

from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import TARGET_DOMAIN, Batch
from faultshift.models.catalog import iterate_classes
from faultshift.models.method import Method

pytestmark = pytest.mark.filterwarnings(
    "ignore:You (defined a `validation_step`|are trying to `self.log)"
)

# For each domain, the target last: equally likely clusters of (class, x, y). Class 2 is new.
SHIFTS = {
    "offset": ([(0, -1, 0), (1, 1, 0)], [(0, 0.3, 2), (1, 2.3, 2)]),
    "overlap": ([(0, -1, 0), (1, 1, 0)], [(0, -0.15, 1), (1, 1.85, 1)]),
    "prior": ([(0, -1, 0), (1, 1, 0)], [(0, 2, 0), (0, 2, 0), (0, 2, 0), (1, 4, 0)]),
    "sources": (
        [(0, -1, 0), (1, 1, 0)],
        [(0, -1, -1), (1, 1, -1)],
        [(0, 0.3, 2), (1, 2.3, 2)],
    ),
    # y predicts the class in the large source, and the opposite in the small one and the target.
    "spurious": (
        [(0, -0.4, -1), (1, 0.4, 1)],
        [(0, -0.4, 1), (1, 0.4, -1)],
        [(0, -0.4, 1), (1, 0.4, -1)],
    ),
    "partial": ([(0, -1, 0), (1, 1, 0)], [(0, -0.3, 1)]),
    "open_set": ([(0, -2, 0), (1, 2, 0)], [(0, -2, 0), (1, 2, 0), (2, 0, 2)]),
}


def create_batch(shift, row_counts):
    """Return ``row_counts`` rows of each domain of ``shift``, with the target's labels visible."""
    clusters = torch.tensor(
        [
            domain[row % len(domain)]
            for domain, row_count in zip(SHIFTS[shift], row_counts, strict=True)
            for row in range(row_count)
        ]
    )
    domain = torch.tensor([*range(len(row_counts) - 1), TARGET_DOMAIN])
    domain = domain.repeat_interleave(torch.tensor(row_counts))
    features = clusters[:, 1:] + 0.3 * torch.randn(len(clusters), 2)
    labels = {"health": clusters[:, 0].long()}
    return Batch(features, labels, domain == TARGET_DOMAIN, torch.arange(len(domain)), domain)


@cache
def measure_target_error(name, shift, has_batch_norm=False, seed=0, **options):
    torch.manual_seed(seed)
    source_count = len(SHIFTS[shift]) - 1
    row_counts = (60, 2, 24) if shift == "spurious" else (24,) * (source_count + 1)
    test, batches = create_batch(shift, (0,) * source_count + (1200,)), []
    for step in range(10):
        batch = create_batch(shift, row_counts)
        batch.labels["health"][batch.is_target] = UNLABELLED
        batch.indices.add_(step * len(batch.indices))
        batches.append(batch)
    schema = {"shape": [2], "tasks": {"health": ["a", "b"]}, "source_count": source_count}
    layers = [nn.Linear(2, 16), *[nn.BatchNorm1d(16)] * has_batch_norm, nn.ReLU()]
    method_class = next(item for item in iterate_classes(Method) if item.__name__ == name)
    model = method_class(schema, backbone=nn.Sequential(*layers), learning_rate=0.05, **options)
    trainer = Trainer(accelerator="cpu", max_epochs=10, barebones=True)
    trainer.fit(model, DataLoader(batches, batch_size=None))
    logits, _ = model.predict_batches([test])["health"]
    if model.net.has_unknown_class:
        logits = torch.cat([logits.exp(), 1 - logits.exp().sum(dim=1, keepdim=True)], dim=1)
    return (logits.argmax(dim=1) != test.labels["health"]).float().mean().item()


@pytest.mark.parametrize(
    ("name", "shift", "options"),
    [
        ("DAN", "offset", {}),
        ("JAN", "offset", {}),
        ("CDAN", "offset", {}),
        ("MDD", "overlap", {}),
        ("SHOT", "offset", {}),
        ("MCD", "overlap", {}),
        ("MCC", "overlap", {}),
        ("M3SDA", "sources", {"weight": 0.1}),
        ("GroupDRO", "spurious", {}),
        ("VREx", "spurious", {}),
        ("PADA", "partial", {"weight": 0.5}),
        ("OSBP", "open_set", {}),
    ],
)
def test_method_halves_the_target_error_of_source_only(name, shift, options):
    baseline_error = measure_target_error("SourceOnly", shift)
    assert measure_target_error(name, shift, **options) < baseline_error / 2


def test_adabn_gains_over_source_only_and_tent_over_adabn():
    source_only, adabn, tent = (
        measure_target_error(name, "prior", has_batch_norm=True)
        for name in ("SourceOnly", "AdaBN", "Tent")
    )
    assert adabn < source_only / 2
    assert tent < 0.8 * adabn


def test_class_weights_of_pada_gain_over_dann():
    dann, pada = (measure_target_error(name, "partial", weight=0.5) for name in ("DANN", "PADA"))
    assert pada < dann / 2
