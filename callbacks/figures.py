"""A run's figures, in TensorBoard or as image files."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave
from torch.utils.tensorboard import SummaryWriter

from faultshift.callbacks.protocols import TrainedMethod
from faultshift.core.atomic import write_atomically
from faultshift.core.process_pool import start_in_background
from faultshift.datamodules.batch import Schema
from faultshift.datamodules.domain import ROLES, TASKS, Domain
from faultshift.datamodules.loaders import SequentialLoader, WindowSubset
from faultshift.datamodules.predictions import tabulate_predictions
from faultshift.datamodules.transfer import TransferData
from faultshift.reporting import embedding_plots, plots
from faultshift.reporting.sample_plots import plot_samples

type NamedFigure = tuple[str, Figure]
type Images = dict[str, np.ndarray]  # RGB, by TensorBoard tag

_SAMPLE_SIZE = 300  # windows of each domain


class Figures(Callback):
    """Logs the learning rate and the target's entropy; then draws samples, confusions and t-SNE.

    The figures read the target's hidden labels, and so are written only after training. They go
    to every TensorBoard logger or, if there is none, to PNG files in ``directory / "figures"``.

    Args:
        directory: Also gets ``samples.npz`` and ``analysis.npz``, which a study draws from.
    """

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start drawing the figures that need no model."""
        if trainer.is_global_zero:
            data = trainer.datamodule  # type: ignore[attr-defined]
            task = partial(_draw_inputs, data, _sample_domains(data))
            self._wait_for_inputs = start_in_background(task)

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log the learning rate of the epoch's first step, if gradients train the network."""
        if any(
            parameter.requires_grad for parameter in pl_module.get_submodule("net").parameters()
        ):
            pl_module.log(
                "train/learning_rate", trainer.optimizers[0].param_groups[0]["lr"], sync_dist=True
            )

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log the mean entropy of each task's predictions for the target, in nats."""
        subset = trainer.datamodule.get_subset("target", "train").sample_windows(_SAMPLE_SIZE)  # type: ignore[attr-defined]
        output = cast(TrainedMethod, pl_module).predict_batches(SequentialLoader([subset]))
        for task, (logits, _) in output.items():
            entropy = torch.special.entr(logits.softmax(dim=1)).sum(dim=1).mean().item()
            pl_module.log(f"target/{task}_entropy", entropy, sync_dist=True)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Draw the figures that need the trained model, and write all of them."""
        if not trainer.is_global_zero:
            return
        model, data = cast(TrainedMethod, pl_module), trainer.datamodule  # type: ignore[attr-defined]
        subsets = _sample_domains(data)
        labels = _tabulate_labels(data, subsets, model.schema)
        output = model.predict_batches(SequentialLoader(subsets))
        embeddings = {task: embedding.numpy() for task, (_, embedding) in output.items()}
        images, input_tsne = self._wait_for_inputs()
        wait_for_tsne = start_in_background(partial(_draw_tsne, labels, input_tsne, embeddings))
        target_embedding = embeddings["health"][-len(subsets[1].indices) :]
        eigenvalues = embedding_plots.compute_variance_ratios(target_embedding)
        images |= _render_figures([*_draw_confusions(model, data), _draw_eigenvalues(eigenvalues)])
        writers = [
            item.experiment for item in trainer.loggers if isinstance(item, TensorBoardLogger)
        ]
        for writer, (task, embedding) in product(writers, embeddings.items()):
            metadata = labels.to_numpy().tolist()
            writer.add_embedding(embedding, metadata, tag=task, metadata_header=list(labels))
        self._write_images(images, writers)
        tsne_images, analysis = wait_for_tsne()
        self._write_images(tsne_images, writers)
        self.directory.mkdir(parents=True, exist_ok=True)
        path = self.directory / "analysis.npz"
        np.savez(path, allow_pickle=False, eigenvalues=eigenvalues, **analysis)
        save_samples(data.domains["source"], self.directory)

    def _write_images(self, images: Images, writers: list[SummaryWriter]) -> None:
        for tag, image in images.items():
            for writer in writers:
                writer.add_image(tag, image, dataformats="HWC")
            if not writers:
                name = f"{tag.replace('/', '_')}.png"
                with write_atomically(self.directory / "figures" / name) as temporary_path:
                    imsave(temporary_path, image, format="png")
        for writer in writers:
            writer.flush()


def save_samples(domain: Domain, directory: Path) -> None:
    """Write ``samples.npz``, with the features of one window for each health and speed."""
    labels = domain.ground_truth[TASKS].fillna("").drop_duplicates()
    np.savez(
        directory / "samples.npz",
        allow_pickle=False,
        features=domain.features[labels.index.to_numpy()],
        pipeline=json.dumps(domain.pipeline.to_dict() | {"prior": None}),
        **{task: labels[task].to_numpy(str) for task in labels},
    )


def _render_figures(figures: Iterable[NamedFigure]) -> Images:
    images = {}
    for tag, figure in figures:
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        images[tag] = np.asarray(canvas.buffer_rgba())[..., :3]
    return images


def _sample_domains(data: TransferData) -> list[WindowSubset]:
    """Return a fixed sample of the source's training windows, and of the target's test windows."""
    subsets = data.get_subset("source", "train"), data.get_subset("target", "test")
    return [subset.sample_windows(_SAMPLE_SIZE) for subset in subsets]


def _tabulate_labels(
    data: TransferData, subsets: list[WindowSubset], schema: Schema
) -> pd.DataFrame:
    labels = pd.concat(
        data.domains[role].ground_truth.iloc[subset.indices].assign(domain=role)
        for role, subset in zip(ROLES, subsets, strict=True)
    )[["domain", *schema["tasks"]]].fillna("unlabelled")
    return labels.replace(r"\s", " ", regex=True)  # the projector reads tab-separated lines


def _draw_inputs(data: TransferData, subsets: list[WindowSubset]) -> tuple[Images, np.ndarray]:
    """Return the images of each class's features, and the t-SNE coordinates of ``subsets``."""
    inputs = [subset.features[subset.indices] for subset in subsets if len(subset.indices)]
    coordinates = embedding_plots.compute_tsne(np.concatenate(inputs))
    return _render_figures(_draw_samples(data)), coordinates


