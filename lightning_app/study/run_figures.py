"""Figures of the files that a study's runs left in their directories."""

import json

import numpy as np
import pandas as pd
from matplotlib import colormaps

from faultshift.evaluation.selective import CONFIDENCE_THRESHOLD, compute_risk_coverage
from faultshift.reporting import embedding_plots, plots
from faultshift.study.figure_style import NamedFigures, add_method_legend, get_method_style
from faultshift.study.records import read_predictions
from faultshift.study.results import StudyResults
from faultshift.study.spec import Trial


def plot_risk_coverage(results: StudyResults) -> NamedFigures:
    """Yield the error against the fraction of windows answered, pooled over all runs."""
    if not results.runs:
        return
    table = pd.concat(
        read_predictions(directory).assign(method=trial.method, protocol=trial.protocol)
        for trial, directory in results.runs
    )
    table = table[table["task"] == "health"].reset_index(drop=True)
    groups = list(table.groupby("protocol", sort=False))
    if len(groups) > 1:
        groups.insert(0, ("all pooled", table))
    figure, panels = plots.create_panels(len(groups), 3.4 if len(groups) > 2 else 5.5, 3.2)
    for axes, (name, rows) in zip(panels, groups, strict=True):
        for method, method_rows in rows.groupby("method", sort=False):
            curve, style = compute_risk_coverage(method_rows), get_method_style(results, method)
            axes.plot(curve["coverage"], curve["risk"], **style)
            point = curve[curve.index >= CONFIDENCE_THRESHOLD].tail(1)
            axes.plot(point["coverage"], point["risk"], "o", color=style["color"])
        axes.set(xlabel="coverage (%)", ylabel="error (%)", xlim=(0, 102))
        axes.set_title(plots.escape_mathtext(name), size=10)
        axes.grid(alpha=0.3)
    add_method_legend(figure)
    title = f"Error among the most confident windows; a dot marks confidence {CONFIDENCE_THRESHOLD}"
    yield "risk_coverage", title, figure


def plot_confusion_matrices(results: StudyResults) -> NamedFigures:
    """Yield a figure for each task, with the confusion matrix of each illustrated run."""
    tables = [
        read_predictions(directory).assign(run=_format_run_title(trial))
        for trial, directory in results.illustrated_runs
    ]
    for task, rows in pd.concat(tables).groupby("task") if tables else ():
        figure, panels = plots.create_panels(rows["run"].nunique(), 3.6, 3.5)
        for axes, (title, table) in zip(panels, rows.groupby("run", sort=False), strict=True):
            plots.draw_confusion(axes, table["label"], table["predicted"], title)
        yield f"confusion_{task}", f"{task}: {_format_transfer(results)}", figure


def plot_bispectra(results: StudyResults) -> NamedFigures:
    """Yield the first method's input image for one source window of each state and speed."""
    for trial, directory in results.illustrated_runs[:1]:
        if trial.method != next(iter(results.study.methods)):
            return
        with np.load(directory / "samples.npz") as samples:
            images, pipeline = samples["features"][:, 0], json.loads(samples["pipeline"].item())
            rows, speeds = pd.factorize(samples["speed"], sort=True)
            columns, states = pd.factorize(samples["health"], sort=True)
        options = pipeline["features"]
        bin_count = images.shape[1] * options.get("stride", 1)
        first_bin = -bin_count // 2 if options.get("region", "full") == "full" else 0
        first_bin = (options.get("band") or [first_bin])[0]
        bin_khz = pipeline["rate_hz"] / options.get("nfft", 128) / 1000
        extent = (first_bin * bin_khz, (first_bin + bin_count) * bin_khz) * 2
        figure, grid = plots.create_grid(len(speeds), len(states), 2.4, 2.3)
        for image, row, column in zip(images, rows, columns, strict=True):
            mappable = grid[row, column].imshow(
                image.astype(float), colormaps["magma"], origin="lower", extent=extent, vmin=0
            )
            title = plots.escape_mathtext(f"{states[column]}, {speeds[row]} rpm")
            grid[row, column].set_title(title, size=10)
        figure.supxlabel("f2 (kHz)", size=10)
        figure.supylabel("f1 (kHz)", size=10)
        figure.colorbar(mappable, ax=grid, shrink=0.5, label="log magnitude, 1 at the peak")
        yield "bispectra", f"Bispectra of domain {trial.source}", figure


def plot_embeddings(results: StudyResults) -> NamedFigures:
    """Yield, for each task, the t-SNE of the first method's inputs and each method's embeddings."""
    if not (analyses := _load_analyses(results)):
        return
    first = analyses[0][1]
    for task in (task for task in ("health", "speed") if f"tsne/{task}" in first):
        embeddings = [("inputs", first, "tsne/inputs")] + [
            (_format_run_title(trial), analysis, f"tsne/{task}")
            for trial, analysis in analyses
            if f"tsne/{task}" in analysis
        ]
        figure, panels = plots.create_panels(len(embeddings), 3.2, 3.2)
        for axes, (title, analysis, key) in zip(panels, embeddings, strict=True):
            embedding_plots.draw_embedding(axes, analysis, key, task)
            axes.set_title(plots.escape_mathtext(title), size=10)
        embedding_plots.add_embedding_legend(figure, first, task)
        yield f"tsne_{task}", f"t-SNE by {task} and domain: {_format_transfer(results)}", figure


def plot_eigenvalues(results: StudyResults) -> NamedFigures:
    """Yield the explained variance ratios of each illustrated run's target embeddings."""
    if analyses := _load_analyses(results):
        figure, (axes,) = plots.create_panels(1, 7.5, 4.2)
        for trial, analysis in analyses:
            style = get_method_style(results, trial.method)
            embedding_plots.draw_eigenvalues(axes, analysis["eigenvalues"], **style)
        add_method_legend(figure)
        yield "eigenvalues", _format_transfer(results), figure


def plot_training_curves(results: StudyResults) -> NamedFigures:
    """Yield each of the study's ``curves`` against the epoch, for each illustrated run."""
    logs = [
        (trial.method, pd.read_csv(path).groupby("epoch").mean())
        for trial, directory in results.illustrated_runs
        if (path := directory / "curves/metrics.csv").exists()
    ]
    if logs:
        figure, panels = plots.create_panels(len(results.study.curves), 4.6, 3.8)
        for axes, name in zip(panels, results.study.curves, strict=True):
            for method, log in logs:
                if name in log:
                    values = log[name].dropna()
                    axes.plot(values.index + 1, values, **get_method_style(results, method))
            axes.set(xlabel="epoch", title=name)
            axes.grid(alpha=0.3)
        add_method_legend(figure)
        yield "curves", _format_transfer(results), figure


def _load_analyses(results: StudyResults) -> list[tuple[Trial, dict[str, np.ndarray]]]:
    paths = [(trial, directory / "analysis.npz") for trial, directory in results.illustrated_runs]
    return [(trial, dict(np.load(path))) for trial, path in paths if path.exists()]


def _format_run_title(trial: Trial) -> str:
    return f"{trial.method} {trial.variant}".strip()


def _format_transfer(results: StudyResults) -> str:
    trial, _ = results.illustrated_runs[0]
    return f"{trial.source}→{trial.target}, protocol {trial.protocol}, seed 0"
