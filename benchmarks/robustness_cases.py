"""The cases of the robustness studies, for ablations that need no run directories."""

import logging
from collections.abc import Collection, Iterator
from typing import NamedTuple

import pandas as pd
from lightning import Trainer
from omegaconf import OmegaConf

from faultshift import conf
from faultshift.datamodules.memory_cache import enable_memory_cache
from faultshift.datamodules.predictions import tabulate_predictions
from faultshift.evaluation.classification import compute_recalls
from faultshift.evaluation.selective import count_confident_predictions
from faultshift.models.method import Method
from faultshift.models.nets.network import Network
from faultshift.training.config import RunConfig, format_arguments
from faultshift.training.console import suppress_lightning_warnings


class Case(NamedTuple):
    """One transfer with one target composition, and the recommended method's config for it."""

    protocol: str
    source: str
    composition: str
    run: RunConfig

    def train_model(self) -> Method:
        """Return a newly trained model."""
        model, settings = self.run.create_model(), self.run.config.trainer
        limits = {name: settings[name] for name in ("max_epochs", "max_steps")}
        disabled = ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"]
        trainer = Trainer(accelerator="cpu", **limits, **dict.fromkeys(disabled, False))
        trainer.fit(model, self.run.datamodule)
        return model.requires_grad_(False)

    def score_network(self, net: Network, removed_part: str) -> dict[str, object]:
        """Return the row of ``print_scores`` for ``net``, on the target's test windows."""
        data = self.run.datamodule
        test = data.get_subset("target", "test").get_batch()
        probabilities = {"health": net(test.features)["health"].logits.softmax(dim=1).numpy()}
        ground_truth = data.domains["target"].ground_truth.iloc[test.indices]
        table = tabulate_predictions(probabilities, ground_truth, data.schema)
        known = table[table["label"].isin(data.label_set.classes)]
        error = 100 - compute_recalls(known["label"], known["predicted"]).mean()
        counts = count_confident_predictions(table)
        return {"without": removed_part, "data": self.protocol, "error": error, **counts}


def iterate_cases(modality: str, compositions: Collection[str] | None = None) -> Iterator[Case]:
    """Yield the cases of ``robustness_{modality}``, or only those with ``compositions``."""
    suppress_lightning_warnings()
    logging.disable(logging.WARNING)
    study = OmegaConf.load(conf.find_config(f"conf/studies/robustness_{modality}.yaml"))
    with enable_memory_cache():
        for transfer in study.transfers:
            (protocol,) = transfer.protocols
            options = {**study.set, **study.protocols[protocol], **transfer.get("set", {})}
            options |= {"data.source": transfer.source, "data.target": transfer.target}
            for composition in transfer.get("compositions", study.compositions):
                if composition in (compositions or study.compositions):
                    argv = format_arguments(options | {"data.composition": composition})
                    run = RunConfig([f"--config=conf/{modality}.yaml", *argv])
                    yield Case(protocol, transfer.source, composition, run)


def print_scores(rows: list[dict[str, object]]) -> None:
    """Print ``rows`` of ``score_network``, by their ``without`` and ``data``."""
    groups = pd.DataFrame(rows).groupby(["without", "data"], sort=False)
    totals = groups.sum()
    tables = {
        "Mean error": groups["error"].mean(),
        "Wrong among confident": 100 * (1 - totals["confident_correct"] / totals["confident"]),
        "Confident among correct": 100 * totals["confident_correct"] / totals["correct"],
    }
    for title, values in tables.items():
        print(f"\n{title}, %\n{values.unstack(sort=False).round(1).to_string()}")
