"""When MMEC's pool fills, and why 2-D convolution fails from November to October (simulated).

Usage: python benchmarks/mmec.py RESULTS, for the --out of conf/studies/mmec_ablations.yaml.
"""

import sys
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from lightning import Trainer, seed_everything
from tabulate import tabulate
from torch import Tensor, nn

from faultshift.datamodules.domain import ROLES
from faultshift.datamodules.transfer import TransferData
from faultshift.evaluation.classification import compute_recalls
from faultshift.inference.model_file import ModelFile
from faultshift.models.backbones.conv import ConvBackbone
from faultshift.models.baselines.source_only import SourceOnly
from faultshift.models.nets.classifiers import TwoViewCosineClassifier
from faultshift.study.records import load_records, read_predictions
from faultshift.study.study_file import load_study
from faultshift.training.config import RunConfig
from faultshift.training.console import suppress_lightning_warnings
from faultshift.training.scoring import predict_split

MIN_SEASONAL_SHIFT = 1.0  # of a variable's healthy median, in the source's scaled units
MIN_CONFIDENCE = 0.8  # MMEC's threshold
SEED_COUNT = 5


class AblatedGrid(ConvBackbone):
    """The 2-D backbone, with the ``is_masked`` variables at 0 and optional variable pooling."""

    def __init__(self, shape: list[int], is_masked: np.ndarray, pools_variables: bool) -> None:
        super().__init__(shape, "grid")
        self.is_masked = torch.from_numpy(is_masked)[:, None]
        for index, layer in enumerate(self.layers):
            if isinstance(layer, nn.MaxPool2d) and not pools_variables:
                self.layers[index] = nn.MaxPool2d((1, 2), ceil_mode=True)

    def forward(self, features: Tensor) -> Tensor:
        """Return the embedding of ``(n, variables, steps)`` features."""
        return super().forward(features.masked_fill(self.is_masked, 0))


def summarize_recalls(predictions: pd.DataFrame) -> dict[str, float]:
    """Return the balanced accuracy and the recall of channeling, in percent."""
    recalls = compute_recalls(predictions["label"], predictions["predicted"])
    return {"balanced accuracy": recalls.mean(), "channeling recall": recalls["channeling"]}


def summarize_curves(run_directory: Path) -> dict[str, float]:
    """Return the lengths of a run's phases, and its scores around the start of adaptation."""
    curves = pd.read_csv(run_directory / "curves/metrics.csv").groupby("epoch").mean()
    if "train/health_minimax" not in curves:
        return {}
    first_epoch = curves["train/health_minimax"].first_valid_index()
    return {
        "pretraining epochs": first_epoch,
        "adaptation epochs": len(curves) - first_epoch,
        "pool after one (%)": curves["pool/health"][first_epoch],
        "its balanced accuracy": curves["pool/health_balanced_accuracy"][first_epoch],
        "after pretraining": curves["target_test/health_balanced_accuracy"][first_epoch - 1],
    }


def measure_view_conflict(run_directory: Path, data: TransferData) -> dict[str, float]:
    """Return the percentage of the target's training windows whose views confidently disagree."""
    network = ModelFile.from_path(run_directory).build_network()
    if not isinstance(network, TwoViewCosineClassifier):
        return {}
    _, embedding = network(data.get_subset("target", "train").get_batch().features)["health"]
    confidence, (first, second) = network.heads["health"](embedding).softmax(dim=2).max(dim=2)
    is_conflict = (first != second) & (confidence > MIN_CONFIDENCE).all(dim=0)
    return {"view conflict (%)": 100 * is_conflict.float().mean().item()}


def find_seasonal_variables(data: TransferData) -> np.ndarray:
    """Return whether each variable's healthy median shifts. This reads the target's labels."""
    medians = []
    for domain in (data.domains[role] for role in ROLES):
        indices = domain.get_indices("train")
        healthy = indices[domain.ground_truth["health"].iloc[indices] == data.label_set.healthy]
        medians.append(np.median(np.sinh(domain.features[healthy]), axis=(0, 2)))
    return abs(medians[1] - medians[0]) > MIN_SEASONAL_SHIFT


def print_seed_summary(rows: list[dict], keys: list[str]) -> None:
    """Print the mean ± the standard deviation of the ``rows`` that have the same ``keys``."""
    groups = pd.DataFrame(rows).groupby(keys)
    table = groups.agg(lambda x: f"{x.mean():.1f} ± {x.std():.1f}" if x.notna().any() else "")
    table = table.assign(seeds=groups.size()).reset_index()
    print(tabulate(table, "keys", "github", showindex=False), end="\n\n", flush=True)


def report_schedules(directory: Path, data: TransferData) -> None:
    """Print the phases and the scores of the study in ``directory``, and save each run's."""
    rows = [
        {key: record[key] for key in ("method", "variant")}
        | summarize_curves(directory / record["folder"])
        | summarize_recalls(read_predictions(directory / record["folder"]))
        | measure_view_conflict(directory / record["folder"], data)
        for record in load_records(directory, load_study("conf/studies/mmec_ablations.yaml"))
    ]
    pd.DataFrame(rows).to_csv(directory / "phases.csv", index=False)
    print_seed_summary(rows, ["method", "variant"])


def report_backbone_ablations(run: RunConfig) -> None:
    """Train ``SourceOnly`` on each ``AblatedGrid``, and print its scores."""
    data, rows = run.datamodule, []
    is_seasonal = find_seasonal_variables(data)
    print("Seasonal:", *np.array(data.domains["source"].pipeline.channels)[is_seasonal])
    for masks, pools, seed in product((False, True), (True, False), range(SEED_COUNT)):
        data.seed = seed_everything(seed)
        backbone = AblatedGrid(data.schema["shape"], is_seasonal & masks, pools)
        model = SourceOnly(data.schema, backbone=backbone)
        options = {"max_epochs": run.config.trainer.max_epochs, "limit_val_batches": 0}
        Trainer(accelerator="cpu", barebones=True, **options).fit(model, data)
        scores = summarize_recalls(predict_split(model, data, None, "target", "test"))
        rows.append({"seasonal masked": masks, "pools variables": pools} | scores)
    print_seed_summary(rows, ["seasonal masked", "pools variables"])


if __name__ == "__main__":
    suppress_lightning_warnings()
    warnings.filterwarnings("ignore", ".*barebones=True")
    config = RunConfig(["--config=conf/mmec_nov_oct.yaml"])
    report_schedules(Path(sys.argv[1]), config.datamodule)
    report_backbone_ablations(config)