def _draw_samples(data: TransferData) -> Iterator[NamedFigure]:
    for role, domain in data.domains.items():
        if by_class := domain.ground_truth.groupby("health").indices:
            indices = np.array([rows[len(rows) // 2] for rows in by_class.values()])
            samples = dict(zip(by_class, domain.features[indices], strict=True))
            yield f"samples/{role}", plot_samples(samples, domain.pipeline)


def _draw_confusions(model: TrainedMethod, data: TransferData) -> Iterator[NamedFigure]:
    for role, domain in data.domains.items():
        output = model.predict_batches(SequentialLoader([data.get_subset(role, "test")]))
        probabilities = {
            task: logits.softmax(dim=1).numpy() for task, (logits, _) in output.items()
        }
        ground_truth = domain.ground_truth.iloc[domain.get_indices("test")]
        predictions = tabulate_predictions(probabilities, ground_truth, model.schema)
        for task, table in predictions.dropna().groupby("task"):
            figure, (axes,) = plots.create_panels(1, 4.6, 4.2)
            plots.draw_confusion(axes, table["label"], table["predicted"], f"{role}, {task}")
            yield f"confusion/{role}_{task}", figure


def _draw_tsne(
    labels: pd.DataFrame, input_tsne: np.ndarray, embeddings: dict[str, np.ndarray]
) -> tuple[Images, dict[str, np.ndarray]]:
    """Return each task's t-SNE image, and the labels and coordinates for ``analysis.npz``."""
    analysis = {f"label/{column}": labels[column].to_numpy(str) for column in labels}
    analysis["tsne/inputs"], figures = input_tsne, []
    for task, embedding in embeddings.items():
        analysis[f"tsne/{task}"] = embedding_plots.compute_tsne(embedding)
        figure, panels = plots.create_panels(2, 4.2, 4.2)
        for axes, name, title in zip(panels, ("inputs", task), ("inputs", "features"), strict=True):
            embedding_plots.draw_embedding(axes, analysis, f"tsne/{name}", task)
            axes.set_title(title)
        embedding_plots.add_embedding_legend(figure, analysis, task)
        figures.append((f"tsne/{task}", figure))
    return _render_figures(figures), analysis


def _draw_eigenvalues(variance_ratios: np.ndarray) -> NamedFigure:
    figure, (axes,) = plots.create_panels(1, 5, 3.6)
    embedding_plots.draw_eigenvalues(axes, variance_ratios)
    return "eigenvalues", figure
