"""t-SNE and eigenvalue plots of a network's embeddings, which runs and studies share."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from faultshift.reporting.plots import escape_mathtext

_DOMAIN_MARKERS = {"source": "o", "target": "x"}


def compute_tsne(values: np.ndarray) -> np.ndarray:
    """Return the t-SNE coordinates, shape ``(n, 2)``, of ``values`` with shape ``(n, ...)``."""
    values = values.reshape(len(values), -1).astype(np.float32)
    if len(values) < 5 or not np.ptp(values, axis=0).any():
        return np.zeros((len(values), 2))
    reduced = PCA(min(30, *values.shape), random_state=0).fit_transform(values)
    perplexity = min(30, len(values) / 4)
    # From its PCA initialization, so small a sample needs no early exaggeration or more steps.
    tsne = TSNE(
        perplexity=perplexity, early_exaggeration=1, max_iter=250, angle=0.8, random_state=0
    )
    return tsne.fit_transform(reduced)


def compute_variance_ratios(values: np.ndarray, count: int = 20) -> np.ndarray:
    """Return the ``count`` largest explained variance ratios of ``(n, width)`` values."""
    variances = np.linalg.svdvals(values - values.mean(axis=0)) ** 2
    return (variances / max(variances.sum(), np.finfo(np.float32).tiny))[:count]


def draw_embedding(axes: Axes, analysis: Mapping[str, np.ndarray], key: str, task: str) -> None:
    """Draw a scatter plot in which color shows the class, and the marker shows the domain.

    Args:
        axes: Where to draw.
        analysis: The arrays of a run's ``analysis.npz``.
        key: The entry of ``analysis`` that holds the coordinates, shape ``(n, 2)``.
        task: The task whose classes set the colors.
    """
    labels, domains = analysis[f"label/{task}"], analysis["label/domain"]
    for index, label in enumerate(np.unique(labels)):
        for domain, marker in _DOMAIN_MARKERS.items():
            x, y = analysis[key][(labels == label) & (domains == domain)].T
            axes.plot(x, y, marker, color=f"C{index}", markersize=3.5, alpha=0.6, fillstyle="none")
    axes.set(xticks=[], yticks=[])


def add_embedding_legend(figure: Figure, analysis: Mapping[str, np.ndarray], task: str) -> None:
    """Add the legend of ``draw_embedding`` for the same ``analysis`` and ``task`` to ``figure``."""
    handles = {
        escape_mathtext(label): Line2D([], [], linestyle="", marker="s", color=f"C{index}")
        for index, label in enumerate(np.unique(analysis[f"label/{task}"]))
    }
    for domain, marker in _DOMAIN_MARKERS.items():
        handles[domain] = Line2D([], [], linestyle="", marker=marker, color="k", fillstyle="none")
    figure.legend(
        handles.values(), handles, loc="outside lower center", ncols=6, fontsize=8, frameon=False
    )


def draw_eigenvalues(axes: Axes, ratios: np.ndarray, **style: object) -> None:
    """Draw explained variance ``ratios`` by rank; ``style`` goes to ``Axes.semilogy``."""
    axes.semilogy(np.arange(1, len(ratios) + 1), ratios.clip(1e-7), marker=".", **style)
    axes.set(xlabel="eigenvalue rank", ylabel="fraction of the target features' variance")
    axes.set_xticks(range(0, len(ratios) + 1, 5))
