"""The figures that a study file can name, and writing them."""

from collections.abc import Callable
from pathlib import Path

from faultshift.core.atomic import write_atomically
from faultshift.reporting.plots import escape_mathtext
from faultshift.study import run_figures, score_figures
from faultshift.study.figure_style import NamedFigures
from faultshift.study.results import StudyResults

FIGURES: dict[str, Callable[[StudyResults], NamedFigures]] = {
    "scores": score_figures.plot_scores,
    "sweeps": score_figures.plot_sweeps,
    "risk_coverage": run_figures.plot_risk_coverage,
    "confusion": run_figures.plot_confusion_matrices,
    "bispectra": run_figures.plot_bispectra,
    "tsne": run_figures.plot_embeddings,
    "eigenvalues": run_figures.plot_eigenvalues,
    "curves": run_figures.plot_training_curves,
}
"""By the values of a study's ``figures``."""


def write_figures(results: StudyResults, directory: Path) -> None:
    """Write the figures that the study names to ``directory``, as PNG files."""
    for kind in results.study.figures:
        for name, title, figure in FIGURES[kind](results):
            figure.suptitle(escape_mathtext(f"{title}\n{results.study.data}"), size=10, wrap=True)
            with write_atomically(directory / f"{name}.png") as temporary_path:
                figure.savefig(temporary_path, format="png", dpi=120)
