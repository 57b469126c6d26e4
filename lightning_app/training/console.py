"""What a run prints."""

import logging
import warnings
from pathlib import Path

from lightning.pytorch.utilities import rank_zero_only
from tabulate import tabulate

from faultshift.core.json_file import read_json
from faultshift.datamodules.domain import ROLES
from faultshift.evaluation.classification import PRIMARY_METRICS
from faultshift.inference.acceptance import AcceptanceResult

_IRRELEVANT_WARNINGS = (
    "Experiment logs directory .* exists and is not empty",
    r"Found \d+ module\(s\) in eval mode",  # the frozen layers
    "Be aware that when using `ckpt_path`",  # format 1 used a ModelCheckpoint
    ".*configure_optimizers` returned `None`",  # a method that is fitted in closed form
    "Total length of .* is zero",  # a split with no validation windows
    "GPU available but not used",  # as the config asked
    ".*LeafSpec.* is deprecated",  # within Lightning
)


def suppress_lightning_warnings() -> None:
    """Hide Lightning's informational messages, and warnings that a user cannot act on."""
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in _IRRELEVANT_WARNINGS:
        warnings.filterwarnings("ignore", message)


@rank_zero_only
def print_summary(directory: Path) -> None:
    """Print the primary metrics of the run in ``directory``."""
    metrics = read_json(path) if (path := directory / "metrics.json").exists() else {}
    if "summary" in metrics:  # of a healthy-only model, which has no labels to score
        print("\n".join(metrics["summary"]))
    elif metrics:
        rows = [
            [role, task, *(values[name] for name in PRIMARY_METRICS)]
            for role in ROLES
            for task, values in metrics[role].items()
        ]
        print(tabulate(rows, ["domain", "task", *PRIMARY_METRICS], floatfmt=".2f"))
        if not metrics["target"]:
            print("The target has no labels to score against.")
        if "leakage" in metrics:
            percentage = metrics["leakage"]["target"]
            print(f"{percentage:.1f}% of the target's test windows share samples with training.")
        if "acceptance" in metrics:
            _print_acceptance(AcceptanceResult(**metrics["acceptance"]))
    print(f"Results are in {directory}")


def _print_acceptance(result: AcceptanceResult) -> None:
    rows = [
        ["this method", result.balanced_accuracy, result.healthy_recall],
        [
            f"baseline: {result.baseline}",
            result.baseline_balanced_accuracy,
            result.baseline_healthy_recall,
        ],
        ["chance", result.chance, None],
    ]
    print(f"\nAcceptance check, on {result.held_out}:")
    print(tabulate(rows, ["", "balanced_accuracy", "healthy_recall"], floatfmt=".2f"))
    if result.is_near_chance:
        print(
            "The model is near chance, and each of its verdicts will say so. Check the labels, "
            "label more events, or try another --data.window."
        )
