"""Figures of a study's scores."""

import numpy as np

from faultshift.reporting import plots
from faultshift.study.figure_style import NamedFigures, add_method_legend, get_method_style
from faultshift.study.results import StudyResults

_NUMERIC_VARIANT = r"^(?P<parameter>\w+)=(?P<setting>-?[\d.]+)$"


def plot_scores(results: StudyResults) -> NamedFigures:
    """Yield a figure for each protocol, with each run as a dot and each method's mean as a bar."""
    for protocol, rows in results.primary_scores.groupby("protocol"):
        height = 0.9 + 0.32 * rows.groupby(["method", "variant"]).ngroups
        figure, panels = plots.create_panels(rows["task"].nunique(), 5.5, height)
        for axes, (task, runs) in zip(panels, rows.groupby("task"), strict=True):
            groups = runs.groupby(["method", "variant"])["value"]
            for row, (_, values) in enumerate(groups):
                axes.plot(values, [row] * len(values), "o", color="C0", alpha=0.35, markersize=5)
                axes.plot(values.mean(), row, "|", color="black", markersize=16, markeredgewidth=2)
            names = [plots.escape_mathtext(" ".join(keys).strip()) for keys, _ in groups]
            axes.set_yticks(range(len(names)), names)
            axes.set(title=task, xlabel=f"{results.study.metrics[0]} (%)")
            axes.set_ylim(len(names) - 0.5, -0.5)
            axes.grid(axis="x", alpha=0.3)
        yield f"scores_{protocol}", f"Protocol {protocol}: each run, and the mean", figure


def plot_sweeps(results: StudyResults) -> NamedFigures:
    """Yield the score against each parameter of variants like ``snr=-4``; bars span the seeds."""
    rows = results.primary_scores
    parsed = rows["variant"].astype(str).str.extract(_NUMERIC_VARIANT)
    rows = rows.assign(parameter=parsed["parameter"], setting=parsed["setting"].astype(float))
    for parameter, runs in rows.groupby("parameter"):
        groups = runs.groupby(["protocol", "task"])
        figure, panels = plots.create_panels(groups.ngroups, 4.8, 3.8)
        for axes, ((protocol, task), panel_rows) in zip(panels, groups, strict=True):
            for method, method_rows in panel_rows.groupby("method"):
                seeds = method_rows.groupby(["setting", "seed"])["value"].mean().groupby("setting")
                mean, style = seeds.mean(), get_method_style(results, method)
                span = abs(np.array([mean - seeds.min(), seeds.max() - mean]))
                axes.errorbar(mean.index, mean, span, marker="o", markersize=4, capsize=2, **style)
            axes.set(title=f"{task}, {protocol}", xlabel=parameter)
            axes.set_ylabel(f"{results.study.metrics[0]} (%)")
            axes.grid(alpha=0.3)
        add_method_legend(figure)
        yield f"sweep_{parameter}", f"The sweep over {parameter}: the mean over transfers", figure
